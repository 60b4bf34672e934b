package io.megatrace.simulate;

import io.megatrace.event.OpKind;
import io.megatrace.simulate.Action.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;

/** Where ranks meet: nothing moves before every party is there, and then at the slowest link. */
final class Fabric {
  private static final double NANOS_A_BYTE_IN_HOST = 1 / 150.0;
  private static final double NANOS_A_BYTE_ON_WIRE = 1 / 20.0;
  private static final long LATENCY = 20_000;
  private static final long BUFFER = 512 << 10;
  private static final long INIT_NANOS = 400 * JobSpec.MILLI;
  private static final int CREATION = -1;
  private static final int CONNECTION = -2;

  private record Key(long comm, long sequence, int from, int to) {}

  private static final class Meeting {
    final List<Runnable> parties = new ArrayList<>();
    boolean stuck;
  }

  private final JobSpec job;
  private final Fault fault;
  private final Scheduler scheduler;
  private final SplittableRandom random;
  private final Map<Key, Meeting> open = new HashMap<>();

  Fabric(JobSpec job, Fault fault, Scheduler scheduler) {
    this.job = job;
    this.fault = fault;
    this.scheduler = scheduler;
    random = job.random("fabric", 0);
  }

  /** A blocking creation, which returns a few milliseconds apart on the members. */
  void create(Comm comm, Runnable done) {
    release(
        meet(new Key(comm.id(), CREATION, 0, 0), comm.size(), false, done),
        INIT_NANOS,
        4 * JobSpec.MILLI);
  }

  /** NCCL connects at a communicator's first collective, and blocks the caller for it. */
  void connect(Comm comm, Runnable done) {
    release(
        meet(new Key(comm.id(), CONNECTION, 0, 0), comm.size(), false, done),
        80 * JobSpec.MILLI,
        4 * JobSpec.MILLI);
  }

  /** A rank's kernel has started its part of an operation. */
  void transfer(int rank, Comm comm, Op op, long sequence, boolean stuck, Runnable done) {
    boolean pair = op.kind().pointToPoint();
    int from = op.kind() == OpKind.SEND ? rank : op.peer();
    int to = op.kind() == OpKind.SEND ? op.peer() : rank;
    Key key = pair ? new Key(comm.id(), sequence, from, to) : new Key(comm.id(), sequence, 0, 0);
    boolean buffered = op.kind() == OpKind.SEND && op.bytes() <= BUFFER && !stuck;
    if (buffered) {
      scheduler.after(LATENCY, done);
    }
    List<Runnable> parties = meet(key, pair ? 2 : comm.size(), stuck, buffered ? () -> {} : done);
    if (!parties.isEmpty()) {
      double perByte = pair ? nanosAByte(from, to) : slowestLink(comm);
      double nanos =
          (LATENCY + perByte * volume(comm, op)) * Math.exp(0.03 * random.nextGaussian());
      release(parties, (long) nanos, LATENCY);
    }
  }

  /** The bytes that one member sends. */
  static long volume(Comm comm, Op op) {
    return switch (op.kind()) {
      case ALL_REDUCE -> 2 * op.bytes() * (comm.size() - 1) / comm.size();
      case ALL_GATHER, REDUCE_SCATTER, ALL_TO_ALL -> op.bytes() * (comm.size() - 1);
      default -> op.bytes();
    };
  }

  /** How long one rank's bytes are on the way to another. A slow host is slow to send. */
  double nanosAByte(int from, int to) {
    if (job.host(from) == job.host(to)) {
      return NANOS_A_BYTE_IN_HOST;
    }
    return NANOS_A_BYTE_ON_WIRE * (job.host(from) == fault.slowHost() ? fault.linkFactor() : 1);
  }

  private double slowestLink(Comm comm) {
    double slowest = 0;
    for (int i = 0; i < comm.size(); i++) {
      slowest =
          Math.max(slowest, nanosAByte(comm.members()[i], comm.members()[(i + 1) % comm.size()]));
    }
    return slowest;
  }

  /** Everyone, if this party is the last and the meeting can end; else no one. */
  private List<Runnable> meet(Key key, int size, boolean stuck, Runnable done) {
    Meeting meeting = open.computeIfAbsent(key, unused -> new Meeting());
    meeting.parties.add(done);
    meeting.stuck |= stuck;
    if (meeting.parties.size() < size || meeting.stuck) {
      return List.of();
    }
    return open.remove(key).parties;
  }

  private void release(List<Runnable> parties, long nanos, long spread) {
    parties.forEach(party -> scheduler.after(nanos + random.nextLong(spread), party));
  }
}

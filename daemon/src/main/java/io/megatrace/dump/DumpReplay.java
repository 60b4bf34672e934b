package io.megatrace.dump;

import io.megatrace.dump.GroupMember.Way;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** One pass that turns a rank's launches into events. */
final class DumpReplay {
  private record Direction(GroupMember member, Way way) {}

  /** A launch's first and last operation. */
  private record Unfinished(DumpedLaunch launch, long first, long last) {}

  private final DumpedRank rank;
  private final Consumer<Event> sink;
  private final Map<Direction, Long> messages = new HashMap<>();

  /** By communicator, its oldest. */
  private final Map<Long, Unfinished> unfinished = new LinkedHashMap<>();

  /** The communicators on which the dump shows a launch as unfinished that the others finished. */
  private final Set<Long> overtaken = new HashSet<>();

  private long lastId;
  private long movedAt;

  DumpReplay(DumpedRank rank, Consumer<Event> sink) {
    this.rank = rank;
    this.sink = sink;
  }

  void run() {
    begin();
    rank.dump.launches.forEach(this::launch);
    if (rank.dump.cut || rank.outdated) {
      sink.accept(new Loss(Math.max(rank.dump.newest, rank.info().time()), 0, 0, lostTo()));
    } else {
      unfinished.forEach((comm, at) -> stand(comm, at, Math.max(movedAt, rank.dump.newest)));
      unfinished.forEach((comm, at) -> stand(comm, at, rank.job.end()));
    }
  }

  private Loss.Cause lostTo() {
    return rank.dump.cut ? Loss.Cause.DAMAGED : Loss.Cause.GAP;
  }

  void begin() {
    long time = rank.info().time();
    sink.accept(rank.info());
    if (rank.dump.omitted > 0) {
      sink.accept(new Loss(time, rank.dump.omitted, rank.dump.omitted, Loss.Cause.TRIMMED));
    }
    sink.accept(new GpuStatus(time, GpuStatus.Sight.SEEN, 0));
    for (GroupMember own : rank.memberships.values()) {
      String label = own.group.label();
      ready(time, own.group.id, own.group.size, own.index, label);
      own.pairs.forEach((peer, comm) -> ready(time, comm, 2, 1 - own.rankOf(peer), label));
    }
  }

  private void ready(long time, long comm, int size, int index, String name) {
    sink.accept(new CommReady(time, comm, size, index, Event.UNKNOWN, 0, 0, name, false));
  }

  private void launch(DumpedLaunch launch) {
    GroupMember own = rank.memberships.get(launch.group());
    if (own == null || launch.calls().isEmpty()) {
      return;
    }
    long first = lastId + 1;
    long comm = own.group.id;
    if (launch.collective()) {
      collective(own, launch, launch.calls().get(0));
    } else {
      comm = own.comm(launch.calls().get(0).peer());
      for (DumpedCall call : launch.calls()) {
        message(own, launch, call, comm, launch.calls().size() > 1 ? first : 0);
      }
    }
    if (rank.done(launch)) {
      long time = Math.max(launch.time(), launch.seenAt());
      movedAt = Math.max(movedAt, time);
      unfinished.remove(comm);
      sink.accept(
          new GpuProgress(time, comm, first, lastId, GpuProgress.State.DONE, 0, 0, 0, 0, 0));
      if (!launch.done()) {
        overtaken.add(comm);
      }
    } else {
      unfinished.putIfAbsent(comm, new Unfinished(launch, first, lastId));
    }
  }

  private void collective(GroupMember own, DumpedLaunch launch, DumpedCall call) {
    long number = own.number(launch);
    boolean compared = call.count() > 0 && own.group.comparesSize(number, call);
    long count = call.kind() == OpKind.ALL_TO_ALL ? perPeer(call, own.group.size) : call.count();
    emit(launch, call, own.group.id, number, count, Event.UNKNOWN, 0, compared);
  }

  /** NCCL's count of an all-to-all is what goes to each rank. */
  private static long perPeer(DumpedCall call, int size) {
    return (call.count() + size - 1) / size;
  }

  private void message(
      GroupMember own, DumpedLaunch launch, DumpedCall call, long comm, long batch) {
    Way way = new Way(call.kind(), call.peer());
    GroupMember.FirstNumbers numbers = own.ways.get(way);
    long before = messages.merge(new Direction(own, way), 1L, Long::sum) - 1;
    int peer = numbers == null ? Event.UNKNOWN : own.rankOf(call.peer());
    long sequence = before + (numbers == null ? 0 : numbers.first());
    emit(launch, call, comm, sequence, call.count(), peer, batch, call.count() > 0);
  }

  /** PyTorch counts an empty call like any other, where NCCL would pass it over. */
  private void emit(
      DumpedLaunch launch,
      DumpedCall call,
      long comm,
      long sequence,
      long count,
      int peer,
      long batch,
      boolean compared) {
    sink.accept(
        new Operation(
            launch.time(),
            ++lastId,
            0,
            comm,
            call.kind(),
            sequence,
            sequence,
            count,
            call.dataType(),
            Event.UNKNOWN,
            peer,
            0,
            0,
            0,
            batch,
            compared ? 0 : Operation.UNEVEN));
  }

  /** Says as much as the dump knows of whether the GPU has reached the launch. */
  private void stand(long comm, Unfinished at, long time) {
    boolean inside = at.launch().state() == DumpedLaunch.State.STARTED;
    boolean waiting = !inside && (rank.job.timed() || overtaken.contains(comm));
    GpuProgress.State state =
        inside
            ? GpuProgress.State.INSIDE
            : waiting ? GpuProgress.State.WAITING : GpuProgress.State.BUSY;
    long called = at.launch().time();
    sink.accept(
        new GpuProgress(
            time,
            comm,
            at.first(),
            at.last(),
            state,
            inside || waiting ? 0 : GpuProgress.TAIL,
            inside ? called : 0,
            inside ? Math.max(called, at.launch().seenAt()) : 0,
            0,
            0));
  }
}

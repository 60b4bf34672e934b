package io.megatrace.view.html;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Recent;
import io.megatrace.source.OperationKey;
import io.megatrace.source.Stages;
import io.megatrace.source.Stages.Stage;
import io.megatrace.state.Arguments;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.Consumer;

/** Keeps the newest of one rank's calls up to a given time, as its history is replayed. */
final class LastCalls implements Consumer<Event> {
  /** More than a host can enqueue behind a stuck kernel. */
  private static final int CAPACITY = 4096;

  private static final int MAX_SERIES = 65_536;

  /** How many calls are kept beyond the given time, for context. */
  private static final int BEYOND = 8;

  private static final Comparator<Entry> BY_TIME =
      Comparator.comparingLong(Entry::time).thenComparingLong(entry -> entry.operation().id());

  /**
   * One call.
   *
   * @param meeting null if it cannot be matched with other ranks' calls
   * @param offset what to subtract from the rank's times to align them
   */
  record Entry(Execution execution, Stage stage, OperationKey meeting, long offset) {
    Operation operation() {
      return execution.operation();
    }

    long time() {
      return operation().time() - offset;
    }

    boolean meets(Entry other) {
      return other != null && meeting != null && meeting.equals(other.meeting);
    }

    /** Whether the two meet, but with arguments that do not go together. */
    boolean contradicts(Entry other) {
      if (!meets(other)) {
        return false;
      }
      boolean tuned = !execution.algorithm().isEmpty() && !other.execution.algorithm().isEmpty();
      return Arguments.of(operation()).compare(Arguments.of(other.operation())) != null
          || tuned && !operation().kind().pointToPoint() && !tuning().equals(other.tuning());
    }

    /** For example {@code RING/LL}; empty if it was not seen. */
    String tuning() {
      return execution.algorithm().isEmpty()
          ? ""
          : execution.algorithm() + "/" + execution.protocol();
    }

    /** How much later than the other this one arrived, on the host or on the GPU. */
    long lateAfter(Entry other) {
      long start = execution.kernel().startTime();
      long otherStart = other.execution.kernel().startTime();
      boolean onGpu = start != 0 && otherStart != 0;
      return onGpu ? start - offset - (otherStart - other.offset) : time() - other.time();
    }
  }

  private final int rank;
  private final long offset;
  private final long until;
  private final Stages stages = new Stages(this::add);
  private final PriorityQueue<Entry> newest = new PriorityQueue<>(BY_TIME);
  private final Map<Long, Integer> rankInComm = Recent.map(MAX_SERIES);
  private final Map<Long, Long> lastSequence = Recent.map(MAX_SERIES);
  private long beyond;

  LastCalls(int rank, long offset, long until) {
    this.rank = rank;
    this.offset = offset;
    this.until = until;
  }

  @Override
  public void accept(Event event) {
    if (event instanceof CommReady ready) {
      rankInComm.put(ready.comm(), ready.rank());
    }
    stages.accept(event);
  }

  private void add(Execution execution, Stage stage) {
    Entry entry = new Entry(execution, stage, Stages.meeting(execution), offset);
    rankInComm.putIfAbsent(entry.operation().comm(), Event.UNKNOWN);
    if (entry.meeting() != null) {
      lastSequence.merge(entry.meeting().series(), entry.meeting().sequence(), Math::max);
    }
    if (entry.time() <= until || ++beyond <= BEYOND) {
      newest.add(entry);
      if (newest.size() > CAPACITY) {
        newest.poll();
      }
    }
  }

  int rank() {
    return rank;
  }

  /** The calls that were kept, oldest first, once the whole history has been given. */
  List<Entry> finish() {
    stages.finish();
    return newest.stream().sorted(BY_TIME).toList();
  }

  /** How many calls came after those. */
  long notKept() {
    return Math.max(0, beyond - BEYOND);
  }

  /** Whether another rank's call needs one from this rank that it has not made. */
  boolean owes(Entry other) {
    Operation call = other.operation();
    Integer self = rankInComm.get(call.comm());
    if (self == null || other.meeting() == null) {
      return false;
    }
    boolean involved = !call.kind().pointToPoint() || call.peer() == self;
    return involved && lastSequence.getOrDefault(other.meeting().series(), -1L) < call.sequence();
  }
}

package io.megatrace.textlog;

import io.megatrace.event.OpKind;
import io.megatrace.textlog.CommNames.Name;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/** Follows the counters behind one rank's opCounts, to see where they skip. */
final class Counters {
  /** What one counter counts. Each version of the original has its own answer. */
  enum Scope {
    /** A communicator's collectives, or its sends to or receives from one peer: Megatrace now. */
    CHANNEL,
    /** A communicator's launches, so the calls of a group share a number: the patched NCCL. */
    COMMUNICATOR,
    /** Every call on a stream: the preloaded original. */
    STREAM,
    /** Every call of the process. */
    RANK
  }

  /** One counter's newest value, and the line that had it. */
  static final class Counter {
    long value;
    long index = -1;

    private Counter(long value) {
      this.value = value;
    }

    /** Moves to the line's opCount, and returns by how much it rose. */
    long advance(long lineIndex, LogLine line) {
      long step = line.opCount - value;
      value = line.opCount;
      index = lineIndex;
      return step;
    }
  }

  private record PeerDirection(Counter comm, boolean receives, int peer) {}

  private final Scope scope;
  private final long first;
  private final Counter[] byLane;
  private final Map<PeerDirection, Counter> channels = new HashMap<>();

  /** Counters that have yet to reach their {@code first} value. */
  Counters(Scope scope, long first, List<StreamAndHash> lanes, List<Name> names) {
    this.scope = scope;
    this.first = first;
    IntFunction<Object> key =
        switch (scope) {
          case CHANNEL, COMMUNICATOR -> names::get;
          case STREAM -> lane -> lanes.get(lane).stream();
          case RANK -> lane -> scope;
        };
    Map<Object, Counter> counters = new HashMap<>();
    byLane = new Counter[lanes.size()];
    for (int lane = 0; lane < byLane.length; lane++) {
      byLane[lane] = counters.computeIfAbsent(key.apply(lane), unused -> new Counter(first - 1));
    }
  }

  Counter of(LogLine line) {
    Counter counter = byLane[line.lane];
    if (scope != Scope.CHANNEL || !line.kind.pointToPoint()) {
      return counter;
    }
    PeerDirection channel = new PeerDirection(counter, line.kind == OpKind.RECV, line.peer);
    return channels.computeIfAbsent(channel, unused -> new Counter(first - 1));
  }
}

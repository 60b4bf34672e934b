package io.megatrace.watch.kafka;

import io.megatrace.state.NodeState;

/**
 * As much of a node's activity as tells, without decoding its state, that it is busy.
 *
 * @param lastProgress of any of its ranks, in Unix nanoseconds
 * @param idleNanos the longest that a live rank has gone without progress
 */
record Pulse(long lastProgress, long idleNanos) {
  /** For a message that does not say: it must be decoded. */
  static final Pulse UNKNOWN = new Pulse(0, Long.MAX_VALUE);

  static final int BYTES = 16;

  static Pulse of(NodeState node) {
    long last = 0;
    long idle = 0;
    for (NodeState.Rank rank : node.ranks()) {
      long progress = rank.state().lastProgress();
      last = Math.max(last, progress);
      if (rank.state().end().isEmpty()) {
        idle = Math.max(idle, rank.aliveAt() - progress);
      }
    }
    return new Pulse(last, idle);
  }
}

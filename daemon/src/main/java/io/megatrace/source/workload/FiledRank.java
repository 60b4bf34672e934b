package io.megatrace.source.workload;

import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;

/**
 * A rank's state, and where it was found.
 *
 * @param index its place among all the ranks that are being sorted
 * @param filing the index of its {@link Filing}
 */
record FiledRank(int index, int filing, NodeState node, NodeState.Rank saved) {
  RankState state() {
    return saved.state();
  }

  /** With the number that it has in its own log. */
  RankInfo info() {
    return state().recordedInfo();
  }

  long lastSeen() {
    return state().end().map(RankEnd::time).orElse(saved.aliveAt());
  }
}

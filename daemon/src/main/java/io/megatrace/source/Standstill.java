package io.megatrace.source;

import io.megatrace.diagnose.Verdict;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/**
 * The end of a recording that has no heartbeat, with ranks stopped short. It cannot show how long
 * that lasted, so no waiting time is asked of it, and its source weighs the findings instead.
 */
public interface Standstill {
  /**
   * The verdict.
   *
   * @param atOnce judges states without asking how long anyone has waited
   */
  Verdict judge(
      List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce, Duration stallAfter);
}

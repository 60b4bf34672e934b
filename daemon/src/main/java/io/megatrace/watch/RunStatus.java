package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.util.List;

/**
 * One job as the watcher last saw it.
 *
 * @param heardAt when its last new state arrived, in monotonic nanoseconds
 * @param verdictNanos how long its last verdict took
 */
public record RunStatus(
    String name,
    Totals totals,
    List<Finding> findings,
    boolean held,
    long heardAt,
    long verdictNanos) {

  /**
   * Sums over a job's ranks.
   *
   * @param running how many ranks have not ended
   * @param idleNanos the longest that one of those has gone without progress
   */
  public record Totals(
      int ranks, int running, double operations, double bytes, double lostRecords, long idleNanos) {

    static Totals of(List<NodeState> nodes) {
      int ranks = 0;
      int running = 0;
      double operations = 0;
      double bytes = 0;
      double lost = 0;
      long idle = 0;
      for (NodeState node : nodes) {
        for (NodeState.Rank rank : node.ranks()) {
          RankState state = rank.state();
          ranks++;
          operations += state.operations();
          bytes += state.bytes();
          lost += state.lostRecords();
          if (state.end().isEmpty()) {
            running++;
            idle = Math.max(idle, rank.aliveAt() - state.lastProgress());
          }
        }
      }
      return new Totals(ranks, running, operations, bytes, lost, idle);
    }

    boolean ended() {
      return ranks > 0 && running == 0;
    }
  }
}

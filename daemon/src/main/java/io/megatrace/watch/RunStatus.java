package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.util.List;
import java.util.Optional;

/**
 * One job as the watcher last saw it.
 *
 * @param heardAt when its last new state arrived, in monotonic nanoseconds
 * @param verdictNanos how long its last verdict took
 */
public record RunStatus(
    String name,
    Sums totals,
    List<Finding> findings,
    boolean held,
    long heardAt,
    long verdictNanos) {

  /**
   * Sums over a job's ranks.
   *
   * @param running how many ranks have not ended
   * @param idleNanos the longest that one of those has gone without progress
   * @param step the newest step's number
   * @param stepNanos how long the last few steps took; 0 if none were found
   */
  public record Sums(
      int ranks,
      int running,
      double operations,
      double bytes,
      double lostRecords,
      long idleNanos,
      long step,
      long stepNanos) {

    /** Nodes move in step, so the first that has steps speaks for all. */
    private static final int NODES_ASKED = 4;

    static Sums of(List<NodeState> nodes) {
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
      Optional<Steps> steps =
          nodes.stream()
              .limit(NODES_ASKED)
              .map(Steps::on)
              .filter(own -> own.count() > 0)
              .findFirst();
      return new Sums(
          ranks,
          running,
          operations,
          bytes,
          lost,
          idle,
          steps.map(Steps::newest).orElse(0L),
          steps.map(Steps::recentNanos).orElse(0L));
    }

    boolean ended() {
      return ranks > 0 && running == 0;
    }
  }
}

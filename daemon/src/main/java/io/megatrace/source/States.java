package io.megatrace.source;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.History;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A stored run, ready to be judged.
 *
 * @param now the time to judge it at: the newest heartbeat, or the newest line of text logs
 * @param notes what could not be read, a sentence each
 * @param standstill present if text logs end with ranks stopped short of their peers. Such logs
 *     cannot show how long that lasted, so no waiting time is asked of them.
 */
public record States(
    List<NodeState> nodes, long now, List<String> notes, Optional<Standstill> standstill) {
  /** The verdict, with these notes among its own. */
  public Verdict diagnose(Thresholds thresholds) {
    return diagnose(thresholds, History.NONE);
  }

  /** The same, with the events in which to look up a mismatch that happened long ago. */
  public Verdict diagnose(Thresholds thresholds, History history) {
    Thresholds applied =
        standstill.isPresent()
            ? new Thresholds(Duration.ZERO, thresholds.silentAfter())
            : thresholds;
    Verdict verdict = Diagnosis.diagnose(nodes, now, applied, history);
    if (standstill.isPresent()) {
      verdict = standstill.get().weigh(verdict, nodes, thresholds.stallAfter());
    }
    List<String> all = new ArrayList<>(notes);
    all.addAll(verdict.notes());
    return verdict.with(verdict.findings(), all);
  }

  /** A node for a rank that has no heartbeat. It counts as alive, so silence cannot accuse it. */
  static NodeState alone(String run, RankState rank, long now) {
    String node = "rank-" + rank.info().rank();
    List<NodeState.Rank> ranks = List.of(new NodeState.Rank(rank, now));
    return new NodeState(run, node, rank.info().host(), now, 0, true, ranks);
  }
}

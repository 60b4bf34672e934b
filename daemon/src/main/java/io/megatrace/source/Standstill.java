package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.Event;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Weighs a verdict that was reached without asking how long anyone had waited. Logs that end while
 * a healthy job runs also leave ranks behind, but scattered ones, so a missing call stands only if
 * it has the look of one fault.
 */
final class Standstill {
  private Standstill() {}

  /** The verdict, with its doubtful findings turned into notes. */
  static Verdict weigh(Verdict verdict, List<NodeState> nodes, Duration stallAfter) {
    List<Finding> kept = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    long faults = verdict.findings().stream().filter(finding -> !finding.kind().slowdown()).count();
    for (Finding finding : verdict.findings()) {
      boolean timed = finding.durationNanos() >= stallAfter.toNanos();
      if (finding.kind() != Kind.MISSING_CALL || timed || convincing(finding, faults, nodes)) {
        kept.add(finding);
      } else {
        notes.add("The logs end too soon to tell whether this is a fault: " + finding.summary());
      }
    }
    notes.addAll(verdict.notes());
    return new Verdict(kept, notes);
  }

  private static boolean convincing(Finding finding, long faults, List<NodeState> nodes) {
    List<Integer> culprits = finding.culprits();
    if (culprits.size() == 1 && faults == 1) {
      return true;
    }
    boolean neighbours =
        !culprits.isEmpty()
            && culprits.get(culprits.size() - 1) - culprits.get(0) == culprits.size() - 1;
    return neighbours
        && nodes.stream()
            .flatMap(node -> node.ranks().stream().map(NodeState.Rank::state))
            .filter(rank -> culprits.contains(rank.info().rank()))
            .noneMatch(Standstill::mayWaitUnseen);
  }

  private static boolean mayWaitUnseen(RankState rank) {
    return rank.lastOperation()
        .filter(last -> last.kind().pointToPoint() && last.peer() == Event.UNKNOWN)
        .isPresent();
  }
}

package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.hang.Rule;
import io.megatrace.event.Event;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.SequenceTiming;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Weighs a verdict that was reached without asking how long anyone had waited. Logs that end while
 * a healthy job runs also leave ranks behind, but scattered ones, so a missing call stands only if
 * it has the look of one fault.
 *
 * @param farBehind the ranks that lack more than a lost last line explains
 */
record TextLogStandstill(Set<Integer> farBehind) implements Standstill {
  /** The verdict, with its doubtful findings turned into notes. */
  @Override
  public Verdict judge(
      List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce, Duration stallAfter) {
    Verdict verdict = atOnce.apply(nodes);
    List<Finding> kept = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (Finding finding : verdict.findings()) {
      boolean timed = finding.durationNanos() >= stallAfter.toNanos();
      if (mayBeAnotherStage(finding, nodes)) {
        notes.add(
            "This may only be a pipeline's stages, guessed to share a communicator: "
                + finding.summary());
      } else if (finding.kind() != FindingKind.MISSING_CALL
          || timed
          || convincing(finding, nodes)) {
        kept.add(finding);
      } else {
        notes.add("The logs end too soon to tell whether this is a fault: " + finding.summary());
      }
    }
    notes.addAll(verdict.notes());
    return verdict.with(kept, notes);
  }

  /**
   * Stages whose calls look alike are taken for one communicator, though some make more of them.
   */
  private static boolean mayBeAnotherStage(Finding finding, List<NodeState> nodes) {
    if (finding.kind() != FindingKind.MISSING_CALL && finding.kind() != FindingKind.EXTRA_CALL
        || finding.culprits().size() < 2) {
      return false;
    }
    List<SequenceTiming> lanes =
        nodes.stream()
            .flatMap(node -> node.ranks().stream().map(NodeState.Rank::state))
            .filter(rank -> rank.info().rank() == finding.culprits().get(0))
            .flatMap(rank -> rank.timing().lanes().stream())
            .toList();
    return lanes.stream().anyMatch(lane -> lane.guessed() && lane.key().comm() == finding.comm())
        && lanes.stream().anyMatch(lane -> !lane.key().way().everyone());
  }

  private boolean convincing(Finding finding, List<NodeState> nodes) {
    // Where most ranks stopped short, a finding names nobody, and they are still the ones to weigh.
    List<Integer> culprits =
        finding.rule().equals(Rule.TWO_READINGS.label())
            ? finding.waits().get(0).on()
            : finding.culprits();
    boolean neighbours =
        !culprits.isEmpty()
            && culprits.get(culprits.size() - 1) - culprits.get(0) == culprits.size() - 1;
    return neighbours
        && farBehind.containsAll(culprits)
        && nodes.stream()
            .flatMap(node -> node.ranks().stream().map(NodeState.Rank::state))
            .filter(rank -> culprits.contains(rank.info().rank()))
            .noneMatch(TextLogStandstill::mayWaitUnseen);
  }

  private static boolean mayWaitUnseen(RankState rank) {
    return rank.lastOperation()
        .filter(last -> last.kind().pointToPoint() && last.peer() == Event.UNKNOWN)
        .isPresent();
  }
}

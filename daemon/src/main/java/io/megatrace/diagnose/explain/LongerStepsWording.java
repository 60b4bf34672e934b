package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.slow.LongerSteps;
import io.megatrace.state.timing.StepLog;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Puts a slowdown of the whole job into words. */
final class LongerStepsWording {
  /** A culprit explains the longer steps if it cost at least one part in so many of their loss. */
  private static final int EXPLAINED = 4;

  private LongerStepsWording() {}

  static Verdict add(Verdict verdict, Job job, LongerSteps longer) {
    if (verdict.findings().stream().anyMatch(finding -> explains(finding, longer))) {
      return verdict;
    }
    List<Finding> findings = new ArrayList<>(verdict.findings());
    List<String> notes = new ArrayList<>(verdict.notes());
    if (longer.likeGrowingBatch()) {
      notes.add(
          "Steps grew in stages, "
              + lengths(longer)
              + ", as they do with a growing batch. If the job's work has not grown, it has slowed"
              + " down.");
    } else {
      findings.add(finding(job, longer));
      findings.sort(Comparator.comparingLong(Finding::lostNanos).reversed());
    }
    return verdict.with(findings, notes);
  }

  /** A cause whose start was not kept is judged by the time that it is known for. */
  private static boolean explains(Finding finding, LongerSteps longer) {
    long shared =
        Math.min(longer.to(), finding.since() + finding.durationNanos())
            - Math.max(longer.from(), finding.since());
    double lostMeanwhile = (double) longer.lost() * shared / (longer.to() - longer.from());
    return finding.kind() != FindingKind.PAUSE
        && shared > 0
        && EXPLAINED * finding.lostNanos() >= lostMeanwhile;
  }

  private static Finding finding(Job job, LongerSteps longer) {
    long percent =
        Math.round(100.0 * longer.during().medianNanos() / longer.before().medianNanos()) - 100;
    long first = job.steps().at(longer.from()).orElse(longer.during().step(longer.during().from()));
    Optional<StepParts.Part> part =
        longer
            .partsBefore()
            .flatMap(before -> longer.partsDuring().map(after -> after.cause(before)));
    String summary =
        (longer.lasts()
                ? "The whole job's steps have been %d%% longer since step %d"
                    .formatted(percent, first)
                : "The whole job's steps were %d%% longer from step %d to step %d"
                    .formatted(percent, first, longer.during().step(longer.during().to() - 1)))
            + ", up "
            + lengths(longer)
            + part.map(most -> ", and the time went to " + StepText.of(most)).orElse("")
            + "; the job lost about "
            + Text.duration(longer.lost())
            + (part.equals(Optional.of(StepParts.Part.GPU))
                ? ". Either the GPUs became slower, or the batch grew without changing any call"
                : "");
    List<String> evidence =
        List.of(
            longer
                .partsBefore()
                .flatMap(
                    before -> longer.partsDuring().map(after -> StepText.change(before, after)))
                .map(change -> "in a step: " + change)
                .orElse(StepText.NO_PARTS),
            "a step has "
                + Text.count(longer.during().median(StepLog.CALLS), "call")
                + " on a rank and moves as much data as before, and no rank was seen to hold the"
                + " others up");
    return new Finding(
        FindingKind.SLOWDOWN,
        List.of(),
        List.of(),
        Words.sentence(summary),
        List.of(),
        0,
        "",
        longer.from(),
        longer.to() - longer.from(),
        longer.lost(),
        false,
        List.of(),
        evidence.stream().map(Words::sentence).toList(),
        part.map(LongerStepsWording::advice)
            .orElse(
                "Look for what changed for all ranks then: the data, storage, the network, or the GPUs' clocks."));
  }

  private static String lengths(LongerSteps longer) {
    return "from "
        + Text.duration(longer.before().medianNanos())
        + " to "
        + Text.duration(longer.during().medianNanos());
  }

  private static String advice(StepParts.Part part) {
    return switch (part) {
      case HOST ->
          "Look at what the hosts do between calls (megatrace stacks): data loading, shared storage,"
              + " logging or garbage collection. If they wait in a CUDA synchronize, look at the GPUs.";
      case GPU ->
          "Check whether the batch or the sequences grew then. If not, look for power or thermal"
              + " limits on the GPUs (nvidia-smi -q -d PERFORMANCE).";
      case COMMUNICATION ->
          "Look for congestion from other jobs and for links that went down (ibstat, ethtool -S)."
              + " MEGATRACE_DETAIL=network shows each host's sending rate.";
    };
  }
}

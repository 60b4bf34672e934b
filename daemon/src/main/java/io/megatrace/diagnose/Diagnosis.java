package io.megatrace.diagnose;

import io.megatrace.diagnose.explain.Explanations;
import io.megatrace.diagnose.hang.Hangs;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.slow.LongerSteps;
import io.megatrace.diagnose.slow.Slowdowns;
import io.megatrace.diagnose.why.CommunicatorNames;
import io.megatrace.diagnose.why.Why;
import io.megatrace.state.NodeState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Turns the states of one run into a verdict. It reads no file and no clock, and changes no state.
 * docs/diagnose.md explains the rules.
 */
public final class Diagnosis {
  private Diagnosis() {}

  /**
   * Judges a run by its states alone.
   *
   * @param now the time to judge at, usually the newest heartbeat. Every wait is measured against
   *     its own node's heartbeat, so this only tells whether the states are old.
   */
  public static Verdict diagnose(List<NodeState> nodes, long now, Thresholds thresholds) {
    return diagnose(nodes, now, thresholds, History.NONE);
  }

  /** The same, with stored events in which to look up a mismatch that happened long ago. */
  public static Verdict diagnose(
      List<NodeState> nodes, long now, Thresholds thresholds, History history) {
    Job job = Job.of(nodes, thresholds);
    return diagnose(job, now, history, slowdowns(job));
  }

  /**
   * The same, with the costly part ready-made. It may come from somewhat older states.
   *
   * @param slow what {@link #slowdowns} found
   */
  public static Verdict diagnose(Job job, long now, History history, Verdict slow) {
    return prepare(job, now, history, slow).get();
  }

  /** The same up to its last step, which takes the ranks' readings as they are when it is asked. */
  public static Supplier<Verdict> prepare(Job job, long now, History history, Verdict slow) {
    Cancellation.check();
    Hangs hangs = Hangs.find(job, history);
    Verdict faults = Explanations.of(job, hangs, now);
    List<Finding> findings = new ArrayList<>(faults.findings());
    slow.findings().stream()
        .filter(slowdown -> !explained(slowdown, faults.findings()))
        .forEach(findings::add);
    Verdict byCalls = faults.with(CommunicatorNames.add(job, findings), faults.notes());
    return () -> {
      Verdict verdict = Why.explain(job, byCalls, () -> Explanations.notesOnHang(job, hangs, now));
      List<String> notes = new ArrayList<>(verdict.notes());
      notes.addAll(slow.notes());
      return verdict.with(
          verdict.findings().stream().map(finding -> finding.with(bearings(job, finding))).toList(),
          notes);
    };
  }

  /**
   * Only the slowdowns, which are the costly part of a diagnosis.
   *
   * @throws java.util.concurrent.CancellationException soon after the thread is interrupted
   */
  public static Verdict slowdowns(Job job) {
    Verdict ofRanks = Explanations.of(job, Slowdowns.find(job));
    return LongerSteps.find(job)
        .map(longer -> Explanations.add(ofRanks, job, longer))
        .orElse(ofRanks);
  }

  private static Finding.Bearings bearings(Job job, Finding finding) {
    return new Finding.Bearings(job.steps().at(finding.since()), job.labels().of(finding.comm()));
  }

  /** Ranks that are out of step look late, and the start of a hang can look like a pause. */
  private static boolean explained(Finding slowdown, List<Finding> faults) {
    long end = slowdown.since() + slowdown.durationNanos();
    for (Finding fault : faults) {
      boolean outOfStep = fault.kind() == FindingKind.MISMATCH && slowdown.since() >= fault.since();
      if (outOfStep
          || fault.hang() && slowdown.kind() == FindingKind.PAUSE && end >= fault.since()) {
        return true;
      }
    }
    return false;
  }
}

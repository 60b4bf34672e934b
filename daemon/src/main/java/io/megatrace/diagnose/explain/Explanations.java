package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.hang.Hangs;
import io.megatrace.diagnose.hang.Silence;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.slow.LongerSteps;
import io.megatrace.diagnose.slow.Slowdowns;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The way into the wording: what the rules found goes in, and findings and notes come out. */
public final class Explanations {
  private Explanations() {}

  /** The findings on hangs and mismatches, hangs first, and the notes on the job as a whole. */
  public static Verdict of(Job job, Hangs hangs, long now) {
    WaitGraph graph = hangs.graph();
    List<Finding> findings = new ArrayList<>();
    hangs.mismatches().forEach(fault -> findings.add(MismatchWording.of(fault, graph)));
    hangs.roots().forEach(root -> findings.add(HangWording.of(root, graph)));
    findings.sort(Comparator.comparing(Finding::hang).reversed());
    boolean hung = findings.stream().anyMatch(Finding::hang);
    Optional<Silence> silence = hangs.silence();
    silence.filter(Silence::overdue).ifPresent(it -> findings.add(SilenceWording.of(it, graph)));
    String doubt =
        SilenceWording.idleOrStuck(hangs.undecided())
            .or(
                () ->
                    silence
                        .filter(it -> !it.overdue() && hangs.idle().isEmpty())
                        .map(SilenceWording::doubt))
            .orElseGet(() -> hung ? "" : withheld(job));
    return new Verdict(findings, Notes.on(job, hangs, now, hung), doubt);
  }

  /** The notes on a job whose hang the calls do not show. */
  public static List<String> notesOnHang(Job job, Hangs hangs, long now) {
    return Notes.on(job, hangs, now, true);
  }

  /** The findings on slowdowns, the costliest first, and the notes on the search for them. */
  public static Verdict of(Job job, Slowdowns slowdowns) {
    return SlowdownWording.of(job, slowdowns);
  }

  private static String withheld(Job job) {
    List<JobRank> unseen =
        job.members().stream().filter(any -> any.callsWithheld() && !any.exitedCleanly()).toList();
    return unseen.isEmpty() ? "" : Notes.withheld(unseen);
  }

  /** Adds the job's longer steps to its slowdowns, unless one of those is their cause. */
  public static Verdict add(Verdict slowdowns, Job job, LongerSteps longer) {
    return LongerStepsWording.add(slowdowns, job, longer);
  }
}

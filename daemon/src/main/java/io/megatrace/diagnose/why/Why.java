package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The last step of a diagnosis. docs/stacks.md explains its rules. */
public final class Why {
  /** The most telling comes last, since its advice stands. */
  private static final List<Witness> WITNESSES =
      List.of(new StackWitness(), new ProcessWitness(), new HardwareWitness());

  /** Each costs a pass over the job's ranks, and nobody reads more. */
  static final int MAX_EXPLAINED = 32;

  private Why() {}

  /**
   * Corrects and explains a verdict that rests on the ranks' calls alone.
   *
   * @param notesOnHang replace its notes if only the readings show a hang
   */
  public static Verdict explain(Job job, Verdict verdict, Supplier<List<String>> notesOnHang) {
    if (job.members().stream().allMatch(member -> member.state().readings().entries().isEmpty())) {
      return verdict;
    }
    List<Finding> findings = new ArrayList<>(StoppedRanks.blame(job, verdict.findings()));
    Optional<OutsideWaits> outside =
        findings.stream().anyMatch(Finding::hang) ? Optional.empty() : OutsideWaits.find(job);
    outside
        .flatMap(OutsideWaits::finding)
        .ifPresent(
            hang -> {
              findings.removeIf(finding -> finding.kind() == FindingKind.SILENT);
              findings.add(0, hang);
            });
    Optional<String> serving = Listeners.excuse(job, findings);
    JobSuspension suspension = new JobSuspension(job);
    findings.removeIf(suspension::explains);
    for (int i = 0; i < Math.min(findings.size(), MAX_EXPLAINED); i++) {
      Inquiry inquiry = new Inquiry(job, findings.get(i));
      WITNESSES.forEach(witness -> witness.testify(inquiry));
      findings.set(i, inquiry.result());
    }
    boolean hung = findings.stream().anyMatch(Finding::hang);
    boolean newlyHung = hung && verdict.findings().stream().noneMatch(Finding::hang);
    List<String> notes = new ArrayList<>(newlyHung ? notesOnHang.get() : verdict.notes());
    suspension.note().ifPresent(note -> notes.add(0, note));
    serving.ifPresent(note -> notes.add(0, note));
    if (hung) {
      return new Verdict(findings, notes, "");
    }
    boolean onlySlow = findings.stream().allMatch(one -> one.kind().slowdown());
    Optional<String> doubt =
        suspension
            .lasting()
            .or(() -> outside.flatMap(OutsideWaits::doubt))
            .or(() -> onlySlow ? StorageWaits.doubt(job) : Optional.empty());
    return new Verdict(findings, notes, doubt.orElse(verdict.doubt()));
  }
}

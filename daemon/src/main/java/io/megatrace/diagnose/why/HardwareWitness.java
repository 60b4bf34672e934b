package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hardware.HardwareReport;
import io.megatrace.diagnose.hardware.RankHardware;
import io.megatrace.diagnose.job.JobRank;
import java.util.List;
import java.util.stream.IntStream;

/** Says what the GPUs and network ports of a finding's ranks show. */
final class HardwareWitness implements Witness {
  /** Enough ranks to tell what is usual in a job. */
  private static final int SAMPLE = 16;

  @Override
  public void testify(Inquiry inquiry) {
    Finding finding = inquiry.finding();
    if (List.of(FindingKind.MISMATCH, FindingKind.DEADLOCK).contains(finding.kind())) {
      return;
    }
    List<JobRank> all = inquiry.job().members();
    int size = Math.min(SAMPLE, all.size());
    List<JobRank> sample =
        IntStream.range(0, size).mapToObj(i -> all.get(i * all.size() / size)).toList();
    boolean named = !finding.culprits().isEmpty();
    HardwareReport report =
        HardwareReport.of(
            during(finding, named ? inquiry.culprits() : inquiry.waiting()),
            during(finding, named ? inquiry.waiting() : List.of()),
            during(finding, sample));
    report.cause().ifPresent(inquiry::conclude);
    report.facts().forEach(inquiry::add);
    report.advice().ifPresent(inquiry::advise);
  }

  private static List<RankHardware> during(Finding finding, List<JobRank> members) {
    return members.stream().map(member -> during(finding, member)).toList();
  }

  private static RankHardware during(Finding finding, JobRank member) {
    boolean ended =
        List.of(FindingKind.DEAD_RANK, FindingKind.EARLY_EXIT, FindingKind.FAILED_CALL)
            .contains(finding.kind());
    long from = finding.since() + member.offset();
    return new RankHardware(
        member.rank(),
        member.info().host(),
        member.state().readings(),
        ended || member.gpuError().isPresent(),
        from,
        from + finding.durationNanos());
  }
}

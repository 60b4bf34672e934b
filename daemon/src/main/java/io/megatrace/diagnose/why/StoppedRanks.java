package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.evidence.Suspensions;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Blames the ranks whose processes were stopped when the job came to a halt. A rank can be stopped
 * in the middle of a call, and then its calls look like those of the ranks that wait for it.
 */
final class StoppedRanks {
  static final String RULE = "stopped";

  private static final Set<FindingKind> LOOKALIKES =
      EnumSet.of(
          FindingKind.MISSING_CALL,
          FindingKind.EXTRA_CALL,
          FindingKind.GPU_STALL,
          FindingKind.NETWORK_STALL,
          FindingKind.DEADLOCK,
          FindingKind.INIT_STALL,
          FindingKind.SILENT);

  private StoppedRanks() {}

  /** When a rank's process was stopped, if it has not run again; on its own clock. */
  static Optional<Long> since(JobRank member) {
    return Suspensions.of(member.state().readings()).spans().stream()
        .filter(span -> span.to() >= member.until())
        .map(Suspensions.Span::from)
        .findFirst();
  }

  static List<Finding> blame(Job job, List<Finding> findings) {
    long halted = job.lastProgress();
    // Hosts can go on enqueueing long after their GPUs have begun to wait.
    long waitingSince =
        findings.stream().filter(Finding::hang).mapToLong(Finding::since).reduce(halted, Math::min);
    long stall = job.timeouts().stall();
    long cutOff = halted - waitingSince < stall ? halted : waitingSince;
    List<JobRank> stopped = new ArrayList<>();
    List<JobRank> waiters = new ArrayList<>();
    for (JobRank member : job.members()) {
      Optional<Long> since = since(member);
      // One that was stopped later, as by somebody who debugs the hang, did not cause it.
      if (since.isPresent() && member.aligned(since.get()) <= cutOff + Numbers.SECOND) {
        stopped.add(member);
      } else if (member.aligned(member.until()) - waitingSince >= stall && !member.leftInOrder()) {
        waiters.add(member);
      }
    }
    List<Integer> blamed = Words.numbers(stopped);
    boolean settled =
        findings.stream()
            .filter(Finding::hang)
            .anyMatch(hang -> !LOOKALIKES.contains(hang.kind()) || hang.culprits().equals(blamed));
    if (stopped.isEmpty() || waiters.isEmpty() || settled) {
      return findings;
    }
    long nanos =
        waiters.stream()
            .mapToLong(one -> one.aligned(one.until()) - waitingSince)
            .max()
            .orElseThrow();
    String summary =
        Words.ranks(Words.numbers(waiters))
            + " waited "
            + Text.duration(nanos)
            + " for "
            + Words.ranks(blamed);
    List<Finding> corrected = new ArrayList<>(findings);
    corrected.removeIf(finding -> LOOKALIKES.contains(finding.kind()));
    corrected.add(0, new HeldUp(stopped, waiters, waitingSince, nanos).finding(RULE, summary));
    return corrected;
  }
}

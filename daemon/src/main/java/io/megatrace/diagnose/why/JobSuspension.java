package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.evidence.Suspensions;
import io.megatrace.evidence.Suspensions.Span;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The times when a job was suspended whole, as by Ctrl-Z or a scheduler. Wherever each rank then
 * stood, none was at fault.
 */
final class JobSuspension {

  private final Job job;

  /** On the shared clock. */
  private final List<Span> spans = new ArrayList<>();

  JobSuspension(Job job) {
    this.job = job;
    job.members().stream()
        .map(JobSuspension::spans)
        .max((one, other) -> Long.compare(lastStart(one), lastStart(other)))
        .ifPresent(own -> own.forEach(span -> sharedPart(span).ifPresent(spans::add)));
  }

  /** Whether too little of a finding is left once the suspensions are taken out of it. */
  boolean explains(Finding finding) {
    long end = finding.since() + finding.durationNanos();
    long suspended = 0;
    for (Span span : spans) {
      if (span.from() >= finding.since() - Criteria.SUSPENSION_SLACK) {
        suspended += Math.max(0, Math.min(end, span.to()) - span.from());
      }
    }
    if (suspended == 0 || finding.kind() == FindingKind.MISMATCH || culpritEnded(finding)) {
      return false;
    } else if (finding.kind().slowdown()) {
      return 2 * suspended >= finding.lostNanos();
    }
    Timeouts timeouts = job.timeouts();
    return finding.durationNanos() - suspended
        < (finding.kind() == FindingKind.SILENT
            ? timeouts.silent()
            : Math.max(timeouts.stall(), Criteria.SUSPENSION_SLACK));
  }

  /** If the job is suspended now, a clause that says so. */
  Optional<String> lasting() {
    long until = job.lastSeen();
    return spans.stream()
        .filter(span -> span.to() == Suspensions.OPEN)
        .map(
            span ->
                "the job is suspended, and no rank has run for "
                    + Text.duration(until - span.from()))
        .findFirst();
  }

  /** On the suspensions that are over. */
  Optional<String> note() {
    long total =
        spans.stream()
            .filter(span -> span.to() != Suspensions.OPEN)
            .mapToLong(span -> span.to() - span.from())
            .sum();
    // Ranks that are killed together also stand still while the kernel clears them away.
    return total < 2 * Criteria.SUSPENSION_SLACK
        ? Optional.empty()
        : Optional.of("The job was suspended for " + Text.duration(total) + ", which is no fault.");
  }

  private boolean culpritEnded(Finding finding) {
    return finding.kind() == FindingKind.FAILED_CALL
        || finding.kind() == FindingKind.EARLY_EXIT
        || finding.kind() == FindingKind.DEAD_RANK
            && job.members().stream()
                .filter(member -> member.presence() == JobRank.Presence.ENDED)
                .anyMatch(member -> finding.culprits().contains(member.rank()));
  }

  /** The part of one rank's span in which every other stood still too. */
  private Optional<Span> sharedPart(Span span) {
    long from = span.from();
    long to = span.to();
    for (JobRank member : job.members()) {
      Optional<Span> own =
          spans(member).stream()
              .filter(other -> other.from() < span.to() && other.to() > span.from())
              .findFirst();
      if (own.isPresent()) {
        from = Math.max(from, own.get().from());
        to = Math.min(to, own.get().to());
      } else if (!excused(member, span)) {
        return Optional.empty();
      }
    }
    return from < to ? Optional.of(new Span(from, to)) : Optional.empty();
  }

  /** It had ended, or its daemon was suspended with it and has not spoken again yet. */
  private static boolean excused(JobRank member, Span span) {
    boolean unheard = member.aligned(member.until()) < span.from() + Criteria.SUSPENSION_SLACK;
    return unheard
        && (member.exitedCleanly()
            || span.to() != Suspensions.OPEN && member.state().end().isEmpty());
  }

  private static List<Span> spans(JobRank member) {
    return Suspensions.of(member.state().readings()).spans().stream()
        .map(
            span ->
                new Span(
                    member.aligned(span.from()),
                    span.to() == Suspensions.OPEN ? span.to() : member.aligned(span.to())))
        .toList();
  }

  private static long lastStart(List<Span> spans) {
    return spans.isEmpty() ? Long.MIN_VALUE : spans.get(spans.size() - 1).from();
  }
}

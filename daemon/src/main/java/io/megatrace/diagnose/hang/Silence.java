package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * A job that is alive and shows nothing, though no rank is seen to wait for another.
 *
 * @param present the ranks that have not finished
 * @param newest the rank that did the last thing
 * @param since when that was, on the shared clock
 */
public record Silence(List<JobRank> present, JobRank newest, long since, long nanos) {
  static Optional<Silence> find(Job job) {
    List<JobRank> present =
        job.members().stream()
            .filter(member -> member.presence() != JobRank.Presence.UNSEEN && !finished(member))
            .toList();
    if (present.isEmpty()
        || job.members().stream().anyMatch(member -> member.presence() == JobRank.Presence.UNSEEN)
        || present.stream().allMatch(member -> member.state().comms().isEmpty())) {
      return Optional.empty();
    }
    JobRank newest =
        job.members().stream()
            .max(Comparator.comparingLong(member -> member.aligned(member.lastProgress())))
            .orElseThrow();
    long since = newest.aligned(newest.lastProgress());
    long quiet =
        present.stream()
            .mapToLong(member -> Math.min(member.still(), member.aligned(member.until()) - since))
            .max()
            .orElseThrow();
    if (quiet < job.timeouts().silent()) {
      return Optional.empty();
    }
    return Optional.of(new Silence(present, newest, since, quiet));
  }

  private static boolean finished(JobRank member) {
    return member.exitedCleanly()
        || member.closedAll() && member.abortedAt().isEmpty() && !member.inCall();
  }
}

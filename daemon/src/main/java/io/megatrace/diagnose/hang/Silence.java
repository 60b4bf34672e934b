package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.OpenCalls;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * A job that is alive and stands still, though no rank is seen to wait for another.
 *
 * @param present the ranks that have not finished
 * @param newest the rank that did the last thing
 * @param since when that was, on the shared clock
 * @param inTeardown whether they are all inside the call that ends a communicator
 * @param overdue whether it has lasted long enough to be a finding
 */
public record Silence(
    List<JobRank> present,
    JobRank newest,
    long since,
    long nanos,
    boolean inTeardown,
    boolean overdue) {

  static Optional<Silence> find(Job job) {
    List<JobRank> present = job.members().stream().filter(member -> !finished(member)).toList();
    if (present.stream().allMatch(member -> member.state().comms().isEmpty())
        || job.members().stream()
            .anyMatch(
                member -> member.presence() == JobRank.Presence.UNSEEN || member.callsWithheld())) {
      return Optional.empty();
    }
    boolean inTeardown = present.stream().allMatch(member -> member.teardown().isPresent());
    ToLongFunction<JobRank> last =
        member ->
            member.aligned(
                inTeardown
                    ? member.teardown().map(OpenCalls.OpenCall::since).orElse(member.lastProgress())
                    : member.lastProgress());
    JobRank newest = job.members().stream().max(Comparator.comparingLong(last)).orElseThrow();
    long since = last.applyAsLong(newest);
    long quiet =
        present.stream()
            .mapToLong(member -> Math.min(member.still(), member.aligned(member.until()) - since))
            .max()
            .orElseThrow();
    Timeouts timeouts = job.timeouts();
    long limit = timeouts.silent();
    if (inTeardown) {
      boolean onGpu = present.stream().anyMatch(member -> !member.standstills().isEmpty());
      limit = Math.min(limit, Math.max(timeouts.clearly(), onGpu ? 0 : timeouts.setUp()));
    }
    return quiet < Math.min(limit, timeouts.clearly())
        ? Optional.empty()
        : Optional.of(new Silence(present, newest, since, quiet, inTeardown, quiet >= limit));
  }

  private static boolean finished(JobRank member) {
    return member.exitedCleanly()
        || member.closedAll() && member.abortedAt().isEmpty() && !member.inCall();
  }
}

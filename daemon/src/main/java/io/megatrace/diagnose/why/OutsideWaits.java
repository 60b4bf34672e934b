package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Finds a hang outside NCCL: most ranks sleep in a barrier, a store or a collective of another
 * library, and a few are elsewhere.
 */
final class OutsideWaits {
  /** A shorter look could fall between two calls of a job that goes on. */
  private static final long LEAST_WATCHED = 1_000_000_000L;

  private OutsideWaits() {}

  static Optional<Finding> find(Job job) {
    List<JobRank> waiters = new ArrayList<>();
    List<JobRank> elsewhere = new ArrayList<>();
    long since = Long.MIN_VALUE;
    for (JobRank member : job.members()) {
      Stacks stacks = Inquiry.sinceProgress(member, Stacks.TOPIC).map(Reading::value).orElse(null);
      if (member.exitedCleanly()) {
        continue;
      } else if (member.still() < job.timeouts().settled()) {
        return Optional.empty();
      } else if (stacks == null || stacks.main().isEmpty()) {
        continue;
      } else if (!stacks.awaitsPeers()) {
        elsewhere.add(member);
        continue;
      }
      // Samples cannot tell one long wait from many short ones, but a thread that slept can.
      Optional<Long> asleep = asleepSince(member);
      if (asleep.isPresent()) {
        waiters.add(member);
        since = Math.max(since, member.aligned(asleep.get()));
      }
    }
    long until = waiters.stream().mapToLong(one -> one.aligned(one.until())).max().orElse(since);
    if (elsewhere.isEmpty()
        || elsewhere.size() > waiters.size()
        || until - since < job.timeouts().stall()) {
      return Optional.empty();
    }
    String summary =
        Words.ranks(Words.numbers(waiters))
            + " waited "
            + Text.duration(until - since)
            + " in a barrier, store or collective outside NCCL, which "
            + Words.ranks(Words.numbers(elsewhere))
            + " never reached";
    return Optional.of(
        new HeldUp(elsewhere, waiters, since, until - since).finding("outside-nccl", summary));
  }

  private static Optional<Long> asleepSince(JobRank member) {
    return Inquiry.sinceProgress(member, ProcessState.TOPIC)
        .map(Reading::value)
        .filter(state -> state.asleepSince() != 0 && state.sinceQuiet().nanos() >= LEAST_WATCHED)
        .map(ProcessState::asleepSince);
  }
}

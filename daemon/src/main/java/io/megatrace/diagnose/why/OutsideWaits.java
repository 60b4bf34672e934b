package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.diagnose.job.Whereabouts;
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

  private static final String RULE = "outside-nccl";

  private final List<JobRank> waiters = new ArrayList<>();
  private final List<JobRank> elsewhere = new ArrayList<>();
  private final List<JobRank> died = new ArrayList<>();
  private final List<JobRank> left = new ArrayList<>();
  private final int ranks;
  private long since = Long.MIN_VALUE;
  private long nanos;

  /** An idle server's workers wait in receives and broadcasts, so those alone blame nobody. */
  private boolean onlyReceives = true;

  private OutsideWaits(Job job) {
    ranks = job.members().size() + job.unlogged().size();
  }

  /** Present if the job stands still, and some ranks have waited so for long. */
  static Optional<OutsideWaits> find(Job job) {
    OutsideWaits waits = new OutsideWaits(job);
    long last = job.lastSeen();
    long halted = job.lastProgress();
    long stall = job.timeouts().stall();
    for (JobRank member : job.members()) {
      boolean ended = member.presence() == JobRank.Presence.ENDED;
      long until = member.aligned(member.until());
      if (ended && halted - until >= stall) {
        continue; // the job went on without it
      } else if (member.exitedCleanly()) {
        waits.left.add(member);
      } else if (ended && member.still() < stall && last - until >= stall) {
        waits.died.add(member);
      } else if (member.still() < job.timeouts().settled()) {
        return Optional.empty();
      } else {
        Inquiry.sinceProgress(member, Stacks.TOPIC)
            .ifPresent(one -> waits.add(member, one.value()));
      }
    }
    waits.waiters.forEach(
        one -> waits.nanos = Math.max(waits.nanos, one.aligned(one.until()) - waits.since));
    return Optional.of(waits).filter(any -> !any.waiters.isEmpty() && any.nanos >= stall);
  }

  private void add(JobRank member, Stacks stacks) {
    if (stacks.awaitsPeers()) {
      // Samples cannot tell one long wait from many short ones, but a thread that slept can.
      asleepSince(member)
          .ifPresent(
              asleep -> {
                waiters.add(member);
                onlyReceives &=
                    stacks.main().frames().get(0).function().matches("(broadcast|recv).*");
                since = Math.max(since, member.aligned(asleep));
              });
    } else if (!stacks.main().isEmpty()) {
      elsewhere.add(member);
    }
  }

  /** The hang, if the ranks that did not come are few enough to be blamed. */
  Optional<Finding> finding() {
    if (!died.isEmpty() && died.size() <= waiters.size()) {
      return Optional.of(gone(FindingKind.DEAD_RANK, died, "died"));
    }
    if (elsewhere.isEmpty()) {
      boolean few =
          !left.isEmpty() && left.size() < waiters.size() && left.size() + waiters.size() == ranks;
      return few
          ? Optional.of(gone(FindingKind.EARLY_EXIT, left, "exited with status 0"))
          : Optional.empty();
    }
    if (onlyReceives && elsewhere.stream().noneMatch(OutsideWaits::showsItsWork)
        || elsewhere.size() > waiters.size()) {
      return Optional.empty();
    }
    String summary =
        words() + ", which " + Words.ranks(Words.numbers(elsewhere)) + " never reached";
    return Optional.of(new HeldUp(elsewhere, waiters, since, nanos).finding(RULE, summary));
  }

  /** Why a hang cannot be ruled out, if nobody can be blamed. */
  Optional<String> doubt() {
    if (finding().isPresent()) {
      return Optional.empty();
    }
    if (elsewhere.isEmpty() || !onlyReceives) {
      return Optional.of(words());
    }
    return Optional.of(
        "either %s %s stuck, or this is a server with no request; %s"
            .formatted(
                Words.ranksAndHosts(Words.places(elsewhere)),
                elsewhere.size() == 1 ? "is" : "are",
                words()));
  }

  private Finding gone(FindingKind kind, List<JobRank> ended, String how) {
    return new HeldUp(ended, waiters, since, nanos)
        .finding(
            kind,
            RULE,
            Words.ranks(Words.numbers(ended)) + " " + how + "; " + words(),
            "Read the end of its output to see why it ended before the others.");
  }

  private String words() {
    return Words.ranks(Words.numbers(waiters))
        + " waited "
        + Text.duration(nanos)
        + (onlyReceives
            ? " in a receive or a broadcast"
            : " in a barrier, store or collective outside NCCL");
  }

  /** Whether it is seen to train, or to be in a server that {@link Listeners} will judge. */
  private static boolean showsItsWork(JobRank member) {
    return Requests.trains(member)
        || Whereabouts.of(member).filter(at -> at.trains() || at.serves()).isPresent();
  }

  private static Optional<Long> asleepSince(JobRank member) {
    return Inquiry.sinceProgress(member, ProcessState.TOPIC)
        .map(Reading::value)
        .filter(
            state ->
                state.asleepSince() != 0 && state.sinceQuiet().nanos() >= Criteria.LEAST_WATCHED)
        .map(ProcessState::asleepSince);
  }
}

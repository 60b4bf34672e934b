package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.explain.Evidence;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Finds a job that is alive and shows nothing, though no rank is seen to wait for another. */
public final class Silence {
  private Silence() {}

  public static Optional<Finding> find(Job job) {
    List<JobRank> present =
        job.members.stream()
            .filter(member -> member.presence != JobRank.Presence.UNSEEN && !finished(member))
            .toList();
    if (present.isEmpty()
        || job.members.stream().anyMatch(member -> member.presence == JobRank.Presence.UNSEEN)
        || present.stream().allMatch(member -> member.state.comms().isEmpty())) {
      return Optional.empty();
    }
    JobRank newest =
        job.members.stream()
            .max(Comparator.comparingLong(member -> member.aligned(member.lastProgress)))
            .orElseThrow();
    long since = newest.aligned(newest.lastProgress);
    long quiet =
        present.stream()
            .mapToLong(member -> Math.min(member.still(), member.aligned(member.until) - since))
            .max()
            .orElseThrow();
    if (quiet < job.timeouts.silent()) {
      return Optional.empty();
    }
    boolean kernels = present.stream().allMatch(member -> member.state.gpu().seen());
    List<String> evidence = new ArrayList<>(Evidence.about(newest));
    List<Integer> queued =
        Words.numbers(
            present.stream()
                .filter(
                    member ->
                        member.participants.stream()
                            .anyMatch(participant -> participant.queued != null))
                .toList());
    if (!queued.isEmpty()) {
      evidence.add(
          Words.ranks(queued, "has", "have") + " kernels enqueued that no GPU has started");
    }
    String summary =
        "nothing has happened in NCCL for "
            + Text.duration(quiet)
            + " on "
            + Words.ranks(Words.numbers(present))
            + ", and no rank is seen to wait for another"
            + (kernels ? "" : "; MEGATRACE_DETAIL=gpu would show more");
    String advice =
        kernels
            ? "No NCCL kernel is seen running, so take a few ranks' stacks: the job is idle, or"
                + " stuck outside NCCL. Annotations would show where, and"
                + " MEGATRACE_DETAIL=network whether data still moves."
            : "Run with MEGATRACE_DETAIL=gpu to tell an idle job from a stalled GPU, a stalled"
                + " network or a deadlock.";
    return Optional.of(
        new Finding(
            Kind.SILENT,
            List.of(),
            List.of(),
            Words.sentence(summary),
            List.of(),
            0,
            "",
            since,
            quiet,
            0,
            false,
            List.of(),
            evidence.stream().map(Words::sentence).toList(),
            advice));
  }

  private static boolean finished(JobRank member) {
    return member.exitedCleanly()
        || member.closedAll() && member.abortedAt().isEmpty() && !member.inCall();
  }
}

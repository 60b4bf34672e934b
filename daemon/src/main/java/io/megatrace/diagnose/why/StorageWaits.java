package io.megatrace.diagnose.why;

import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Whereabouts;
import io.megatrace.evidence.ProcessState;
import io.megatrace.text.Text;
import java.util.List;
import java.util.Optional;

/**
 * Doubts a job in which no rank waits for another because all have stopped, as when the storage
 * that they share hangs.
 */
final class StorageWaits {
  private StorageWaits() {}

  /** Present if the job has long stood still, with ranks in a data loader or in the kernel. */
  static Optional<String> doubt(Job job) {
    List<JobRank> present = job.members().stream().filter(one -> !one.leftInOrder()).toList();
    long still = present.stream().mapToLong(JobRank::still).min().orElse(0);
    if (still < job.timeouts().stall()) {
      return Optional.empty();
    }
    return held(present)
        .or(() -> loading(present))
        .map(why -> "nothing has happened in NCCL for " + Text.duration(still) + ", and " + why);
  }

  private static Optional<String> held(List<JobRank> present) {
    return present.stream()
        .flatMap(
            member ->
                Inquiry.sinceProgress(member, ProcessState.TOPIC)
                    .flatMap(reading -> Activity.held(reading.value()))
                    .map(activity -> "rank " + member.rank() + "'s " + activity.words())
                    .stream())
        .findFirst();
  }

  private static Optional<String> loading(List<JobRank> present) {
    List<JobRank> loading =
        present.stream()
            .filter(
                member ->
                    Whereabouts.of(member)
                        .filter(at -> at.loadsData() && at.stacks().steady())
                        .isPresent())
            .toList();
    return loading.stream()
        .findFirst()
        .map(
            first ->
                "%s for data; rank %d is in %s"
                    .formatted(
                        Words.ranks(Words.numbers(loading), "waits", "wait"),
                        first.rank(),
                        Whereabouts.of(first).orElseThrow().stacks().main().place()));
  }
}

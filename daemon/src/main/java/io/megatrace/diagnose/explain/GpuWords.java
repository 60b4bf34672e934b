package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.GpuStatus;
import io.megatrace.state.CallSequence;
import java.util.Map;
import java.util.Optional;

/** Phrases on what the library saw of a rank's GPU, or why it saw nothing. */
final class GpuWords {
  /** The {@code CUresult}s that a context does not recover from. */
  private static final Map<Integer, String> ERRORS =
      Map.ofEntries(
          Map.entry(214, "an uncorrectable ECC error"),
          Map.entry(220, "an uncorrectable NVLink error"),
          Map.entry(700, "an illegal memory address"),
          Map.entry(702, "a kernel that ran out of time"),
          Map.entry(710, "a failed assertion in a kernel"),
          Map.entry(714, "a corrupt stack in a kernel"),
          Map.entry(715, "an illegal instruction"),
          Map.entry(716, "a misaligned address"),
          Map.entry(717, "an address in the wrong memory space"),
          Map.entry(718, "a program counter out of range"),
          Map.entry(719, "a kernel that failed"));

  private GpuWords() {}

  /** For example {@code CUDA error 700 (an illegal memory address)}. */
  static String error(GpuStatus status) {
    String meaning = ERRORS.get(status.error());
    return "CUDA error " + status.error() + (meaning == null ? "" : " (" + meaning + ")");
  }

  /** Why the rank's GPU has no marks, or empty if it has. */
  static Optional<String> whyUnmarked(JobRank member) {
    GpuStatus status = member.state().launches().status().orElse(null);
    if (status == null) {
      return Optional.of("it was not recorded at MEGATRACE_DETAIL=progress");
    }
    return Optional.ofNullable(
        switch (status.sight()) {
          case SEEN -> null;
          case NO_DRIVER -> "the job has not loaded the CUDA driver";
          case OLD_DRIVER -> "the CUDA driver is too old";
          case NO_STREAM ->
              "this NCCL does not tell its plugin the stream, and there is no preload";
          case FAILED -> "a call to the driver failed with " + error(status);
          case STICKY -> "the job's CUDA context has failed with " + error(status);
        });
  }

  /** What may be running on the rank's GPU without being seen, if anything. */
  static Optional<String> blindSpot(JobRank member) {
    if (!member.gpuSeen()) {
      return whyUnmarked(member);
    }
    if (member.replaysUnseen()) {
      return Optional.of("the replays of CUDA graphs are unseen without the preload");
    }
    // Where NCCL reports a replay, the marks around its graph do not name it.
    boolean marked = member.state().launches().seen();
    return member.participants().stream()
        .filter(side -> side.blindAt(side.made() - 1))
        .filter(side -> !marked || side.mayBeInside() || !CallSequence.replays(side.key()))
        .findFirst()
        .map(side -> "the last operations were not seen to end");
  }
}

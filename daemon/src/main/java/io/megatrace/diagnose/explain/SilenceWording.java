package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.hang.Silence;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;

/** Puts a silent job into words. */
final class SilenceWording {
  private SilenceWording() {}

  static Finding of(Silence silence, WaitGraph graph) {
    List<JobRank> present = silence.present();
    boolean kernels = present.stream().allMatch(member -> member.state().gpu().seen());
    List<String> evidence = new ArrayList<>(Evidence.about(silence.newest(), graph));
    List<Integer> queued =
        Words.numbers(
            present.stream()
                .filter(
                    member ->
                        member.participants().stream()
                            .anyMatch(participant -> participant.queued() != null))
                .toList());
    if (!queued.isEmpty()) {
      evidence.add(
          Words.ranks(queued, "has", "have") + " kernels enqueued that no GPU has started");
    }
    String summary =
        "nothing has happened in NCCL for "
            + Text.duration(silence.nanos())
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
    return new Finding(
        Kind.SILENT,
        List.of(),
        List.of(),
        Words.sentence(summary),
        List.of(),
        0,
        "",
        silence.since(),
        silence.nanos(),
        0,
        false,
        List.of(),
        evidence.stream().map(Words::sentence).toList(),
        advice);
  }
}

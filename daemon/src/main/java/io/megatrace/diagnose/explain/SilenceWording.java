package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Silence;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Puts a job that stands still into words: as a finding, or until then as a doubt. */
final class SilenceWording {
  private SilenceWording() {}

  static Finding of(Silence silence, WaitGraph graph) {
    List<String> evidence = new ArrayList<>(Evidence.about(silence.newest(), graph));
    Optional<String> hidden = hidden(silence);
    hidden.ifPresent(evidence::add);
    boolean teardown = silence.inTeardown();
    String summary =
        teardown
            ? teardown(silence)
            : "nothing has happened in NCCL for %s on %s, and no rank is seen to wait for another"
                .formatted(Text.duration(silence.nanos()), ranks(silence.present()));
    String advice = "Take a few ranks' stacks: the job is idle, or stuck outside NCCL.";
    if (teardown) {
      advice =
          "That call waits for the communicator's work on the GPU, and for graphs that hold it."
              + " Free those graphs first, and end communicators in one order on all ranks.";
    } else if (hidden.isPresent()) {
      advice = "Take a few ranks' stacks, and see in nvidia-smi whether their GPUs are busy.";
    }
    return new Finding(
        FindingKind.SILENT,
        List.of(),
        teardown ? Words.numbers(silence.present()) : List.of(),
        Words.sentence(summary),
        List.of(),
        0,
        "",
        silence.since(),
        silence.nanos(),
        0,
        teardown,
        List.of(),
        evidence.stream().map(Words::sentence).toList(),
        advice,
        teardown ? "inside-teardown" : "nothing-happens",
        List.of());
  }

  /** Why a hang cannot be ruled out; empty if every GPU is seen to have done all its work. */
  static String doubt(Silence silence) {
    if (silence.inTeardown()) {
      return teardown(silence);
    }
    String still = "nothing has happened in NCCL for " + Text.duration(silence.nanos()) + ", and ";
    return hidden(silence).map(still::concat).orElse("");
  }

  /** Both readings of a missing call that may only be a server's next request. */
  static Optional<String> idleOrStuck(List<RootCause> roots) {
    List<JobRank> missing = roots.stream().flatMap(root -> root.members().stream()).toList();
    return roots.stream()
        .findFirst()
        .map(
            first ->
                "either %s %s stuck, or this is a server with no request; %s waited %s in %s"
                    .formatted(
                        Words.ranksAndHosts(Words.places(missing)),
                        missing.size() == 1 ? "is" : "are",
                        ranks(first.main().waiters()),
                        Text.duration(first.duration()),
                        Words.call(first.main())));
  }

  private static String teardown(Silence silence) {
    return "%s been inside %s for %s"
        .formatted(
            Words.ranks(Words.numbers(silence.present()), "has", "have"),
            silence.present().get(0).teardown().orElseThrow().function(),
            Text.duration(silence.nanos()));
  }

  private static Optional<String> hidden(Silence silence) {
    List<JobRank> active =
        silence.present().stream().filter(member -> !member.state().comms().isEmpty()).toList();
    List<JobRank> queued =
        active.stream().filter(any -> any.firstQueued() < Long.MAX_VALUE).toList();
    if (!queued.isEmpty()) {
      return Optional.of(
          Words.ranks(Words.numbers(queued), "has", "have")
              + " enqueued operations that no GPU was seen to reach");
    }
    List<JobRank> bypassing = active.stream().filter(any -> any.info().hasUnseenTraffic()).toList();
    if (!bypassing.isEmpty()) {
      return Optional.of(Notes.unseenTraffic(bypassing));
    }
    List<JobRank> blind =
        active.stream().filter(any -> GpuWords.blindSpot(any).isPresent()).toList();
    return blind.stream()
        .findFirst()
        .flatMap(GpuWords::blindSpot)
        .map(why -> "GPU state is unknown on " + ranks(blind) + " because " + why);
  }

  private static String ranks(List<JobRank> members) {
    return Words.ranks(Words.numbers(members));
  }
}

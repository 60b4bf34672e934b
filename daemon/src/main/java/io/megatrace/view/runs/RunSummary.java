package io.megatrace.view.runs;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.source.ReplayedStates;
import io.megatrace.source.States;
import io.megatrace.source.StoredRun;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * What the list says of one run. Times are Unix nanoseconds.
 *
 * @param steps 0 if none were found
 * @param verdict its first line
 * @param findings as a JSON array
 * @param deleted whether only this is left of the run
 */
public record RunSummary(
    String name,
    List<Folder> folders,
    long started,
    long lastSeen,
    int ranks,
    int hosts,
    long steps,
    long stepNanos,
    Ending ending,
    String verdict,
    String findings,
    List<Blame> blamed,
    boolean deleted) {
  /** A run counts as running for this long after its last heartbeat, and three windows more. */
  private static final long QUIET = TimeUnit.MINUTES.toNanos(2);

  /** How a run ended. */
  public enum Ending {
    RUNNING,
    /** Every rank exited, and none with a failure. */
    FINISHED,
    /** Every rank exited, and some with a failure. */
    FAILED,
    /** Every rank is gone, and some did not exit. */
    KILLED,
    /** Some rank has no recorded end, and no daemon tells of it any more. */
    UNKNOWN;

    String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * A folder of the run, as it was when the run was judged.
   *
   * @param runs how many runs have ranks in it
   */
  record Folder(Path path, String stamp, int runs) {
    /** Differs once a daemon has written there again, or another run has taken the name. */
    static String stamp(RunDirectory folder) {
      return folder.started() + " " + folder.lastWritten();
    }
  }

  /** One culprit's place. The pod is empty outside Kubernetes, and the GPU's ids if not known. */
  record Blame(String kind, String host, String pod, String gpuPci, String gpuUuid) {}

  /** Judges a run as {@code diagnose} does. */
  static RunSummary of(StoredRun run, List<Folder> folders, long now) throws IOException {
    States states = ReplayedStates.read(run);
    Verdict verdict = states.diagnose(Thresholds.DEFAULT, run.history());
    Steps steps = Job.of(states.nodes(), Thresholds.DEFAULT).steps();
    List<RankState> ranks =
        run.states().nodes().stream()
            .flatMap(node -> node.ranks().stream())
            .map(NodeState.Rank::state)
            .toList();
    List<Blame> blamed = new ArrayList<>();
    for (Finding finding : verdict.findings()) {
      for (RankInfo culprit : finding.where()) {
        Optional<String> node = run.kubernetesNode(culprit);
        blamed.add(
            new Blame(
                finding.kind().label(),
                node.orElse(culprit.host()),
                node.isPresent() ? culprit.host() : "",
                culprit.gpuPci(),
                culprit.gpuUuid()));
      }
    }
    Ending ending = ending(run, ranks, now);
    Verdict told =
        ending == Ending.UNKNOWN
            ? new Verdict(verdict.findings(), verdict.notes(), "the records stop short")
            : verdict;
    return new RunSummary(
        run.name(),
        folders,
        run.started(),
        run.lastSeen(),
        ranks.size(),
        (int) ranks.stream().map(rank -> rank.info().host()).distinct().count(),
        steps.count(),
        steps.medianNanos(),
        ending,
        verdict.findings().stream()
            .findFirst()
            .map(FindingText::headline)
            .or(() -> FindingText.opening(told))
            .orElseThrow(),
        verdict.findings().stream().map(FindingJson::of).collect(Collectors.joining(",", "[", "]")),
        blamed,
        false);
  }

  /** Whether every rank is known to be gone. */
  boolean ended() {
    return ending != Ending.RUNNING && ending != Ending.UNKNOWN;
  }

  RunSummary asDeleted() {
    return new RunSummary(
        name, folders, started, lastSeen, ranks, hosts, steps, stepNanos, ending, verdict, findings,
        blamed, true);
  }

  private static Ending ending(StoredRun run, List<RankState> ranks, long now) {
    List<RankEnd> ends = ranks.stream().flatMap(rank -> rank.end().stream()).toList();
    if (ends.size() < ranks.size()) {
      boolean heard = run.states().nodes().stream().anyMatch(node -> heardLately(node, now));
      return run.running() && heard ? Ending.RUNNING : Ending.UNKNOWN;
    }
    if (ends.stream().anyMatch(end -> end.how() == RankEnd.How.KILLED)) {
      return Ending.KILLED;
    }
    return ends.stream().anyMatch(end -> end.status() > 0) ? Ending.FAILED : Ending.FINISHED;
  }

  private static boolean heardLately(NodeState node, long now) {
    return now - node.heartbeat() < QUIET + 3 * TimeUnit.MILLISECONDS.toNanos(node.windowMillis());
  }
}

package io.megatrace.source;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.DoubleConsumer;

/** A run with its verdict: what the timeline and the report show. */
public record JudgedRun(Recording recording, States states, Verdict verdict, ClockOffsets offsets) {

  /** Reads and judges a whole run. */
  public static JudgedRun read(Path path, Thresholds thresholds, DoubleConsumer progress)
      throws IOException {
    return read(path, RunPart.WHOLE, thresholds, progress);
  }

  /** Reads what a user named and judges a part of it, telling {@code progress} the share done. */
  public static JudgedRun read(
      Path path, RunPart part, Thresholds thresholds, DoubleConsumer progress) throws IOException {
    return of(Sources.open(path, thresholds, progress), part, thresholds);
  }

  /** Judges a part of a run. */
  public static JudgedRun of(StoredRun run, RunPart part, Thresholds thresholds)
      throws IOException {
    part.requireRank(run.states());
    States states =
        part.timed() ? ReplayedStates.read(run, part.from(), part.to()) : ReplayedStates.read(run);
    ClockOffsets offsets = ClockOffsets.estimate(states.nodes());
    Verdict verdict = part.of(states.diagnose(thresholds, run.history()));
    return new JudgedRun(run.recording(), states, verdict, offsets);
  }

  /** The same with another verdict. */
  public JudgedRun with(Verdict other) {
    return new JudgedRun(recording, states, other, offsets);
  }

  /** When the first rank began to record, on the common clock. */
  public long start() {
    return recording.streams().stream()
        .map(Recording.Stream::info)
        .filter(info -> info.time() != 0) // an unreadable history gives only its rank
        .mapToLong(info -> info.time() - offsets.of(info.rank()))
        .min()
        .orElse(states.now());
  }

  /** The last moment at which a rank was known to be there, on the common clock. */
  public long end() {
    return states.nodes().stream()
        .flatMapToLong(node -> node.ranks().stream().mapToLong(rank -> end(node, rank.state())))
        .max()
        .orElse(states.now());
  }

  private long end(NodeState node, RankState rank) {
    return rank.end().map(RankEnd::time).orElse(node.heartbeat()) - offsets.of(rank.info().rank());
  }
}

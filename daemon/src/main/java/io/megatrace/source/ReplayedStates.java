package io.megatrace.source;

import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleConsumer;

/**
 * A saved state holds only a rank's recent arrival times. Folding its history again with larger
 * bounds gives the same state, but one that still shows a slowdown long past.
 */
public final class ReplayedStates {
  /** What can be replayed in a few seconds. A hung job's verdict must not wait for more. */
  private static final long MOST_OPERATIONS = 2_000_000;

  private static final int MOST_RANKS = 512;

  private ReplayedStates() {}

  /** As {@link Sources#states}, replayed if the run is short enough and its history is whole. */
  public static States read(Path path, DoubleConsumer progress) throws IOException {
    States saved = Sources.states(path, progress);
    List<RankState> ranks =
        saved.nodes().stream()
            .flatMap(node -> node.ranks().stream())
            .map(NodeState.Rank::state)
            .toList();
    if (saved.standstill().isPresent() || !worthwhile(ranks)) {
      return saved;
    }
    Map<RankState, RankState> replayed;
    try {
      replayed = replay(ranks, Sources.recording(path));
    } catch (IOException noHistory) {
      return saved;
    }
    if (replayed.size() < ranks.size()) {
      return saved;
    }
    return new States(
        saved.nodes().stream().map(node -> with(node, replayed)).toList(),
        saved.now(),
        saved.notes(),
        saved.standstill());
  }

  private static boolean worthwhile(List<RankState> ranks) {
    return ranks.size() <= MOST_RANKS
        && ranks.stream().mapToLong(RankState::operations).sum() <= MOST_OPERATIONS
        && ranks.stream().map(RankState::timing).anyMatch(Timing::abridged);
  }

  /** It stops at the first rank whose history is damaged, trimmed, or not of the state's moment. */
  private static Map<RankState, RankState> replay(List<RankState> ranks, Recording recording)
      throws IOException {
    Map<List<Long>, Recording.Stream> streams = new HashMap<>();
    recording.streams().forEach(stream -> streams.put(key(stream.info()), stream));
    Map<RankState, RankState> replayed = new IdentityHashMap<>();
    List<String> problems = new ArrayList<>();
    for (RankState saved : ranks) {
      RankState again = new RankState(new Timing(Timing.Bounds.history(ranks.size())));
      Recording.Stream stream = streams.get(key(saved.info()));
      if (stream != null) {
        stream.replay(again, problems::add);
      }
      if (!problems.isEmpty() || !alike(saved, again)) {
        break;
      }
      again.keep(saved.readings());
      replayed.put(saved, again);
    }
    return replayed;
  }

  private static List<Long> key(RankInfo info) {
    return List.of(info.process(), (long) info.seat());
  }

  private static boolean alike(RankState saved, RankState again) {
    return saved.info().equals(again.info())
        && saved.operations() == again.operations()
        && saved.lostRecords() == again.lostRecords()
        && saved.lastProgress() == again.lastProgress()
        && saved.end().equals(again.end());
  }

  private static NodeState with(NodeState node, Map<RankState, RankState> replayed) {
    List<NodeState.Rank> ranks =
        node.ranks().stream()
            .map(rank -> new NodeState.Rank(replayed.get(rank.state()), rank.aliveAt()))
            .toList();
    return node.with(ranks);
  }
}

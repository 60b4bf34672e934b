package io.megatrace.source;

import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * A saved state holds only a rank's recent arrival times. Folding its history again with larger
 * bounds gives the same state, but one that still shows a slowdown long past.
 */
public final class ReplayedStates {
  /** What can be replayed in a few seconds. A hung job's verdict must not wait for more. */
  private static final long MOST_OPERATIONS = 2_000_000;

  private static final int MOST_RANKS = 512;

  private ReplayedStates() {}

  /**
   * A run's states, replayed if the run is short enough and its history is whole. Of any other run,
   * the stretches in which it was slow are replayed.
   */
  public static States read(StoredRun run) {
    States saved = run.states();
    List<RankState> ranks =
        saved.nodes().stream()
            .flatMap(node -> node.ranks().stream())
            .map(NodeState.Rank::state)
            .toList();
    if (saved.standstill().isPresent()
        || ranks.stream().map(RankState::timing).noneMatch(Timing::abridged)) {
      return saved;
    }
    try {
      Recording recording = run.recording();
      Map<RankState, RankState> replayed = shortEnough(ranks) ? replay(ranks, recording) : Map.of();
      if (replayed.size() == ranks.size()) {
        List<NodeState> nodes = saved.nodes().stream().map(node -> with(node, replayed)).toList();
        return saved.with(nodes, saved.notes(), Lookback.NONE);
      }
      List<String> notes = new ArrayList<>(saved.notes());
      Lookback lookback = Lookback.atSlowStretches(saved.nodes(), recording, notes);
      return saved.with(saved.nodes(), notes, lookback);
    } catch (IOException noHistory) {
      return saved;
    }
  }

  /**
   * A run's states, with slowdowns sought only between two moments, of which one may be null. A
   * choice that leaves nothing is an IllegalArgumentException.
   */
  public static States read(StoredRun run, Moment from, Moment to) throws IOException {
    States saved = run.states();
    Lookback lookback = Lookback.between(saved.nodes(), run.recording(), from, to);
    return saved.with(saved.nodes(), saved.notes(), lookback);
  }

  private static boolean shortEnough(List<RankState> ranks) {
    return ranks.size() <= MOST_RANKS
        && ranks.stream().mapToLong(RankState::operations).sum() <= MOST_OPERATIONS;
  }

  /** It stops at the first rank whose history is damaged, trimmed, or not of the state's moment. */
  private static Map<RankState, RankState> replay(List<RankState> ranks, Recording recording)
      throws IOException {
    Map<List<Long>, Recording.Stream> streams = byRank(recording);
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

  /** The recording's streams, by {@link #key}. */
  static Map<List<Long>, Recording.Stream> byRank(Recording recording) {
    Map<List<Long>, Recording.Stream> streams = new HashMap<>();
    recording.streams().forEach(stream -> streams.put(key(stream.info()), stream));
    return streams;
  }

  static List<Long> key(RankInfo info) {
    return List.of(info.process(), (long) info.seat(), (long) info.rank());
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

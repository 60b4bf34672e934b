package io.megatrace.source;

import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A saved state holds only a rank's recent calls. Its history can show a slowdown long past. */
public final class ReplayedTimings {
  /** What can be replayed in a few seconds. A hung job's verdict must not wait for more. */
  private static final long MOST_OPERATIONS = 2_000_000;

  private static final int MOST_RANKS = 512;

  private ReplayedTimings() {}

  /** Whether the states have forgotten calls, and the history is short enough to read. */
  public static boolean worthwhile(List<RankState> states) {
    return states.size() <= MOST_RANKS
        && states.stream().mapToLong(RankState::operations).sum() <= MOST_OPERATIONS
        && states.stream().map(RankState::timing).anyMatch(Timing::abridged);
  }

  /** The states' timings with the whole history in them; their own if any of it is unreadable. */
  public static List<Timing> of(List<RankState> states, Recording recording) {
    Map<List<Long>, Recording.Stream> streams = new HashMap<>();
    recording.streams().forEach(stream -> streams.put(key(stream.info()), stream));
    Timing.Bounds bounds = Timing.Bounds.history(states.size());
    List<Timing> replayed = states.parallelStream().map(state -> replay(state, streams.get(key(state.info())), bounds)).toList();
    return replayed.stream().allMatch(Objects::nonNull) ? replayed : states.stream().map(RankState::timing).toList();
  }

  private static List<Long> key(RankInfo info) {
    return List.of(info.process(), (long) info.seat());
  }

  /** Null unless the history has all the operations that the state has counted. */
  private static Timing replay(RankState saved, Recording.Stream stream, Timing.Bounds bounds) {
    if (stream == null) {
      return null;
    }
    RankState state = new RankState(new Timing(bounds));
    List<String> problems = new ArrayList<>();
    try {
      stream.replay(state, problems::add);
    } catch (IOException unreadable) {
      return null;
    }
    return problems.isEmpty() && state.operations() >= saved.operations() ? state.timing() : null;
  }
}

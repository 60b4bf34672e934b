package io.megatrace.diagnose;

import io.megatrace.event.RankInfo;
import io.megatrace.state.Excerpt;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.util.List;
import java.util.Optional;

/** A run's stored events. They show what happened too long ago for states to tell exactly. */
@FunctionalInterface
public interface History {
  /** For states that come without events. */
  History NONE = (rank, excerpt) -> {};

  /** Gives an excerpt the rank's events in order, until it is complete or they can't be read. */
  void replay(RankInfo rank, Excerpt excerpt);

  /**
   * The ranks' arrival times over the whole run, if it is worth replaying. States keep the newest.
   */
  default Optional<List<Timing>> timings(List<RankState> ranks) {
    return Optional.empty();
  }
}

package io.megatrace.diagnose;

import io.megatrace.event.RankInfo;
import io.megatrace.state.Excerpt;

/** A run's stored events. With them a diagnosis can name a mismatch that states only bracket. */
@FunctionalInterface
public interface History {
  /** For states that come without events. */
  History NONE = (rank, excerpt) -> {};

  /** Gives an excerpt the rank's events in order, until it is complete or they can't be read. */
  void replay(RankInfo rank, Excerpt excerpt);
}

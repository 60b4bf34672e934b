package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.PlainRun;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;

/**
 * Follows the daemon's work, to publish or measure it. Each log directory has a thread of its own,
 * so calls come from several at once. They must not block.
 */
public interface StateListener extends AutoCloseable {
  /**
   * A run's state on this node was saved, or could not be. It comes at least once in each window,
   * and a last time with {@link NodeState#left} set.
   *
   * @param state valid only during the call
   * @param encoded its stored form, which may be kept
   * @param flushDelayNanos the longest that a call waited for the disk since the last state
   * @param ringFill of the run's fullest ring on this node, from 0 to 1
   */
  default void saved(
      NodeState state,
      byte[] encoded,
      JobSettings settings,
      long flushDelayNanos,
      double ringFill) {}

  /** Whether to call {@link #event} and {@link #run}. */
  default boolean wantsEvents() {
    return true;
  }

  /** One event was read. After a disk fault, those since the last flush come again. */
  default void event(RankInfo rank, Event event) {}

  /** Some calls were read. Unless this takes them, each of their events goes to {@link #event}. */
  default void run(RankInfo rank, PlainRun run) {
    run.events(event -> event(rank, event));
  }

  /** The daemon is about to exit. */
  @Override
  default void close() {}
}

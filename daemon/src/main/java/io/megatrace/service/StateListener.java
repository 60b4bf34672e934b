package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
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

  /**
   * Some events were read; they hold only during the call. After a disk fault, those since the last
   * flush come again.
   */
  default void events(RankInfo rank, EventBatch batch) {}

  /** The daemon is about to exit. */
  @Override
  default void close() {}
}

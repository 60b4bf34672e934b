package io.megatrace.state;

import java.util.List;

/**
 * What one node's daemon knows of one run: what it saves in every window, and what it publishes.
 *
 * @param node names the writer within the run; a later state with the same name replaces this one
 * @param heartbeat when this was saved, in Unix nanoseconds on the node's clock
 * @param windowMillis the most time between two heartbeats
 * @param left whether the daemon stopped in order, so that no further heartbeat is due
 */
public record NodeState(
    String run,
    String node,
    String host,
    long heartbeat,
    int windowMillis,
    boolean left,
    List<Rank> ranks) {

  /**
   * One of the node's ranks.
   *
   * @param state has seen its {@code RankInfo} at least
   * @param aliveAt the last moment at which the process was alive and all its events had been
   *     folded; it trails the heartbeat while the daemon is behind, and means nothing once the
   *     state has an end
   * @param lookedAt when the library last reported on the GPU's progress, or 0. It goes on during a
   *     hang, when nodes that were saved at different times share one {@code state}.
   */
  public record Rank(RankState state, long aliveAt, long lookedAt) {
    /** A rank whose state has just been folded. */
    public Rank(RankState state, long aliveAt) {
      this(state, aliveAt, state.launches().lookedAt());
    }

    /** Whether what the library last said of the GPU's standstills still held at this time. */
    public boolean stillLooks(long time) {
      return state.launches().frozen() || time - lookedAt < Launches.LOOK_LASTS;
    }
  }

  /** The same node as part of a run of this name. */
  public NodeState of(String otherRun) {
    return new NodeState(otherRun, node, host, heartbeat, windowMillis, left, ranks);
  }

  /** The same node with other ranks. */
  public NodeState with(List<Rank> others) {
    return new NodeState(run, node, host, heartbeat, windowMillis, left, others);
  }
}

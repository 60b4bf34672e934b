package io.megatrace.watch;

import io.megatrace.state.NodeState;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Where a watcher gets the states of running jobs. One thread uses it. */
public interface StateSource extends AutoCloseable {
  /** A job that sends no state for this long is dropped. */
  Duration FORGET_AFTER = Duration.ofMinutes(5);

  /** Below this many ranks a whole verdict takes a fraction of a second. */
  int LARGE_RANKS = 2048;

  /** One job. It is the same object for as long as it is followed. */
  interface FollowedJob {
    /** Its name, raw. */
    String name();

    /** Changes whenever {@link #states} would. */
    long revision();

    /** The newest heartbeat of any of its nodes, in Unix nanoseconds. */
    long heartbeat();

    /** How many ranks it is cheaply known to have. */
    default int ranks() {
      return 0;
    }

    /** Whether it is followed only because another job may have ranks in it. */
    default boolean bystander() {
      return false;
    }

    /** Whether the last poll brought it up to date. */
    boolean current();

    /**
     * Whether nodes may be missing or stale through no fault of their own, so a verdict must wait.
     */
    boolean held();

    /**
     * Whether it is cheaply known that a rank made progress in the last window, and that none has
     * been idle for this long.
     */
    default boolean busy(Duration idleLimit) {
      return false;
    }

    /** The newest state of each node. It can be costly. */
    List<NodeState> states();

    /** The states of this moment, for another thread to pay for. It may be asked once. */
    default Supplier<List<NodeState>> snapshot() {
      List<NodeState> states = states();
      return () -> states;
    }
  }

  /**
   * Takes in what is new and returns every job that is followed. Failures that may pass become
   * {@link #trouble}.
   *
   * @throws IllegalArgumentException if the source can never be read as it was given
   */
  Collection<? extends FollowedJob> poll();

  /** How long ago the moment is up to which all has been read; zero if it cannot fall behind. */
  default Duration lag() {
    return Duration.ZERO;
  }

  /** Why the source cannot be read at present. */
  Optional<String> trouble();

  /** How many states were damaged or past a limit. */
  long rejected();

  @Override
  void close();
}

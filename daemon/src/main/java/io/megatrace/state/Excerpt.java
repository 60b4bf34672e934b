package io.megatrace.state;

import io.megatrace.event.Event;
import java.util.function.Consumer;

/** Folds a rank's stored events again, to see a stretch of one lane's old calls whole. */
public final class Excerpt implements Consumer<Event> {
  /** The most calls that one excerpt holds. */
  public static final int MAX_CALLS = CallSequence.MAX_DEPTH;

  private final RankState state = new RankState();
  private final CallSequence lane;
  private final long end;

  /** An excerpt of a lane that ends before the index {@code end}, and holds {@code calls}. */
  public Excerpt(long comm, int key, long end, int calls) {
    this.end = end;
    lane =
        new CallSequence(
            key, Integer.highestOneBit(Math.min(Math.max(calls, 2), MAX_CALLS) - 1) << 1);
    state.comms.getOrAdd(comm).lanes.add(key, lane);
  }

  @Override
  public void accept(Event event) {
    if (!complete()) {
      state.fold(event);
    }
  }

  /** Whether further events would change nothing. */
  public boolean complete() {
    return lane.calls() >= end;
  }

  /** The lane as far as it has been folded. */
  public CallSequence lane() {
    return lane;
  }
}

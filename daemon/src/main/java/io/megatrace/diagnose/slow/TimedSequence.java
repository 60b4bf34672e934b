package io.megatrace.diagnose.slow;

import io.megatrace.event.Event;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.List;

/** Lanes whose operations meet: a communicator's collectives, or the messages of one direction. */
public final class TimedSequence {
  /** The ends of a message are ranks of the communicator. */
  record Key(long comm, SequenceTiming.Way way, int from, int to, boolean replay) {
    /** Null if the sequence's partner is not known. */
    static Key of(SequenceTiming.Key lane, Timing.Membership comm) {
      if (lane.way().everyone()) {
        return new Key(lane.comm(), lane.way(), 0, 0, lane.replay());
      }
      if (comm == null || comm.rank() == Event.UNKNOWN || lane.peer() == Event.UNKNOWN) {
        return null;
      }
      return lane.way() == SequenceTiming.Way.SEND
          ? new Key(lane.comm(), SequenceTiming.Way.SEND, comm.rank(), lane.peer(), lane.replay())
          : new Key(lane.comm(), SequenceTiming.Way.SEND, lane.peer(), comm.rank(), lane.replay());
    }
  }

  final int index;
  final Key key;
  public final List<TimedParticipant> timed = new ArrayList<>(2);

  /** Whether its members are of different pipeline stages. */
  boolean spansStages;

  TimedSequence(int index, Key key) {
    this.index = index;
    this.key = key;
  }

  public boolean collective() {
    return key.way().everyone();
  }
}

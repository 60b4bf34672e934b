package io.megatrace.diagnose.job;

import io.megatrace.state.CallSequence;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The sequences that NCCL matches call by call: all members' collectives, or a send and a receive.
 */
public final class MatchedSequence {
  public final JobCommunicator comm;
  public final List<Participant> participants = new ArrayList<>(2);

  /** How many participants it has, with or without a log. */
  private final int size;

  MatchedSequence(JobCommunicator comm, int size) {
    this.comm = comm;
    this.size = size;
  }

  void add(JobCommunicator.Seat seat, int key, boolean comparable) {
    Participant participant = new Participant(this, seat, key, comparable);
    participants.add(participant);
    seat.member().participants.add(participant);
  }

  public boolean collective() {
    return CallSequence.collective(participants.get(0).key);
  }

  /** How many participants have no log. */
  public int unlogged() {
    return Math.max(0, size - participants.size());
  }

  /** The least count of any participant that is certain. */
  public long least(ToLongFunction<Participant> count) {
    long least = Long.MAX_VALUE;
    for (Participant participant : participants) {
      if (participant.certain()) {
        least = Math.min(least, count.applyAsLong(participant));
      }
    }
    return least;
  }
}

package io.megatrace.diagnose.job;

import io.megatrace.state.CallSequence;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * The sequences that NCCL matches call by call: all members' collectives, or a send and a receive.
 */
public final class MatchedSequence {
  final List<Participant> timed = new ArrayList<>(0);
  int index;
  private final long comm;
  private final List<Participant> participants = new ArrayList<>(2);

  /** How many participants it has, with or without a log. */
  private final int size;

  MatchedSequence(long comm, int size) {
    this.comm = comm;
    this.size = size;
  }

  Participant add(JobCommunicator.Seat seat, int key, boolean comparable) {
    Participant participant = new Participant(this, seat, key, comparable);
    participants.add(participant);
    return participant;
  }

  /** Its communicator's id. */
  public long comm() {
    return comm;
  }

  /** Those that have a log, by rank for collectives. */
  public List<Participant> participants() {
    return participants;
  }

  /** The participants whose times are kept, by rank. */
  public List<Participant> timed() {
    return timed;
  }

  /** Its place in {@link Job#timedSequences}, if it has one. */
  public int index() {
    return index;
  }

  /** Whether all members of the communicator take part. */
  public boolean collective() {
    return CallSequence.collective(participants.get(0).key());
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

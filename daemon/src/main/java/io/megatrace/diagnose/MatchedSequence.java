package io.megatrace.diagnose;

import io.megatrace.state.CallSequence;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/** The lanes that NCCL matches call by call: all members' collectives, or a send and a receive. */
final class MatchedSequence {
  final JobCommunicator comm;
  final List<Participant> parties = new ArrayList<>(2);

  /** How many parties it has, with or without a log. */
  private final int size;

  MatchedSequence(JobCommunicator comm, int size) {
    this.comm = comm;
    this.size = size;
  }

  void add(JobCommunicator.Seat seat, int key, boolean comparable) {
    Participant party = new Participant(this, seat, key, comparable);
    parties.add(party);
    seat.member().parties.add(party);
  }

  boolean collective() {
    return CallSequence.collective(parties.get(0).key);
  }

  /** How many parties have no log. */
  int unlogged() {
    return Math.max(0, size - parties.size());
  }

  /** The least count of any party that is certain. */
  long least(ToLongFunction<Participant> count) {
    long least = Long.MAX_VALUE;
    for (Participant party : parties) {
      if (party.certain()) {
        least = Math.min(least, count.applyAsLong(party));
      }
    }
    return least;
  }
}

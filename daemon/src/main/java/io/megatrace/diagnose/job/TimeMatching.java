package io.megatrace.diagnose.job;

import io.megatrace.state.CallSequence;
import io.megatrace.state.timing.SequenceTiming;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Gives the participants the times that their ranks keep. */
final class TimeMatching {
  private record ExchangeKey(long comm, boolean replay) {}

  private TimeMatching() {}

  /** Returns the sequences of which two ranks or more keep times, the largest first. */
  static List<MatchedSequence> match(List<JobRank> members) {
    Map<ExchangeKey, MatchedSequence> exchanges = new HashMap<>();
    List<MatchedSequence> all = new ArrayList<>();
    for (JobRank member : members) {
      for (SequenceTiming timing : member.timing().lanes()) {
        Participant participant = participant(member, timing, exchanges);
        participant.timing = timing;
        member.timed.add(participant);
        if (participant.sequence().timed.isEmpty()) {
          all.add(participant.sequence());
        }
        participant.sequence().timed.add(participant);
      }
    }
    all.removeIf(sequence -> sequence.timed.size() < 2);
    all.sort(Comparator.comparingInt(sequence -> -sequence.timed.size()));
    for (int index = 0; index < all.size(); index++) {
      all.get(index).index = index;
    }
    return all;
  }

  private static Participant participant(
      JobRank member, SequenceTiming timing, Map<ExchangeKey, MatchedSequence> exchanges) {
    SequenceTiming.Key key = timing.key();
    JobCommunicator.Seat stateless = new JobCommunicator.Seat(member, null);
    if (member.callsWithheld()) {
      // Its numbers are no longer those of its partners.
      return new MatchedSequence(key.comm(), 0).add(stateless, CallSequence.COLLECTIVES, false);
    }
    if (key.way() == SequenceTiming.Way.EXCHANGE) {
      // A hang shows in the exchange's sends and receives. For timing, the whole is one call.
      return exchanges
          .computeIfAbsent(
              new ExchangeKey(key.comm(), key.replay()), same -> new MatchedSequence(key.comm(), 0))
          .add(stateless, CallSequence.COLLECTIVES, false);
    }
    int wanted = CallSequence.key(key);
    for (Participant participant : member.participants) {
      if (participant.key() == wanted && participant.sequence().comm() == key.comm()) {
        return participant;
      }
    }
    return new MatchedSequence(key.comm(), 0).add(stateless, wanted, false);
  }
}

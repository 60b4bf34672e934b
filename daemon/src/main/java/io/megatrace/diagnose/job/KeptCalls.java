package io.megatrace.diagnose.job;

import io.megatrace.state.timing.Points;
import io.megatrace.state.timing.Spell;
import io.megatrace.state.timing.Timing;
import java.util.Arrays;
import java.util.List;

/** The calls that a rank's state keeps, in order of time. A point counts them from 0. */
public final class KeptCalls {
  private final JobRank member;
  private final List<Participant> timed;
  private final Timing.Calls calls;
  private final Points points;
  private final int[][] byLane;

  KeptCalls(JobRank member, Timing.Calls calls) {
    Cancellation.check();
    this.member = member;
    this.calls = calls;
    timed = member.timed();
    points = calls.points();
    int[] counts = new int[timed.size()];
    for (int point = 0; point < points.size(); point++) {
      counts[points.lane(point)]++;
    }
    byLane = new int[counts.length][];
    Arrays.setAll(byLane, lane -> new int[counts[lane]]);
    for (int point = points.size() - 1; point >= 0; point--) {
      byLane[points.lane(point)][--counts[points.lane(point)]] = point;
    }
  }

  int[] pointsOf(Participant participant) {
    return byLane[timed.indexOf(participant)];
  }

  /** The calls, on the rank's own clock. */
  public Points points() {
    return points;
  }

  /** When a call was made, on the shared clock. */
  public long time(int point) {
    return member.aligned(points.time(point));
  }

  /** Which of the rank's sequences a call is on. */
  public Participant participant(int point) {
    return timed.get(points.lane(point));
  }

  /** Whether older calls were forgotten. */
  public boolean truncated() {
    return calls.completeFrom() != 0;
  }

  /** From when on every burst of its own calls is known. */
  public long keptFrom() {
    return truncated() ? member.aligned(calls.completeFrom()) : Long.MIN_VALUE;
  }

  /** From when on it can be judged call by call. */
  public long judgedFrom() {
    return Math.max(member.completeFrom(), member.startUpEnd());
  }

  /** Whether it lost records between these times. */
  public boolean lostRecords(long from, long to) {
    return member.timing().holes().stream()
        .anyMatch(hole -> hole.from() - member.offset() < to && hole.to() - member.offset() > from);
  }

  /** Whether the other is on all of its sequences, and so waits for whomever it waits for. */
  public boolean sharesSequencesWith(JobRank other) {
    return timed.stream()
        .allMatch(
            participant ->
                other.timed.stream()
                    .anyMatch(
                        its ->
                            its.sequence() == participant.sequence()
                                || its.times().unpaired() && participant.times().unpaired()));
  }

  /**
   * When the other had first matched a call that this one made at {@code from} or later; {@code
   * Long.MAX_VALUE} if it never did.
   */
  public long nextMeeting(JobRank other, long from) {
    long met = Long.MAX_VALUE;
    for (Participant participant : timed) {
      int place =
          Numbers.first(participant.times().size(), each -> participant.times().time(each) >= from);
      if (place == participant.times().size()) {
        continue;
      }
      for (Participant its : other.timed) {
        int match =
            its.sequence() == participant.sequence()
                ? its.times().placeFrom(participant.times().number(place))
                : its.times().size();
        if (match < its.times().size()) {
          met = Math.min(met, Math.max(participant.times().time(place), its.times().time(match)));
        }
      }
    }
    return met;
  }

  /** Older gaps of up to this many nanoseconds may be missing. */
  public long forgottenGap() {
    return truncated() ? calls.forgottenGap() : 0;
  }

  /** The longest gaps between its calls, on its host's own clock. */
  public List<Spell> longGaps() {
    return calls.longGaps();
  }

  /** The first point at this time or later; the number of points if there is none. */
  public int pointFrom(long time) {
    return Numbers.first(points.size(), point -> time(point) >= time);
  }

  /** The sequence with the most operations, or null. */
  public Participant busiest() {
    Participant busiest = null;
    for (Participant participant : timed) {
      if (participant.times().size() > 0
          && (busiest == null || participant.timing.operations() > busiest.timing.operations())) {
        busiest = participant;
      }
    }
    return busiest;
  }

  /** Whether the call before this point was a send or a receive whose peer is not named. */
  public boolean waitsUnseenBefore(int point) {
    return point > 0 && participant(point - 1).times().unpaired();
  }

  /** Whether it sends to or receives from ranks that the recording does not name. */
  public boolean waitsUnseen() {
    return timed.stream()
        .anyMatch(
            participant ->
                participant.times().exchangesRegularly() && participant.times().unpaired());
  }
}

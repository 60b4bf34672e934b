package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.event.RankInfo;
import io.megatrace.state.timing.Points;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Spell;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.List;

/** One rank while it is being judged. Its times are on the job's common clock. */
public final class TimedRank {
  public final int index;
  public final Timing timing;
  public final Points points;
  public final List<TimedParticipant> timed = new ArrayList<>();
  private final Timing.Calls calls;

  /** How far its host's clock is ahead of the common one. */
  public long offset;

  /** Nothing up to this time is held against it. */
  long startUpEnd;

  /** From when on every burst of every rank is known, so that waits can be followed. */
  public long completeFrom;

  /** Whether some other rank does the same work, and meets it in a collective. */
  public boolean twinned;

  TimedRank(int index, Timing timing, Timing.Calls calls) {
    Cancellation.check();
    this.index = index;
    this.timing = timing;
    this.calls = calls;
    points = calls.points();
    List<SequenceTiming> lanes = timing.lanes();
    int[] counts = new int[lanes.size()];
    for (int point = 0; point < points.size(); point++) {
      counts[points.lane(point)]++;
    }
    for (int lane = 0; lane < counts.length; lane++) {
      timed.add(new TimedParticipant(this, lanes.get(lane), new int[counts[lane]]));
    }
    for (int point = points.size() - 1; point >= 0; point--) {
      timed.get(points.lane(point)).points[--counts[points.lane(point)]] = point;
    }
  }

  public RankInfo info() {
    return timing.info();
  }

  public int rank() {
    return info().rank();
  }

  public long time(int point) {
    return points.time(point) - offset;
  }

  TimedParticipant participant(int point) {
    return timed.get(points.lane(point));
  }

  /** Whether older calls were forgotten. */
  public boolean truncated() {
    return calls.completeFrom() != 0;
  }

  /** From when on every burst of its own calls is known. */
  long keptFrom() {
    return truncated() ? calls.completeFrom() - offset : Long.MIN_VALUE;
  }

  /** From when on it can be judged call by call. */
  long judgedFrom() {
    return Math.max(completeFrom, startUpEnd);
  }

  /** Whether it lost records between these times. */
  boolean lostRecords(long from, long to) {
    return timing.holes().stream()
        .anyMatch(hole -> hole.from() - offset < to && hole.to() - offset > from);
  }

  /** Whether the other is on all of its sequences, and so waits for whomever it waits for. */
  boolean sharesSequencesWith(TimedRank other) {
    return timed.stream()
        .allMatch(
            participant ->
                other.timed.stream().anyMatch(its -> its.sequence == participant.sequence));
  }

  /**
   * When the other had first matched a call that this one made at {@code from} or later; {@code
   * Long.MAX_VALUE} if it never did.
   */
  long nextMeeting(TimedRank other, long from) {
    long met = Long.MAX_VALUE;
    for (TimedParticipant participant : timed) {
      int place = Numbers.first(participant.size(), each -> participant.time(each) >= from);
      if (participant.sequence == null || place == participant.size()) {
        continue;
      }
      for (TimedParticipant its : other.timed) {
        int match =
            its.sequence == participant.sequence
                ? its.placeFrom(participant.number(place))
                : its.size();
        if (match < its.size()) {
          met = Math.min(met, Math.max(participant.time(place), its.time(match)));
        }
      }
    }
    return met;
  }

  long forgottenGap() {
    return truncated() ? calls.forgottenGap() : 0;
  }

  /** On its host's own clock. */
  List<Spell> longGaps() {
    return calls.longGaps();
  }

  /** The first point at this time or later; the number of points if there is none. */
  int pointFrom(long time) {
    return Numbers.first(points.size(), point -> time(point) >= time);
  }

  /** The sequence with the most operations, or null. */
  TimedParticipant busiest() {
    TimedParticipant busiest = null;
    for (TimedParticipant participant : timed) {
      if (participant.size() > 0
          && (busiest == null || participant.timing.operations() > busiest.timing.operations())) {
        busiest = participant;
      }
    }
    return busiest;
  }

  /** Whether its GPU also waits in kernels that are not timed, which then pass for its own work. */
  boolean kernelsUnseen() {
    return timed.stream().anyMatch(participant -> participant.timing.sendsToItself());
  }

  /** Whether the call before this point was a send or a receive whose peer is not named. */
  boolean waitsUnseenBefore(int point) {
    return point > 0 && participant(point - 1).sequence == null;
  }

  /** Whether it sends to or receives from ranks that the recording does not name. */
  boolean waitsUnseen() {
    return timed.stream()
        .anyMatch(participant -> participant.exchangesRegularly() && participant.sequence == null);
  }
}

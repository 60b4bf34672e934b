package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import io.megatrace.diagnose.job.CallTimes;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Finds the late calls that are a rank's own doing.
 *
 * <p>Ranks that do the same work take the same time over it, apart from waiting. So a late rank is
 * blamed only for the time by which it outworked a punctual one since their previous meeting. That
 * clears a rank that was itself kept waiting, and counts a delay once although a host that runs
 * ahead is then late for a whole burst of calls.
 */
public final class HostDelays {
  /** Less than this is within what clocks, schedulers and a shared GPU do to a healthy rank. */
  public static final long LEAST = 10 * MILLI;

  private static final int LOOK_BACK = 64;

  private record Late(Delay delay, long sequence, Participant punctual) {}

  private final List<Late> late = new ArrayList<>();

  /** Tells {@code onTime} of each meeting that no one was late for. */
  HostDelays(List<List<Participant>> cohorts, Consumer<Delay> onTime) {
    for (List<Participant> cohort : cohorts) {
      Arrivals arrivals = new Arrivals(cohort);
      for (long sequence : arrivals.sequences()) {
        if (!arrivals.advance(sequence)) {
          continue;
        }
        if (arrivals.lateCount() == 0) {
          onTime.accept(arrivals.last());
        }
        for (int which = 0; which < arrivals.lateCount(); which++) {
          late.add(new Late(arrivals.late(which), sequence, arrivals.lastOnTime()));
        }
      }
    }
  }

  /** Every late arrival, whoever caused it. */
  List<Delay> arrivals() {
    return late.stream().map(Late::delay).toList();
  }

  /** Each member's own delays, in order, from the one sequence where they add up to most. */
  Map<JobRank, List<Delay>> own(Supplier<Waits> waits) {
    Map<Participant, List<Delay>> byParticipant = new LinkedHashMap<>();
    Map<Participant, Long> lastLate = new HashMap<>();
    for (Late each : late) {
      Cancellation.check();
      Participant participant = each.delay().participant();
      long blame = blame(each, lastLate.getOrDefault(participant, -1L), waits.get());
      lastLate.put(participant, each.sequence());
      if (blame >= LEAST) {
        byParticipant
            .computeIfAbsent(participant, unused -> new ArrayList<>())
            .add(new Delay(participant, each.delay().time(), blame));
      }
    }
    Map<JobRank, List<Delay>> own = new LinkedHashMap<>();
    byParticipant.forEach(
        (participant, delays) ->
            own.merge(
                participant.member(),
                delays,
                (one, other) -> total(one) >= total(other) ? one : other));
    return own;
  }

  public static long total(List<Delay> delays) {
    return delays.stream().mapToLong(Delay::nanos).sum();
  }

  private static long blame(Late late, long lastLate, Waits waits) {
    Delay delay = late.delay();
    Participant participant = delay.participant();
    Participant punctual = late.punctual();
    long previous = previousMeeting(late, lastLate);
    long from = participant.times().earliest(participant.times().placeFrom(previous), previous);
    int place = punctual.times().placeFrom(previous);
    if (previous < 0
        || from == CallTimes.NONE
        || punctual.times().earliest(place, previous) == CallTimes.NONE) {
      return 0;
    }
    long punctualFrom = punctual.times().time(place);
    if (from <= participant.member().completeFrom()
        || punctualFrom <= punctual.member().completeFrom()) {
      return 0;
    }
    if (participant.member().calls().lostRecords(from, delay.time())
        || waits.unknown(from, delay.time())
            && !participant.member().calls().sharesSequencesWith(punctual.member())) {
      return 0;
    }
    long work = delay.time() - from - waits.atMost(participant.member(), from, delay.time());
    long usualWork =
        delay.from() - punctualFrom - waits.evident(punctual.member(), punctualFrom, delay.from());
    return Math.min(delay.nanos(), work - usualWork);
  }

  /** The latest earlier collective at which both ranks' times are known, or -1. */
  private static long previousMeeting(Late late, long lastLate) {
    Participant participant = late.delay().participant();
    int from = participant.times().placeFrom(late.sequence()) - 1;
    for (int place = from;
        place >= 0 && place > from - LOOK_BACK && participant.times().number(place) > lastLate;
        place--) {
      if (late.punctual().times().exact(participant.times().number(place)) != CallTimes.NONE) {
        return participant.times().number(place);
      }
    }
    return lastLate;
  }
}

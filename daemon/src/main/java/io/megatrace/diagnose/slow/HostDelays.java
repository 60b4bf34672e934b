package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.CallTimes;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Measures delays by the times of calls, against the ranks that do the same work.
 *
 * <p>Ranks that do the same work take the same time over it, apart from waiting. So a late rank is
 * blamed only for the time by which it outworked a punctual one since their previous meeting. That
 * clears a rank that was itself kept waiting, and counts a delay once although a host that runs
 * ahead is then late for a whole burst of calls.
 */
public final class HostDelays {
  /** How many kept calls back the search for the previous meeting goes. */
  private static final int LOOK_BACK = 64;

  private record Late(Delay delay, long sequence, Participant punctual) {}

  private HostDelays() {}

  /** Each participant's delays, in order. {@code onTime} hears of the meetings that had none. */
  static Map<Participant, List<Delay>> of(
      List<Participant> cohort, Waits waits, Consumer<Delay> onTime) {
    Map<Participant, List<Delay>> delays = new LinkedHashMap<>();
    Map<Participant, Long> lastLate = new HashMap<>();
    Set<JobRank> members = cohort.stream().map(Participant::member).collect(Collectors.toSet());
    Arrivals arrivals = new Arrivals(cohort);
    for (long sequence : arrivals.sequences()) {
      if (!arrivals.advance(sequence)) {
        continue;
      }
      if (arrivals.lateCount() == 0) {
        onTime.accept(arrivals.last());
      }
      for (int which = 0; which < arrivals.lateCount(); which++) {
        Late late = new Late(arrivals.late(which), sequence, arrivals.lastOnTime());
        Participant participant = late.delay().participant();
        long blame =
            canAccuse(participant, members)
                ? blame(late, lastLate.getOrDefault(participant, -1L), waits)
                : 0;
        lastLate.put(participant, sequence);
        if (blame >= Criteria.NOISE) {
          delays
              .computeIfAbsent(participant, unused -> new ArrayList<>())
              .add(new Delay(participant, late.delay().time(), blame, Delay.Place.UNKNOWN));
        }
      }
    }
    return delays;
  }

  /**
   * A guessed communicator may join ranks that never meet. So it accuses a rank only if it includes
   * the rank's closest partners, those of its busiest collectives, and it came after them too.
   */
  private static boolean canAccuse(Participant participant, Set<JobRank> cohort) {
    if (!participant.timing().guessed()) {
      return true;
    }
    List<Participant> closest =
        participant.member().timed().stream()
            .filter(side -> side.sequence().collective())
            .max(Comparator.comparingLong(side -> side.timing().operations()))
            .orElseThrow()
            .sequence()
            .timed();
    return closest.size() > 1 && closest.stream().allMatch(side -> cohort.contains(side.member()));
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

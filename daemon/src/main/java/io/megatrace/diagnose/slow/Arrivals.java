package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.CallTimes;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Participant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Who came late to a collective. One object goes through a cohort's collectives in turn. */
final class Arrivals {
  /** A late rank leaves a gap in every member's calls, so a few members show where to look. */
  private static final int SCOUTS = 6;

  private static final int INDEX_BITS = 22;

  private final List<Participant> cohort;
  private final boolean guessed;
  private final int[] places;
  private final long[] earliest;
  private final long[] order;
  private int present;
  private int onTime;
  private int lastOnTime;
  private int last;

  Arrivals(List<Participant> cohort) {
    this.cohort = cohort;
    guessed = cohort.get(0).timing().guessed();
    places = new int[cohort.size()];
    earliest = new long[cohort.size()];
    order = new long[cohort.size()];
  }

  /** The sequence numbers worth looking at, ascending. */
  long[] sequences() {
    int scouts = Math.min(SCOUTS, cohort.size());
    return IntStream.range(0, scouts)
        .mapToObj(scout -> cohort.get((int) ((long) scout * cohort.size() / scouts)))
        .flatMapToLong(
            participant ->
                IntStream.range(0, participant.times().size())
                    .mapToLong(participant.times()::number))
        .sorted()
        .distinct()
        .toArray();
  }

  /** Moves on to a later collective, and says whether enough is known of it. */
  boolean advance(long next) {
    Cancellation.check();
    present = 0;
    long first = Long.MAX_VALUE;
    for (int i = 0; i < places.length; i++) {
      Participant participant = cohort.get(i);
      while (places[i] < participant.times().size()
          && participant.times().number(places[i]) < next) {
        places[i]++;
      }
      earliest[i] = participant.times().earliest(places[i], next);
      if (earliest[i] != CallTimes.NONE
          && earliest[i] > participant.member().calls().judgedFrom()) {
        last = present == 0 || earliest[i] > earliest[last] ? i : last;
        first = Math.min(first, earliest[i]);
        order[present++] = i;
      }
    }
    onTime = present;
    if (present < 2 || 2 * present <= places.length) {
      return false;
    }
    if (earliest[last] - first >= Criteria.NOISE) {
      split(first);
    }
    return true;
  }

  /**
   * The late are those behind the first clear gap after the majority. A guessed communicator may be
   * several real ones, so there only the last can be late.
   */
  private void split(long first) {
    for (int i = 0; i < present; i++) {
      long micros = Math.min(earliest[(int) order[i]] - first >>> 10, 1L << 40);
      order[i] |= micros << INDEX_BITS;
    }
    Arrays.sort(order, 0, present);
    lastOnTime = at(0);
    for (onTime = 1; onTime < present; onTime++) {
      if ((guessed ? onTime + 1 : 2 * onTime) >= present
          && earliest[at(onTime)] - onTimeUntil() >= Criteria.NOISE) {
        return;
      }
      lastOnTime = latest(at(onTime)) > onTimeUntil() ? at(onTime) : lastOnTime;
    }
  }

  private int at(int position) {
    return (int) (order[position] & (1 << INDEX_BITS) - 1);
  }

  private long latest(int member) {
    return cohort.get(member).times().time(places[member]);
  }

  int lateCount() {
    return present - onTime;
  }

  /** One of the late, and by how much it was at least. */
  Delay late(int which) {
    int member = at(onTime + which);
    return new Delay(
        cohort.get(member),
        earliest[member],
        earliest[member] - onTimeUntil(),
        Delay.Place.UNKNOWN);
  }

  /** The last to arrive, with no delay. */
  Delay last() {
    return new Delay(cohort.get(last), earliest[last], 0, Delay.Place.UNKNOWN);
  }

  /** The last of those on time. */
  Participant lastOnTime() {
    return cohort.get(lastOnTime);
  }

  private long onTimeUntil() {
    return latest(lastOnTime);
  }
}

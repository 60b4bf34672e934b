package io.megatrace.diagnose.job;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Ties clocks together by the times of calls, for want of anything better. An offset shifts every
 * call alike, while a straggler is on time for some: before it slows down, or just after the ranks
 * have waited for each other. So a rank's earliest arrivals show its clock.
 */
public final class CallClocks {
  /** Ranks that leave one wait make their next call within this time. */
  static final long TOGETHER = 2 * MILLI;

  /** A blocking creation returns, and the first call follows, within this time on all members. */
  private static final long OPENING = 6 * MILLI;

  /** Healthy ranks arrive closer together than this. */
  private static final long NOTICEABLE = 10 * MILLI;

  private static final int MOST_CALLS = 256;
  private static final int FEWEST_CALLS = 3;
  private static final double ON_TIME_SHARE = 0.04;

  private CallClocks() {}

  /**
   * Ties the members that mostly arrive together. That comes before any guess: on a communicator of
   * all ranks, a pipeline's stages are as far apart at every call, which looks like an offset.
   */
  static void tieThoseInStep(MatchedSequence matched, Groups clocks) {
    if (!matched.collective()) {
      return;
    }
    Participant anchor = matched.timed.get(0);
    int[] places = places(anchor);
    for (Participant participant : matched.timed) {
      if (!clocks.together(participant.member().index, anchor.member().index)) {
        long[] known = known(differences(participant, anchor, places));
        long close = Arrays.stream(known).filter(apart -> Math.abs(apart) < NOTICEABLE).count();
        if (known.length >= FEWEST_CALLS && 2 * close > known.length && agree(known)) {
          clocks.join(participant.member().index, anchor.member().index, 0);
        }
      }
    }
  }

  /** Ties the sequence's members that are not tied yet, and says whether it had to guess. */
  static boolean tie(MatchedSequence matched, Groups clocks) {
    List<Participant> participants = matched.timed;
    Participant anchor = participants.get(0);
    if (!matched.collective()
        || participants.stream()
            .allMatch(
                participant ->
                    clocks.together(participant.member().index, anchor.member().index))) {
      return false;
    }
    int[] places = places(anchor);
    long[][] differences =
        participants.stream()
            .map(participant -> differences(participant, anchor, places))
            .toArray(long[][]::new);
    long[] usual = usualArrivals(differences, places.length);
    boolean opening =
        anchor.times().size() > 0
            && anchor.times().number(0) <= 1
            && openTogether(differences, usual);
    BitSet steady = steadyCalls(differences, usual);
    long anchorEarliest = earliest(differences[0], usual, steady, participants.size(), opening);
    boolean guessed = false;
    for (int i = 1; i < participants.size(); i++) {
      long[] known = known(differences[i]);
      int member = participants.get(i).member().index;
      if (known.length >= FEWEST_CALLS && !clocks.together(member, anchor.member().index)) {
        long offset =
            agree(known)
                ? 0
                : earliest(differences[i], usual, steady, participants.size(), opening)
                    - anchorEarliest;
        clocks.join(member, anchor.member().index, offset);
        guessed |= Math.abs(offset) >= NOTICEABLE;
      }
    }
    return guessed;
  }

  /** How much later than {@code other} the member made the calls of their largest sequence. */
  static long[] differences(JobRank member, JobRank other) {
    long[] best = {};
    for (Participant participant : member.timed) {
      for (Participant anchor : other.timed) {
        if (participant.sequence() == anchor.sequence()
            && participant.sequence().collective()
            && participant.times().size() > best.length) {
          long[] found = known(differences(participant, anchor, places(anchor)));
          best = found.length > best.length ? found : best;
        }
      }
    }
    return best;
  }

  /** All places, or the first ones and an even choice of the rest. */
  private static int[] places(Participant participant) {
    int[] places = new int[Math.min(participant.times().size(), MOST_CALLS)];
    Arrays.setAll(
        places,
        i ->
            i < MOST_CALLS / 8 ? i : (int) ((long) i * participant.times().size() / places.length));
    return places;
  }

  private static long[] differences(Participant participant, Participant anchor, int[] places) {
    long[] differences = new long[places.length];
    for (int i = 0; i < places.length; i++) {
      long time = participant.times().exact(anchor.times().number(places[i]));
      differences[i] =
          time == CallTimes.NONE ? CallTimes.NONE : time - anchor.times().time(places[i]);
    }
    return differences;
  }

  private static long[] known(long[] differences) {
    return Arrays.stream(differences).filter(difference -> difference != CallTimes.NONE).toArray();
  }

  /** Clocks that are in step show it: chance would not bring calls this close so often. */
  private static boolean agree(long[] known) {
    long together =
        Arrays.stream(known).filter(difference -> Math.abs(difference) < TOGETHER).count();
    return together >= Math.max(2, ON_TIME_SHARE * known.length) || Math.abs(known[0]) < OPENING;
  }

  /** Whether most members made the first call as usual, so that it followed a blocking creation. */
  private static boolean openTogether(long[][] differences, long[] usual) {
    int asUsual = 0;
    for (long[] own : differences) {
      long[] relative = relative(own, usual);
      boolean first = own[0] != CallTimes.NONE;
      asUsual +=
          first && Math.abs(own[0] - usual[0] - Numbers.median(relative, relative.length)) < OPENING
              ? 1
              : 0;
    }
    return asUsual >= Math.max(FEWEST_CALLS, differences.length * 3 / 4);
  }

  private static long[] relative(long[] differences, long[] usual) {
    return IntStream.range(0, usual.length)
        .filter(call -> differences[call] != CallTimes.NONE)
        .mapToLong(call -> differences[call] - usual[call])
        .toArray();
  }

  /** When the median member made each call, once every member's usual difference is taken away. */
  private static long[] usualArrivals(long[][] differences, int calls) {
    long[] centres =
        Arrays.stream(differences)
            .map(CallClocks::known)
            .mapToLong(known -> Numbers.median(known, known.length))
            .toArray();
    long[] usual = new long[calls];
    long[] centred = new long[differences.length];
    for (int call = 0; call < calls; call++) {
      int count = 0;
      for (int i = 0; i < differences.length; i++) {
        if (differences[i][call] != CallTimes.NONE) {
          centred[count++] = differences[i][call] - centres[i];
        }
      }
      usual[call] = Numbers.median(centred, count);
    }
    return usual;
  }

  /**
   * The calls that most members made as usual. In the others, as in start-up, anyone can be early.
   */
  private static BitSet steadyCalls(long[][] differences, long[] usual) {
    int[] asUsual = new int[usual.length];
    for (long[] own : differences) {
      long[] relative = relative(own, usual);
      long usually = Numbers.median(relative, relative.length);
      for (int call = 0; call < usual.length; call++) {
        asUsual[call] +=
            own[call] != CallTimes.NONE && Math.abs(own[call] - usual[call] - usually) < NOTICEABLE
                ? 1
                : 0;
      }
    }
    BitSet steady = new BitSet();
    IntStream.range(0, usual.length)
        .filter(call -> 2 * asUsual[call] >= differences.length)
        .forEach(steady::set);
    return steady;
  }

  /** Two members have no majority to be early or late against, so their first calls decide. */
  private static long earliest(
      long[] differences, long[] usual, BitSet steady, int members, boolean opening) {
    if (members == 2) {
      long[] known = known(differences);
      return Numbers.median(known, Math.min(known.length, 2 * FEWEST_CALLS - 1));
    }
    long[] relative = relative(differences, usual);
    long usually = Numbers.median(relative, relative.length);
    if (opening
        && differences[0] != CallTimes.NONE
        && usually - (differences[0] - usual[0]) >= 2 * NOTICEABLE) {
      return differences[0] - usual[0];
    }
    long[] inSteady =
        steady.stream()
            .filter(call -> differences[call] != CallTimes.NONE)
            .mapToLong(call -> differences[call] - usual[call])
            .toArray();
    long early = Numbers.quantile(inSteady, inSteady.length, ON_TIME_SHARE);
    // A few early calls are chance. An on-time level has calls that are close to each other.
    long level = Arrays.stream(inSteady).filter(each -> Math.abs(each - early) < TOGETHER).count();
    return usually - early >= NOTICEABLE && level >= FEWEST_CALLS ? early : usually;
  }
}

package io.megatrace.textlog;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** The calls that two segments keep under the same numbers, compared. */
final class Overlap {
  /** Calls of one communicator may wander against each other by this share of the time compared. */
  private static final double MOST_DRIFT = 0.08;

  private static final long MOST_CLOCK_OFFSET = 60_000_000_000L;
  private static final long SHORT_OVERLAP_OFFSET = 1_000_000_000L;
  private static final int SHORT_OVERLAP = 4;

  /** How many calls both have. */
  final int size;

  /** The median by which the second's calls follow the first's, in nanoseconds. */
  final long lag;

  /** The median distance from that lag, which no clock offset changes. */
  final long jitter;

  private final long span;
  private final boolean samePast;
  private final long[] expected;
  private int disagreements;
  private int agreedAtFirst;

  /** Compares them, with {@code shift} added to the second's numbers. */
  Overlap(Segment first, Segment second, long shift) {
    long[] lags = new long[Math.min(first.size(), second.size())];
    expected = new long[lags.length];
    int common = 0;
    int start = 0;
    int last = 0;
    boolean past = true;
    for (int i = 0, j = 0; i < first.size() && j < second.size(); ) {
      long ahead = first.number(i) - second.number(j) - shift;
      if (ahead == 0) {
        if (common == 0) {
          start = i;
          past = samePast(first, i, second, j);
        }
        last = i;
        disagreements += first.shape(i) == second.shape(j) ? 0 : 1;
        agreedAtFirst += disagreements == 0 ? 1 : 0;
        expected[common] = first.shape(i);
        lags[common++] = second.time(j) - first.time(i);
      }
      i += ahead <= 0 ? 1 : 0;
      j += ahead >= 0 ? 1 : 0;
    }
    size = common;
    samePast = past;
    span = first.time(last) - first.time(start);
    lag = median(lags, size);
    Arrays.setAll(lags, i -> Math.abs(lags[i] - lag));
    jitter = median(lags, size);
  }

  /** Whether the calls were made at the same pace and at about the same time. */
  boolean inStep() {
    long mostLag = size < SHORT_OVERLAP ? SHORT_OVERLAP_OFFSET : MOST_CLOCK_OFFSET;
    return size >= 2 && Math.abs(lag) <= mostLag && jitter <= MOST_DRIFT * span;
  }

  boolean agrees() {
    return disagreements == 0 && samePast;
  }

  /**
   * Whether the second left a routine that both had followed. Different communicators also share a
   * start and then differ, but at a call that is new, and from then on again and again.
   */
  boolean strays() {
    if (disagreements == 0) {
      return false;
    }
    Map<Long, Integer> routine = new HashMap<>();
    for (int i = 0; i < agreedAtFirst; i++) {
      routine.merge(expected[i], 1, Integer::sum);
    }
    boolean once = disagreements == 1 && size >= 2 * SHORT_OVERLAP;
    boolean late = agreedAtFirst >= size / 2 && agreedAtFirst >= SHORT_OVERLAP;
    return samePast && (once || late) && routine.getOrDefault(expected[agreedAtFirst], 0) >= 2;
  }

  /** Smaller for the likelier partner. */
  long distance() {
    return Math.abs(lag) + jitter;
  }

  private static boolean samePast(Segment first, int i, Segment second, int j) {
    return !first.complete()
        || !second.complete()
        || first.digestBefore(i) == second.digestBefore(j);
  }

  private static long median(long[] values, int size) {
    Arrays.sort(values, 0, size);
    return size == 0 ? 0 : values[(size - 1) / 2];
  }
}

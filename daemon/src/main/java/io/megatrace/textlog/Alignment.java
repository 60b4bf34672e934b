package io.megatrace.textlog;

import java.util.OptionalLong;

/** Finds how two segments line up when a hole has left one without usable numbers. */
final class Alignment {
  private static final int LEAST_OVERLAP = 4;
  private static final long MOST_LAG = 10_000_000_000L;

  /** A clock offset looks like a lag, so the lag counts for less than the rhythm. */
  private static final double LAG_WEIGHT = 0.1;

  private static final double NOISE_NANOS = 1_000;

  private Alignment() {}

  /** What to add to the second's numbers, if one answer is clearly the best. */
  static OptionalLong shift(Segment first, Segment second) {
    if (first.anchored && second.anchored) {
      return OptionalLong.of(0);
    }
    int least = Math.max(LEAST_OVERLAP, Math.min(first.size(), second.size()) / 2);
    double best = Double.POSITIVE_INFINITY;
    double next = Double.POSITIVE_INFINITY;
    int bestSlide = 0;
    for (int slide = least - second.size(); slide <= first.size() - least; slide++) {
      double misfit = misfit(first, second, slide);
      next = Math.min(next, Math.max(best, misfit));
      if (misfit < best) {
        best = misfit;
        bestSlide = slide;
      }
    }
    // An answer that leaves one of them behind could accuse it, so it must win by more.
    double margin = bestSlide + second.size() == first.size() ? 1.5 : 4;
    if (best * margin >= next) {
      return OptionalLong.empty();
    }
    int last = Math.min(first.size(), second.size() + bestSlide) - 1;
    return OptionalLong.of(first.number(last) - second.number(last - bestSlide));
  }

  /** How badly the times fit if the second's oldest call is the first's {@code slide}th. */
  private static double misfit(Segment first, Segment second, int slide) {
    int from = Math.max(0, slide);
    int to = Math.min(first.size(), second.size() + slide);
    if (to - from < LEAST_OVERLAP
        || Math.abs(second.time(from - slide) - first.time(from)) > MOST_LAG) {
      return Double.POSITIVE_INFINITY;
    }
    int disagreementsLeft = to - from >= 32 ? 1 : 0;
    double lag = 0;
    for (int i = from; i < to; i++) {
      if (first.shape(i) != second.shape(i - slide) && disagreementsLeft-- == 0) {
        return Double.POSITIVE_INFINITY;
      }
      lag += (double) (second.time(i - slide) - first.time(i)) / (to - from);
    }
    double spread = 0;
    for (int i = from; i < to; i++) {
      spread += Math.abs(second.time(i - slide) - first.time(i) - lag) / (to - from);
    }
    return spread + LAG_WEIGHT * Math.abs(lag) + NOISE_NANOS;
  }
}

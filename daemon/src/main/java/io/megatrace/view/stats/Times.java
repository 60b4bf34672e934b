package io.megatrace.view.stats;

import java.util.stream.IntStream;
import org.HdrHistogram.PackedHistogram;

/** A distribution of durations in nanoseconds. Percentiles are right to 1%, the rest exactly. */
final class Times {
  private static final int DIGITS = 2;

  /** About two years. A longer time comes from a broken clock. */
  private static final long LONGEST = 1L << 56;

  /** Made for the second value: many sizes occur only once. */
  private PackedHistogram histogram;

  private long count;
  private long min = Long.MAX_VALUE;
  private long max;
  private double sum;

  void add(long duration) {
    long nanos = Math.min(duration, LONGEST);
    if (count == 1) {
      histogram = new PackedHistogram(DIGITS);
      histogram.recordValue(max);
    }
    if (histogram != null) {
      histogram.recordValue(nanos);
    }
    count++;
    sum += nanos;
    min = Math.min(min, nanos);
    max = Math.max(max, nanos);
  }

  /** How many durations there are. The other figures mean nothing if none. */
  long count() {
    return count;
  }

  /** The duration that this percentage of them does not exceed. */
  long percentile(double percent) {
    if (histogram == null) {
      return max;
    }
    long highest = histogram.getValueAtPercentile(percent);
    return highest >= max ? max : Math.max(min, histogram.medianEquivalentValue(highest));
  }

  /** The mean without the extremes, such as a first call that waits for a connection. */
  double usualMean() {
    return IntStream.range(0, 10)
        .mapToLong(tenth -> percentile(10 * tenth + 5))
        .average()
        .orElseThrow();
  }

  /** The longest. */
  long max() {
    return max;
  }

  /** Their total. */
  double sum() {
    return sum;
  }
}

package io.megatrace.diagnose.job;

import java.util.Arrays;
import java.util.Collection;
import java.util.function.IntPredicate;
import java.util.function.ToLongFunction;

/** Order statistics, and the units of time. */
public final class Numbers {
  public static final long MILLI = 1_000_000;
  public static final long SECOND = 1_000 * MILLI;

  private Numbers() {}

  /**
   * The value that this share of the first {@code count} lie below, rounding down. It sorts them.
   */
  public static long quantile(long[] values, int count, double share) {
    Arrays.sort(values, 0, count);
    return count == 0 ? 0 : values[(int) ((count - 1) * share)];
  }

  /** The lower median of the first {@code count}, which it sorts; 0 if there are none. */
  public static long median(long[] values, int count) {
    return quantile(values, count, 0.5);
  }

  public static <T> long median(Collection<T> items, ToLongFunction<T> value) {
    return median(items.stream().mapToLong(value).toArray(), items.size());
  }

  /** The first index below {@code size} from which the test holds, or {@code size}. */
  public static int first(int size, IntPredicate test) {
    int low = 0;
    int high = size;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (test.test(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  /** How long two stretches of time have in common. */
  public static long overlap(long from, long to, long otherFrom, long otherTo) {
    return Math.max(0, Math.min(to, otherTo) - Math.max(from, otherFrom));
  }
}

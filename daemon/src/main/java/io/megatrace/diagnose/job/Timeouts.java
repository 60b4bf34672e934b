package io.megatrace.diagnose.job;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;

/** The {@link Thresholds} in nanoseconds, and the times that follow from them. */
public record Timeouts(long stall, long silent) {
  public static final long MILLISECOND = 1_000_000;
  public static final long SECOND = 1000 * MILLISECOND;

  /** Longer than any job, and short enough to multiply and to add to a time. */
  private static final Duration FOREVER = Duration.ofDays(3650);

  public static Timeouts of(Thresholds thresholds) {
    return new Timeouts(nanos(thresholds.stallAfter()), nanos(thresholds.silentAfter()));
  }

  private static long nanos(Duration duration) {
    return (duration.compareTo(FOREVER) > 0 ? FOREVER : duration).toNanos();
  }

  /** A rank that stood still this long before it ended had stopped first, and ended later. */
  public long settled() {
    return Math.min(stall, 2 * SECOND);
  }

  /** What is allowed for setting connections up, which takes long in a large, healthy job. */
  public long setUp() {
    return 6 * stall;
  }
}

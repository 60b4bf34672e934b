package io.megatrace.diagnose.job;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;

/** The {@link Thresholds} in nanoseconds, and the times that follow from them. */
public record Timeouts(long stall, long silent) {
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
    return Math.min(stall, Criteria.SETTLED);
  }

  /** Long enough to be a hang, and whatever the user asks, too long to be the jitter of ends. */
  public long clearly() {
    return Math.max(stall, Criteria.JITTER_OF_ENDS);
  }

  /** Enough for a wait that can never end, because its partner is gone. */
  public long brief() {
    return Math.min(stall, Criteria.JITTER_OF_ENDS);
  }

  /** What a rank that is busy on other communicators is given, by its longest gap on this one. */
  public long whileBusyElsewhere(long longestGap) {
    return Math.max(stall, Criteria.PAUSE_OVER_GAP * longestGap);
  }

  /** A job that stops later than this after a mismatch stopped for another reason. */
  public long afterMismatch() {
    return Math.max(stall, Criteria.AFTER_MISMATCH);
  }

  /**
   * What is allowed for setting connections up or taking them down, which takes long in a large,
   * healthy job.
   */
  public long setUp() {
    return Criteria.STALLS_TO_SET_UP * stall;
  }
}

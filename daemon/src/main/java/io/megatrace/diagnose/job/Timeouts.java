package io.megatrace.diagnose.job;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;

/** The {@link Thresholds} in nanoseconds, and every other limit that the rules on hangs use. */
public record Timeouts(long stall, long silent) {
  public static final long MILLISECOND = 1_000_000;
  public static final long SECOND = 1000 * MILLISECOND;

  /** The end of a killed process is known to about 100 ms. */
  public static final long SAME_MOMENT = 150 * MILLISECOND;

  /** The daemon looks every 50 ms whether a process lives, so ends this far apart have an order. */
  public static final long TWO_LOOKS = 100 * MILLISECOND;

  /** A test that is made for every rank asks this many partners, lest it cost their square. */
  public static final int PARTNERS_ASKED = 64;

  /** NCCL's buffers hold this much on any transport, so a sender need not wait for its peer. */
  public static final long EAGER_BYTES = 512 << 10;

  /** Frameworks make a barrier of a collective of one number. */
  public static final long BARRIER_BYTES = 8;

  /** Up to this size a message is a header, a flag or a few metrics, and no tensor. */
  public static final long SMALL_BYTES = 4 << 10;

  /** Gradients are as large as activations, and a server's tokens are hundreds of times smaller. */
  public static final int REQUEST_OVER_REPLY = 8;

  /** Twice can be chance. */
  public static final int STEPS_OF_A_HABIT = 3;

  /**
   * A pause between steps must be this much longer than any gap within one, which jitter is not.
   */
  public static final int PAUSE_OVER_GAP = 2;

  /** NCCL's buffers can carry a job this many calls past a mismatch before it stops. */
  public static final int CALLS_PAST_MISMATCH = 32;

  /** CUDA lets a host enqueue about this many kernels ahead of its GPU. */
  public static final int CALLS_AHEAD = 1024;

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

  /** Long enough to be a hang, and whatever the user asks, too long to be the jitter of ends. */
  public long clearly() {
    return Math.max(stall, SECOND);
  }

  /** Enough for a wait that can never end, because its partner is gone. */
  public long brief() {
    return Math.min(stall, SECOND);
  }

  /** What a rank that is busy on other communicators is given, by its longest gap on this one. */
  public long whileBusyElsewhere(long longestGap) {
    return Math.max(stall, 2 * longestGap);
  }

  /** A job that stops later than this after a mismatch stopped for another reason. */
  public long afterMismatch() {
    return Math.max(stall, 10 * SECOND);
  }

  /**
   * What is allowed for setting connections up or taking them down, which takes long in a large,
   * healthy job.
   */
  public long setUp() {
    return 6 * stall;
  }
}

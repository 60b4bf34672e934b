package io.megatrace.source;

import java.time.Duration;
import java.time.Instant;

/** A point in a recording, as a user names it. */
@FunctionalInterface
public interface Moment {
  /** Its Unix nanoseconds in a recording that runs from {@code start} to {@code end}. */
  long in(long start, long end);

  /** That long after the recording began. */
  static Moment afterStart(Duration offset) {
    return (start, end) -> start + Math.min(offset.toNanos(), Long.MAX_VALUE - start);
  }

  /** That long before the recording ended. */
  static Moment beforeEnd(Duration offset) {
    return (start, end) -> end - offset.toNanos();
  }

  /** A time of day. One outside the range of Unix nanoseconds is an ArithmeticException. */
  static Moment at(Instant time) {
    long nanos = Duration.between(Instant.EPOCH, time).toNanos();
    return (start, end) -> nanos;
  }
}

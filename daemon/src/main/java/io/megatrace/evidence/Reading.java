package io.megatrace.evidence;

/**
 * What was read of a rank at one moment. Times are Unix nanoseconds on the rank's host.
 *
 * @param time when the reading began
 * @param quietSince the rank's last progress by then; it names the quiet spell
 */
public record Reading<T>(T value, long time, long quietSince) {
  /** Another value for the same moment. */
  public <U> Reading<U> with(U other) {
    return new Reading<>(other, time, quietSince);
  }
}

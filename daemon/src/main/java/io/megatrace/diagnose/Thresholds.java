package io.megatrace.diagnose;

import java.time.Duration;

/**
 * How patient a diagnosis is.
 *
 * @param stallAfter how long ranks must have waited before it is a hang
 * @param silentAfter how long a job may show nothing before that is a finding
 */
public record Thresholds(Duration stallAfter, Duration silentAfter) {
  /** Ten seconds and ten minutes. */
  public static final Thresholds DEFAULT =
      new Thresholds(Duration.ofSeconds(10), Duration.ofMinutes(10));

  /** Refuses a negative time. */
  public Thresholds {
    if (stallAfter.isNegative() || silentAfter.isNegative()) {
      throw new IllegalArgumentException("a threshold cannot be negative");
    }
  }
}

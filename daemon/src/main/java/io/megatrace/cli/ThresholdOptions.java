package io.megatrace.cli;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The options of every verb that shows a verdict. */
final class ThresholdOptions {
  @Option(
      names = "--stall-after",
      defaultValue = "10s",
      paramLabel = "TIME",
      description = "How long ranks must have waited for it to be a hang (${DEFAULT-VALUE}).")
  private Duration stallAfter;

  @Option(
      names = "--silent-after",
      defaultValue = "10m",
      paramLabel = "TIME",
      description = "How long a live job may show nothing at all (${DEFAULT-VALUE}).")
  private Duration silentAfter;

  Thresholds get() {
    return new Thresholds(stallAfter, silentAfter);
  }
}

package io.megatrace.cli;

import java.nio.file.Path;
import picocli.CommandLine.Parameters;

/** The DIR of every verb that reads any kind of logs. */
final class LogsParameter {
  @Parameters(
      paramLabel = "DIR",
      description =
          "A log directory, a folder above it, one run's folder, text logs, or PyTorch Flight Recorder dumps.")
  private Path directory;

  Path get() {
    return directory;
  }
}

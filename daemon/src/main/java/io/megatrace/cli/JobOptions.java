package io.megatrace.cli;

import java.nio.file.Path;
import picocli.CommandLine.Option;

/**
 * The settings that {@code run} and {@code env} take as options. The launcher turns them into
 * variables without starting Java; they are declared here for the help, completion and errors.
 */
final class JobOptions {
  /** The values of MEGATRACE_DETAIL. */
  enum Detail {
    CALLS,
    PROGRESS,
    GPU,
    NETWORK,
    ALL
  }

  @Option(
      names = "--detail",
      paramLabel = "LEVEL",
      description = "How much to record: calls, progress (the default), gpu, network or all.")
  private Detail detail;

  @Option(
      names = "--logs",
      paramLabel = "DIR",
      description = "Where the logs go. Default: NCCL_MEGATRACE_LOG_PATH, else logs.")
  private Path logs;
}

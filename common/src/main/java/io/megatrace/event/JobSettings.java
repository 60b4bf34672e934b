package io.megatrace.event;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/**
 * What a traced process asks of the daemon. It travels in the process's queue, already checked.
 *
 * @param directory the job's working directory
 * @param logPath absolute
 * @param windowMillis NCCL_MEGATRACE_SENSTIME
 * @param prefixed whether MEGATRACE_LOG_LAYOUT is {@code prefixed}
 * @param logLimit MEGATRACE_LOG_LIMIT in bytes
 * @param logLevel ERROR, WARN, INFO or DEBUG
 * @param runId MEGATRACE_RUN_ID, or empty; any text, so not yet a file name
 * @param jobId the launcher's job id, or empty; any text
 * @param restart the launcher's restart count, or {@link Event#UNKNOWN}
 * @param variables the job's TRAIN_JOB_ID, NCCL_TRACER_DUMP_FILE_NAME, NCCL_TRACE_PREFIX,
 *     NCCL_CTRAN_PERFTRACE_DIR and every MEGATRACE_OUTPUT*, and its settings of NCCL itself. An
 *     output that was asked for another way, such as by the library's name, has its variable filled
 *     with the default here. Event text is asked for by MEGATRACE_OUTPUT_EVENTS, a directory.
 * @param umask the process's, or {@link Event#UNKNOWN}
 * @param heritage stands for what a daemon would inherit from the process; 0 if it starts none
 */
public record JobSettings(
    Path directory,
    Path logPath,
    int windowMillis,
    boolean prefixed,
    long logLimit,
    String logLevel,
    String runId,
    String jobId,
    int restart,
    Map<String, String> variables,
    int umask,
    int heritage) {

  /** Those of a process that tells nothing of its surroundings. */
  public JobSettings(
      Path directory,
      Path logPath,
      int windowMillis,
      boolean prefixed,
      long logLimit,
      String logLevel,
      String runId,
      String jobId,
      int restart,
      Map<String, String> variables) {
    this(
        directory,
        logPath,
        windowMillis,
        prefixed,
        logLimit,
        logLevel,
        runId,
        jobId,
        restart,
        variables,
        Event.UNKNOWN,
        0);
  }

  /** Whether ranks get a text log beside their history, which MEGATRACE_TEXT_LOG=0 turns off. */
  public boolean textLog() {
    return !"0".equals(variables.get("MEGATRACE_TEXT_LOG"));
  }

  /** The value of one of the job's variables, unless it is unset or empty. */
  public Optional<String> variable(String name) {
    return Optional.ofNullable(variables.get(name)).filter(value -> !value.isEmpty());
  }
}

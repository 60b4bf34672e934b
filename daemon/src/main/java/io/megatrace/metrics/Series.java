package io.megatrace.metrics;

/** Every metric. Dashboards and alerts depend on these names. */
enum Series {
  FINDINGS("findings", "Open findings."),
  HANG_DURATION("hang_duration_seconds", "How long the longest hang of this kind has lasted."),
  OMITTED_RUNS("omitted_runs", "Runs that are past the limit on series, and have none."),

  OPERATIONS("operations_total", "Operations that this node's ranks started."),
  BYTES("bytes_total", "The size of those operations."),
  ENQUEUE_DURATION("enqueue_duration_seconds", "Host time inside the call."),
  GPU_DURATION("gpu_duration_seconds", "Kernel time, where it is known."),
  BUS_BYTES("bus_bytes_total", "Bus bytes of the operations whose kernel time is known."),
  BUS_BANDWIDTH("bus_bandwidth_bytes_per_second", "Bus bytes over kernel time, last window."),
  PROGRESS_AGE("progress_age_seconds", "Time since a live rank last made progress."),
  STEP_DURATION("step_duration_seconds", "The median length of the last few steps."),
  STEP("step", "The number of the newest step."),
  LOST_RECORDS("lost_records_total", "Records that a rank dropped."),
  RING_FILL("ring_fill_ratio", "How full the run's fullest queue on this node was."),
  FLUSH_DELAY("flush_delay_seconds", "How long the oldest record of the last flush had waited."),
  FLUSH_WINDOW("flush_window_seconds", "How long a record is meant to wait at most."),
  KAFKA_UP("kafka_up", "1 unless the last attempt to publish failed."),
  KAFKA_SENT("kafka_sent_bytes_total", "Bytes of state that the broker accepted."),

  RUN_RANKS("run_ranks", "Ranks that the watcher has a state of."),
  RUN_OPERATIONS("run_operations_total", "Operations that the job's ranks started."),
  RUN_BYTES("run_bytes_total", "The size of those operations."),
  RUN_LOST_RECORDS("run_lost_records_total", "Records that the job's ranks dropped."),
  RUN_STEP_DURATION("run_step_duration_seconds", "The median length of the job's last few steps."),
  RUN_STEP("run_step", "The number of the job's newest step."),
  RUN_PROGRESS_AGE("run_progress_age_seconds", "Time since the idlest live rank made progress."),
  RUN_HEARTBEAT_AGE("run_heartbeat_age_seconds", "Time since the job's last new state arrived."),
  RUN_VERDICT("run_verdict_seconds", "How long the job's last verdict took to work out."),
  SOURCE_UP("watch_source_up", "1 while the directory or the broker can be read."),
  LAG("watch_lag_seconds", "Time since the moment up to which the source has been read."),
  HELD_RUNS("watch_held_runs", "Jobs that are not judged until more of their nodes are heard."),
  REJECTED("watch_rejected_states_total", "Messages or files that were damaged or past a limit.");

  private final String metric;
  private final String help;

  Series(String name, String help) {
    this.metric = "megatrace_" + name;
    this.help = help;
  }

  String metric() {
    return metric;
  }

  String help() {
    return help;
  }

  boolean counter() {
    return metric.endsWith("_total");
  }
}

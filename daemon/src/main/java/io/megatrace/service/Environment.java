package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.output.Output;
import io.megatrace.queue.Heritage;
import io.megatrace.sensor.Lookout;
import java.util.List;

/**
 * What every part of one daemon shares.
 *
 * @param node the same for every daemon that serves one queue directory, and for no other
 * @param service whether it stays to serve every job, and so need not keep heritages apart
 */
public record Environment(
    DaemonClock clock,
    String node,
    List<Output> outputs,
    List<StateListener> listeners,
    Lookout lookout,
    boolean service) {
  /** That of a daemon that a job has started, or that runs once. */
  public Environment(
      DaemonClock clock,
      String node,
      List<Output> outputs,
      List<StateListener> listeners,
      Lookout lookout) {
    this(clock, node, outputs, listeners, lookout, false);
  }

  Destination destination(JobSettings job) {
    return new Destination(
        job.logPath().normalize(), job.umask(), service ? Heritage.NONE : job.heritage());
  }
}

package io.megatrace.watch;

import io.megatrace.simulate.JobSimulator;
import java.util.concurrent.TimeUnit;

/** The time of a simulated job, which a test moves. */
public final class FakeClock implements Watcher.Clock {
  private long elapsed;

  /** Moves on to this many nanoseconds after the job began; never back. */
  public void reach(long nanos) {
    elapsed = Math.max(elapsed, nanos);
  }

  @Override
  public long nanos() {
    return elapsed;
  }

  @Override
  public long unixMillis() {
    return TimeUnit.NANOSECONDS.toMillis(JobSimulator.START + elapsed);
  }
}

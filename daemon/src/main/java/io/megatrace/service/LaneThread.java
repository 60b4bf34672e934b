package io.megatrace.service;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a {@link Lane}, sleeping longer the longer it has had nothing to do. */
final class LaneThread {
  private static final Logger LOG = LoggerFactory.getLogger(LaneThread.class);
  private static final long SHORTEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(25);
  private static final long STALLED = TimeUnit.SECONDS.toNanos(15);

  /** Fewer records than this in a step are a trickle, which is cheaper to read in batches. */
  private static final int BUSY = 256;

  private final Lane lane;
  private final Clock clock;
  private final Thread thread;
  private volatile boolean stopping;
  private volatile boolean complete;
  private boolean stalled;

  LaneThread(Lane lane, Clock clock) {
    this.lane = lane;
    this.clock = clock;
    thread = new Thread(this::run, "lane " + lane.logPath());
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler(
        (dead, cause) -> LOG.error("Writing {} has stopped", lane.logPath(), cause));
    thread.start();
  }

  Lane lane() {
    return lane;
  }

  void add(Feed feed) {
    lane.add(feed);
    LockSupport.unpark(thread);
  }

  /** Whether the thread ended without being asked to. */
  boolean crashed() {
    return !stopping && !thread.isAlive();
  }

  /** Says once that the disk does not answer, and tells whether that is so. */
  boolean checkStalled() {
    boolean now = clock.steadyNanos() - lane.steppedAt() > STALLED;
    if (now && !stalled) {
      LOG.error(
          "Writing to {} has not returned for {} s. Records stay queued while there is room, and"
              + " other jobs go on",
          lane.logPath(),
          TimeUnit.NANOSECONDS.toSeconds(STALLED));
    }
    stalled = now;
    return now;
  }

  /** Asks it to drain and end. */
  void stop() {
    stopping = true;
    LockSupport.unpark(thread);
  }

  /** Waits for the end unless the disk is stalled, and tells whether all was written. */
  boolean await() throws InterruptedException {
    do {
      thread.join(100);
    } while (thread.isAlive() && !checkStalled());
    return complete;
  }

  private void run() {
    long sleep = SHORTEST_SLEEP;
    while (!stopping) {
      if (lane.step() >= BUSY) {
        sleep = SHORTEST_SLEEP;
      } else {
        LockSupport.parkNanos(sleep);
        sleep =
            Math.max(
                SHORTEST_SLEEP, Math.min(2 * sleep, Math.min(LONGEST_SLEEP, lane.window() / 8)));
      }
    }
    complete = lane.finish();
  }
}

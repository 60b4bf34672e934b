package io.megatrace.service;

import io.megatrace.store.file.NewFiles;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a {@link Worker}, sleeping longer the longer it has had nothing to do. */
final class WorkerThread {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerThread.class);
  private static final long SHORTEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long LONGEST_SLEEP = TimeUnit.MILLISECONDS.toNanos(75);
  private static final long STALLED = TimeUnit.SECONDS.toNanos(15);

  /** A queue holds its newest call back briefly, and that may be the call that hangs. */
  private static final long SETTLE = TimeUnit.MILLISECONDS.toNanos(250);

  /** Fewer records than this in a step are a trickle, which is cheaper to read in batches. */
  private static final int BUSY = 256;

  private final Worker worker;
  private final DaemonClock clock;
  private final Thread thread;
  private volatile boolean stopping;
  private volatile boolean complete;
  private boolean stalled;

  WorkerThread(Worker worker, int umask, DaemonClock clock) {
    this.worker = worker;
    this.clock = clock;
    thread = new Thread(() -> run(umask), "worker " + worker.logPath());
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler(
        (dead, cause) -> LOG.error("Writing {} has stopped", worker.logPath(), cause));
    thread.start();
  }

  Worker worker() {
    return worker;
  }

  void add(QueueSupervisor feed) {
    worker.add(feed);
    LockSupport.unpark(thread);
  }

  /** Whether the thread ended without being asked to. */
  boolean crashed() {
    return !stopping && !thread.isAlive();
  }

  /** Says once that the disk does not answer, and tells whether that is so. */
  boolean checkStalled() {
    boolean now = clock.steadyNanos() - worker.steppedAt() > STALLED;
    if (now && !stalled) {
      LOG.error(
          "Writing to {} has not returned for {} s. Records stay queued while there is room, and"
              + " other jobs go on",
          worker.logPath(),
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

  private void run(int umask) {
    NewFiles.useUmask(umask);
    long sleep = SHORTEST_SLEEP;
    while (!stopping) {
      if (worker.step() >= BUSY || worker.behind()) {
        sleep = SHORTEST_SLEEP;
      } else {
        LockSupport.parkNanos(worker.afterAnEnd() ? SHORTEST_SLEEP : sleep);
        sleep =
            Math.max(
                SHORTEST_SLEEP, Math.min(2 * sleep, Math.min(LONGEST_SLEEP, worker.window() / 8)));
      }
    }
    if (worker.drain()) {
      long until = System.nanoTime() + SETTLE;
      for (long left = SETTLE; left > 0; left = until - System.nanoTime()) {
        LockSupport.parkNanos(left);
      }
    }
    complete = worker.finish();
  }
}

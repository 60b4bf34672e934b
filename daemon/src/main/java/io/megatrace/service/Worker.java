package io.megatrace.service;

import io.megatrace.store.file.Failures;
import io.megatrace.store.file.FolderWatch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All the work for one log directory, as steps that report what they did. Each worker has a thread
 * to itself, so a stalled disk holds up only the jobs that write to it.
 */
final class Worker {
  private static final Logger LOG = LoggerFactory.getLogger(Worker.class);
  private static final long RETRY_STATE = TimeUnit.SECONDS.toNanos(1);
  private static final long AWAIT_READINGS = TimeUnit.MILLISECONDS.toNanos(10);

  /** A queue holds its newest call back briefly, so the others are saved again after a death. */
  private static final long AFTER_DEATH = TimeUnit.MILLISECONDS.toNanos(250);

  private static final long LONGEST_LAST_DRAIN = TimeUnit.SECONDS.toNanos(60);

  /** A launcher ends the other ranks this soon after one has died. */
  private static final long AFTER_AN_END = TimeUnit.MILLISECONDS.toNanos(200);

  private final Environment environment;
  private final DaemonClock clock;
  private final Path logPath;
  private final FolderWatch folders;
  private final Queue<QueueSupervisor> arrivals = new ConcurrentLinkedQueue<>();
  private final AtomicInteger queues = new AtomicInteger();
  private final List<QueueSupervisor> feeds = new ArrayList<>();
  private final Map<Path, RunReport> reports = new HashMap<>();
  private long window = Long.MAX_VALUE;
  private long beatAt;
  private long endedAt;
  private int reportedSeats;
  private IOException stateTrouble;
  private boolean complained;
  private boolean mourning;
  private long mourningUntil;
  private volatile long blockedAliveAt = Long.MAX_VALUE;
  private volatile long steppedAt;

  Worker(Environment environment, Path logPath) {
    this.environment = environment;
    this.logPath = logPath;
    clock = environment.clock();
    folders = new FolderWatch(clock::steadyNanos);
    beatAt = clock.steadyNanos();
    steppedAt = beatAt;
    endedAt = beatAt - AFTER_AN_END;
  }

  /** Hands over a queue, from any thread. */
  void add(QueueSupervisor feed) {
    queues.incrementAndGet();
    arrivals.add(feed);
  }

  /** Whether every queue that was handed over is gone; for any thread. */
  boolean isEmpty() {
    return queues.get() == 0;
  }

  /** Whether it holds only unwritable queues of processes gone since this Unix time. */
  boolean hopelessSince(long time) {
    return arrivals.isEmpty() && blockedAliveAt < time;
  }

  /** When its thread last came back from the disk; for any thread. */
  long steppedAt() {
    return steppedAt;
  }

  Path logPath() {
    return logPath;
  }

  /** The shortest window of its jobs, in nanoseconds. */
  long window() {
    return window;
  }

  /** Gives each queue a turn, and returns how many records were read. */
  int step() {
    admit();
    int read = 0;
    for (int i = 0; i < feeds.size(); i++) {
      boolean known = hasEnded(feeds.get(i));
      read += feeds.get(i).step();
      steppedAt = clock.steadyNanos();
      endedAt = known || !hasEnded(feeds.get(i)) ? endedAt : steppedAt;
    }
    // A state without the ranks that have just come would have them look lost.
    if (arrivals.isEmpty()) {
      beatIfDue();
    }
    reportTrouble();
    steppedAt = clock.steadyNanos();
    return read;
  }

  /** Whether a process has just ended. Looking often then shows that the others outlived it. */
  boolean afterAnEnd() {
    return clock.steadyNanos() - endedAt < AFTER_AN_END;
  }

  private static boolean hasEnded(QueueSupervisor feed) {
    return feed.finishing() || feed.finished();
  }

  /** Whether the last step left records unread, as a small log limit makes it do. */
  boolean behind() {
    return feeds.stream().anyMatch(QueueSupervisor::behind);
  }

  /** Writes what was called until now, and tells whether any process is still being read. */
  boolean drain() {
    admit();
    long until = clock.unixNanos();
    long deadline = clock.steadyNanos() + LONGEST_LAST_DRAIN;
    for (QueueSupervisor feed : feeds) {
      feed.retryNow();
      do {
        while (feed.step() > 0 && !feed.reached(until) && clock.steadyNanos() - deadline < 0) {
          steppedAt = clock.steadyNanos();
        }
        feed.flush();
      } while (feed.recovering() && clock.steadyNanos() - deadline < 0);
    }
    while (feeds.stream().anyMatch(QueueSupervisor::finishing)) {
      LockSupport.parkNanos(AWAIT_READINGS);
      feeds.forEach(QueueSupervisor::step);
    }
    return feeds.stream().anyMatch(feed -> !feed.finished());
  }

  /** Drains, saves the last states, and tells whether all was written. */
  boolean finish() {
    drain();
    beat(true);
    reportTrouble();
    feeds.forEach(QueueSupervisor::close);
    return !complained;
  }

  private void beatIfDue() {
    boolean death = takeDeath();
    if (beatIsDue() || death) {
      // A scheduler may answer a rank's death by killing the whole job, and this daemon with it.
      if (death || mourning) {
        feeds.forEach(QueueSupervisor::flush);
      }
      beat(false);
      mourning = death || mourning && clock.steadyNanos() - mourningUntil < 0;
      mourningUntil = death ? clock.steadyNanos() + AFTER_DEATH : mourningUntil;
      if (mourning && mourningUntil - beatAt < 0) {
        beatAt = mourningUntil;
      }
    }
  }

  private boolean takeDeath() {
    boolean any = false;
    for (int i = 0; i < feeds.size(); i++) {
      any |= feeds.get(i).takeDeath();
    }
    return any;
  }

  private void admit() {
    for (QueueSupervisor feed = arrivals.poll(); feed != null; feed = arrivals.poll()) {
      blockedAliveAt = Long.MAX_VALUE;
      feed.join(folders);
      feeds.add(feed);
      window = Math.min(window, TimeUnit.MILLISECONDS.toNanos(feed.settings().windowMillis()));
    }
  }

  /**
   * A rank that comes, goes or was read is shown at once, unless the disk refuses states anyway.
   */
  private boolean beatIsDue() {
    int seats = 0;
    boolean anyChanged = false;
    for (int i = 0; i < feeds.size(); i++) {
      seats += feeds.get(i).seatCount();
      anyChanged |= feeds.get(i).takeNews() || feeds.get(i).finished();
    }
    boolean news = stateTrouble == null && (anyChanged || seats > reportedSeats);
    reportedSeats = seats;
    return !feeds.isEmpty() && (news || clock.steadyNanos() - beatAt >= 0);
  }

  private void beat(boolean stopping) {
    long interval = window / 4 * 3;
    beatAt = clock.steadyNanos() + interval;
    feeds.forEach(feed -> feed.tend(lookLasts(), stopping));
    stateTrouble = null;
    saveStates(stopping);
    if (stateTrouble == null) {
      retireFinished();
    } else {
      beatAt = clock.steadyNanos() + Math.min(interval, RETRY_STATE);
    }
  }

  /** While ranks are busy, their flushes look at the run's folder more often than this. */
  private long lookLasts() {
    return window / 8 * 5;
  }

  private void saveStates(boolean stopping) {
    for (QueueSupervisor feed : feeds) {
      for (QueueSupervisor.Member member : feed.members()) {
        openReport(feed, member);
      }
    }
    for (Iterator<RunReport> all = reports.values().iterator(); all.hasNext(); ) {
      try {
        RunReport report = all.next();
        report.observe(folders.stamp(report.run(), lookLasts()));
        if (!report.save(feeds, stopping)) {
          all.remove();
        }
      } catch (IOException failure) {
        stateTrouble = failure;
      }
    }
  }

  private void openReport(QueueSupervisor feed, QueueSupervisor.Member member) {
    try {
      if (!reports.containsKey(member.run())) {
        reports.put(
            member.run(),
            new RunReport(
                environment, member.run(), member.rank().state().info(), feed.settings()));
      }
    } catch (IOException failure) {
      stateTrouble = failure;
    }
  }

  private void retireFinished() {
    for (Iterator<QueueSupervisor> all = feeds.iterator(); all.hasNext(); ) {
      QueueSupervisor feed = all.next();
      if (feed.finished()) {
        feed.retire();
        all.remove();
        reportedSeats = 0;
        queues.decrementAndGet();
      }
    }
  }

  private void reportTrouble() {
    IOException trouble = stateTrouble;
    long lastAlive = feeds.isEmpty() ? Long.MAX_VALUE : Long.MIN_VALUE;
    for (int i = 0; i < feeds.size(); i++) {
      QueueSupervisor feed = feeds.get(i);
      Optional<IOException> own = feed.trouble();
      trouble = own.orElse(trouble);
      IOException cause = own.orElse(stateTrouble);
      if (cause != null) {
        feed.tell(Failures.describe(cause));
      } else if (feed.writing()) {
        feed.tell("");
      }
      lastAlive =
          Math.max(
              lastAlive,
              own.isPresent() || feed.finished() ? feed.processAliveAt() : Long.MAX_VALUE);
    }
    blockedAliveAt = trouble == null ? Long.MAX_VALUE : lastAlive;
    if (trouble != null && !complained) {
      LOG.error(
          "Cannot write the logs in {}: {}. Records stay queued while there is room, and it is"
              + " tried again",
          logPath,
          Failures.describe(trouble));
    } else if (trouble == null && complained) {
      LOG.warn("The logs in {} are being written again", logPath);
    }
    complained = trouble != null;
  }
}

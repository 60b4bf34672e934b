package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.queue.EventQueue;
import io.megatrace.queue.QueueException;
import io.megatrace.store.file.Failures;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The node daemon's main loop: it finds queues, hands each to the {@link Worker} of its log
 * directory, and decides when to exit. It never touches a log disk itself.
 */
public final class Daemon {
  private static final Logger LOG = LoggerFactory.getLogger(Daemon.class);
  private static final long DISCOVERY_MILLIS = 150;

  /** How long an otherwise idle daemon stays for a dead job whose logs cannot be written. */
  private static final long PATIENCE = TimeUnit.MINUTES.toNanos(10);

  private final Environment environment;
  private final DaemonClock clock;
  private final Queues queues;
  private final Map<Destination, WorkerThread> workers = new HashMap<>();
  private final Map<Path, QueueSupervisor> feeds = new HashMap<>();

  /** Queues that need no second look: those being read, and those that could not be put away. */
  private final Set<Path> known = new HashSet<>();

  private final CountDownLatch stopped = new CountDownLatch(1);
  private boolean troubled;
  private boolean complete = true;
  private long busyAt;

  /** A daemon for a queue directory that is held already. */
  public Daemon(Environment environment, Queues queues) {
    this.environment = environment;
    this.queues = queues;
    clock = environment.clock();
    busyAt = clock.steadyNanos();
  }

  /** Makes {@link #run} drain and return; from any thread, and also before it starts. */
  public void stop() {
    stopped.countDown();
  }

  /**
   * Serves queues until it is stopped, or has had none for {@code idleExit}.
   *
   * @return whether all that was queued has been written
   */
  public boolean run(Optional<Duration> idleExit) throws InterruptedException {
    boolean stopping;
    try {
      do {
        stopping = stopped.getCount() == 0;
      } while (discover() && !stopping && keepsServing(idleExit));
      finishWorkers();
      return complete && !troubled;
    } finally {
      queues.release();
    }
  }

  private boolean keepsServing(Optional<Duration> idleExit) throws InterruptedException {
    // A new daemon goes on from the checkpoints of a worker that has crashed. That is also the only
    // cure for a class that failed to load for want of a descriptor: the JVM never tries it again.
    if (workers.values().stream().anyMatch(WorkerThread::crashed)) {
      return false;
    }
    environment.lookout().running(clock.unixNanos());
    if (tendWorkers()) {
      busyAt = clock.steadyNanos();
    } else if (idleExit.isPresent()
        && clock.steadyNanos() - busyAt >= idleExit.get().toNanos()
        && leave()) {
      return false;
    }
    stopped.await(DISCOVERY_MILLIS, TimeUnit.MILLISECONDS);
    return true;
  }

  /** Returns false if another daemon has taken the directory over, or must. */
  private boolean discover() {
    try {
      if (!queues.hold()) {
        LOG.info("Another daemon has taken over the queue directory");
        return false;
      }
      forgetRetired();
      List<Path> listed = queues.list();
      known.retainAll(new HashSet<>(listed));
      // A job makes its queue anew if it is deleted, and the same feed goes on reading it.
      known.addAll(feeds.keySet());
      IOException failure = null;
      List<QueueSupervisor> admitted = new ArrayList<>();
      for (Path queue : listed) {
        try {
          admit(queue).ifPresent(admitted::add);
        } catch (IOException passing) {
          failure = passing;
        }
      }
      // Together, so that a job's first state has all the ranks that are there.
      admitted.forEach(feed -> workerFor(feed.settings()).add(feed));
      complain(failure);
    } catch (IOException failure) {
      complain(failure);
    } catch (LinkageError lasting) {
      LOG.error("Reading the queues has stopped", lasting);
      complete = false;
      return false;
    }
    return true;
  }

  private void forgetRetired() {
    for (Iterator<Map.Entry<Path, QueueSupervisor>> all = feeds.entrySet().iterator();
        all.hasNext(); ) {
      Map.Entry<Path, QueueSupervisor> entry = all.next();
      QueueSupervisor.Fate fate = entry.getValue().fate();
      if (fate == QueueSupervisor.Fate.GONE) {
        known.remove(entry.getKey());
      }
      if (fate != QueueSupervisor.Fate.ACTIVE) {
        all.remove();
      }
    }
  }

  private Optional<QueueSupervisor> admit(Path path) throws IOException {
    if (known.contains(path)) {
      return Optional.empty();
    }
    QueueSupervisor feed;
    try (EventQueue queue = queues.open(path)) {
      feed = new QueueSupervisor(environment, queues, path, queue.process(), queue.settings());
    } catch (NoSuchFileException removed) {
      return Optional.empty();
    } catch (QueueException | RuntimeException | InternalError bad) {
      queues.setAside(path, Failures.describe(bad));
      known.add(path);
      return Optional.empty();
    }
    known.add(path);
    feeds.put(path, feed);
    return Optional.of(feed);
  }

  private WorkerThread workerFor(JobSettings settings) {
    return workers.computeIfAbsent(
        environment.destination(settings),
        to -> new WorkerThread(new Worker(environment, to.logPath()), to.umask(), clock));
  }

  private void complain(IOException failure) {
    if (failure != null && !troubled) {
      LOG.error("Cannot read the queues: {}. It is tried again", Failures.describe(failure));
    }
    troubled = failure != null;
  }

  /** Ends the workers that are done, and tells whether any had work. */
  private boolean tendWorkers() {
    boolean busy = false;
    for (Iterator<WorkerThread> all = workers.values().iterator(); all.hasNext(); ) {
      WorkerThread thread = all.next();
      if (thread.checkStalled()) {
        feeds.values().stream()
            .filter(feed -> workers.get(environment.destination(feed.settings())) == thread)
            .forEach(feed -> feed.tell("its file system does not answer"));
      }
      busy |= !thread.worker().hopelessSince(clock.unixNanos() - PATIENCE);
      if (thread.worker().isEmpty()) {
        thread.stop();
        all.remove();
      }
    }
    return busy;
  }

  /**
   * A job starts no daemon while this one holds the directory. So the last look for a new queue
   * comes after letting go: a queue is either seen here, or its job finds the directory free.
   */
  private boolean leave() throws InterruptedException {
    finishWorkers();
    queues.release();
    try {
      if (!troubled && !known.containsAll(queues.list())) {
        known.clear();
        feeds.clear();
        complete = true;
        busyAt = clock.steadyNanos();
        return false;
      }
    } catch (IOException failure) {
      complain(failure);
    }
    LOG.info("Exiting, since no job is running");
    return true;
  }

  private void finishWorkers() throws InterruptedException {
    workers.values().forEach(WorkerThread::stop);
    for (WorkerThread thread : workers.values()) {
      complete &= thread.await();
    }
    workers.clear();
  }
}

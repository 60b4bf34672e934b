package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.queue.QueueException;
import io.megatrace.state.NodeState;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.FolderWatch;
import io.megatrace.store.file.ShortenedFileException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One queue from its discovery to its removal: it makes a {@link QueueSession}, and another if that
 * fails.
 */
final class QueueSupervisor {
  private static final Logger LOG = LoggerFactory.getLogger(QueueSupervisor.class);
  private static final long FIRST_RETRY = TimeUnit.MILLISECONDS.toNanos(20);
  private static final long LONGEST_RETRY = TimeUnit.SECONDS.toNanos(2);

  /** A rank of this process, and the run that it is in. */
  record Member(Path run, NodeState.Rank rank) {}

  /** What has become of the queue. */
  enum Fate {
    ACTIVE,
    GONE,
    /** It is done with, but still in the queue directory. */
    LEFT
  }

  private final Environment environment;
  private final Queues queues;
  private final Path path;
  private final JobSettings settings;
  private final CheckpointFile checkpoints;
  private final ProcessMessages messages;
  private final CutFiles cuts = new CutFiles();
  private final QueueLookouts lookouts;
  private FolderWatch folders;
  private boolean news;
  private QueueSession drain;
  private List<Member> lastMembers = List.of();
  private IOException trouble;
  private int failures;
  private long retryAt;
  private long processAliveAt;
  private String damage;
  private boolean givenUp;
  private boolean deleted;
  private volatile Fate fate = Fate.ACTIVE;
  private boolean resumed;
  private double lastFill;
  private boolean died;

  /** Null at first, since the queue may hold what an earlier daemon told. */
  private volatile String told;

  QueueSupervisor(
      Environment environment, Queues queues, Path path, long process, JobSettings settings) {
    this.environment = environment;
    this.queues = queues;
    this.path = path;
    this.settings = settings;
    checkpoints = new CheckpointFile(settings.logPath(), process);
    messages = new ProcessMessages(settings, environment.clock());
    lookouts = new QueueLookouts(environment, path);
    retryAt = environment.clock().steadyNanos();
  }

  /** Its worker has taken it over. */
  void join(FolderWatch shared) {
    folders = shared;
  }

  /** Does a little work, and returns how many records it read. */
  int step() {
    if (givenUp || (drain == null && environment.clock().steadyNanos() - retryAt < 0)) {
      return 0;
    }
    try {
      if (drain == null) {
        open();
      }
      boolean ran = !drain.finished();
      int read = drain.step();
      died |=
          ran
              && drain.finished()
              && drain.seats().stream()
                  .anyMatch(seat -> seat.state().end().filter(QueueLookouts::bad).isPresent());
      if (lookouts.look(drain)) {
        // The next daemon starts from the checkpoint, and the job may be killed with this one.
        news = true;
        drain.flush();
      }
      if (drain.working()) {
        failures = 0;
      }
      return read;
    } catch (IOException | RuntimeException | InternalError failure) {
      failed(failure);
      return 0;
    }
  }

  /** Makes the next step try again, however lately it failed. */
  void retryNow() {
    retryAt = environment.clock().steadyNanos();
  }

  /** Whether the process was found killed or failed, since this was last asked. */
  boolean takeDeath() {
    boolean any = died;
    died = false;
    return any;
  }

  /** Has the process say why its logs cannot be written; no text if they can. For any thread. */
  void tell(String why) {
    if (!why.equals(told)) {
      told = why;
      try {
        queues.tell(path, why);
      } catch (IOException failure) {
        LOG.debug("Cannot leave a message in {}", path, failure);
      }
    }
  }

  /** Whether it has written since its last failure. */
  boolean writing() {
    return failures == 0 && seatCount() > 0;
  }

  /** Flushes now, because the daemon is stopping or may be killed. */
  void flush() {
    try {
      if (drain != null && drain.pending()) {
        drain.flush();
        failures = 0;
      }
    } catch (IOException | RuntimeException | InternalError failure) {
      failed(failure);
    }
  }

  /**
   * Notices deleted files, and keeps the links right. It is called with every heartbeat, and mostly
   * costs no system call.
   *
   * @param maxAge how old a look at the run's folder will do
   * @param stopping whether there will be no later chance
   */
  void tend(long maxAge, boolean stopping) {
    boolean round = stopping;
    for (RankRecorder seat : drain == null ? List.<RankRecorder>of() : drain.seats()) {
      try {
        seat.verify(folders, maxAge);
        if (seat.takeRound()) {
          round = true;
          seat.files().verify();
          link(seat);
        }
      } catch (IOException gone) {
        retryLater(gone);
        break;
      }
    }
    try {
      if (round) {
        checkpoints.repair();
      }
    } catch (IOException failure) {
      LOG.debug("Cannot put back the checkpoint of {}", path, failure);
    }
  }

  private void link(RankRecorder seat) {
    try {
      seat.files().link();
    } catch (IOException failure) {
      messages.errorOnce(
          seat.info().rank(),
          "Cannot link the log, which is in " + seat.run() + ": " + Failures.describe(failure));
    }
  }

  /** Removes the queue, or sets it aside. Only once the last state has been saved. */
  void retire() {
    for (RankRecorder seat : drain == null ? List.<RankRecorder>of() : drain.seats()) {
      messages.totalLost(seat.state());
      seat.state().end().ifPresent(end -> messages.ended(seat.state(), end));
    }
    boolean gone = false;
    try {
      gone = putAway();
      if (gone && !givenUp) {
        checkpoints.delete();
      }
    } catch (IOException | RuntimeException failure) {
      LOG.error("Cannot clear away the drained queue {}: {}", path, Failures.describe(failure));
    }
    close();
    fate = gone ? Fate.GONE : Fate.LEFT;
  }

  /** For any thread. */
  Fate fate() {
    return fate;
  }

  void close() {
    checkpoints.close();
    if (drain != null) {
      drain.close();
      drain = null;
    }
  }

  JobSettings settings() {
    return settings;
  }

  /** Whether nothing more will be written. */
  boolean finished() {
    return givenUp || (drain != null && drain.finished() && lookouts.done());
  }

  /** Whether only the last readings of the process, which has ended, are still to come. */
  boolean finishing() {
    return drain != null && drain.finished() && !finished();
  }

  /** Whether readings have come in that should be saved at once, since this was last asked. */
  boolean takeNews() {
    boolean any = news;
    news = false;
    return any;
  }

  /** Has its ranks read now, because a user asks. */
  void ask() {
    lookouts.ask();
  }

  /** Why nothing can be written. A first failure is not told: it is often only a deleted folder. */
  Optional<IOException> trouble() {
    return failures > 1 && !givenUp ? Optional.of(trouble) : Optional.empty();
  }

  /** Whether a failure is about to be tried again for the first time. */
  boolean recovering() {
    return failures == 1 && !givenUp;
  }

  /** Whether the last step left records unread. */
  boolean behind() {
    return drain != null && drain.behind();
  }

  /** Whether all is read that was called by this Unix time. */
  boolean reached(long time) {
    return drain != null && drain.lastEventTime() > time;
  }

  /** When the process was last known to be running, as of the last attempt. */
  long processAliveAt() {
    return processAliveAt;
  }

  /** Its ranks; while nothing can be written, as they were last seen. */
  List<Member> members() {
    if (drain != null && !drain.seats().isEmpty()) {
      List<Member> members = new ArrayList<>();
      for (RankRecorder seat : drain.seats()) {
        if (seat.begun()) {
          members.add(new Member(seat.run(), new NodeState.Rank(seat.state(), drain.aliveAt())));
        }
      }
      lastMembers = members;
    }
    return lastMembers;
  }

  int seatCount() {
    return drain == null ? 0 : drain.seats().size();
  }

  double ringFill() {
    return drain == null ? lastFill : drain.queue().fill();
  }

  long takeLongestDelay() {
    return drain == null ? 0 : drain.takeLongestDelay();
  }

  private boolean putAway() throws IOException {
    if (deleted) {
      LOG.error("The queue {} was deleted with the records that it held", path);
      return true;
    }
    if (damage == null && !drain.abandoned()) {
      drain.queue().remove();
      return true;
    }
    close();
    return queues.setAside(path, damage == null ? "an earlier daemon found it corrupt" : damage);
  }

  private void open() throws IOException {
    cuts.restarted();
    drain = new QueueSession(environment, queues.open(path), checkpoints, messages, cuts, folders);
    resumed = false;
    processAliveAt = drain.queue().aliveAt();
    lastFill = drain.queue().fill();
    drain.resume();
    resumed = true;
  }

  private void failed(Throwable failure) {
    Throwable cause = failure instanceof UncheckedIOException ? failure.getCause() : failure;
    if (drain == null && cause instanceof NoSuchFileException) {
      deleted = true;
      givenUp = true;
    } else if (cause instanceof QueueException) {
      abandon(cause.getMessage());
    } else if (cause instanceof IOException disk) {
      // Each output may need one new start, and those do not add up to a failing disk.
      failures = disk instanceof ShortenedFileException && cuts.learnt() ? 0 : failures;
      retryLater(disk);
    } else {
      LOG.debug("Reading {} failed", path, cause);
      abandon(cause.toString());
    }
  }

  private void abandon(String why) {
    damage = why;
    if (drain == null || !resumed) {
      close();
      givenUp = true;
      return;
    }
    try {
      drain.abandon();
    } catch (IOException disk) {
      damage = null;
      retryLater(disk);
    } catch (RuntimeException again) {
      close();
      givenUp = true;
    }
  }

  private void retryLater(IOException cause) {
    close();
    trouble = cause;
    retryAt =
        environment.clock().steadyNanos()
            + (failures == 0 ? 0 : Math.min(LONGEST_RETRY, FIRST_RETRY << Math.min(failures, 16)));
    failures = Math.min(failures + 1, 1000);
  }
}

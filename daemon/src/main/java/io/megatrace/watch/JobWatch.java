package io.megatrace.watch;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Verdict;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Judges one job whenever it has news, and decides what of the verdict is worth telling. */
final class JobWatch {
  /** A job that went quiet this shortly before it was first seen is still reported. */
  static final Duration RECENT = Duration.ofSeconds(40);

  private static final Duration MAX_REST = Duration.ofSeconds(1);

  /** One thread for all jobs, since each search for slowdowns needs much memory. */
  private static final Executor BACKGROUND =
      Executors.newSingleThreadExecutor(JobWatch::daemonThread);

  private final StateSource.FollowedJob job;
  private final Watcher.Policy policy;
  private final Watcher.Clock clock;
  private final Consumer<String> warnings;
  private final FindingTracker tracker;
  private final LargeJobJudge large;
  private final boolean recent;
  private long heartbeat;
  private long heardAt;
  private boolean alive;
  private boolean held;
  private long judgedRevision = -1;
  private long windowNanos;
  private long verdictNanos;
  private long restUntil;
  private RunStatus.Sums totals;

  JobWatch(
      StateSource.FollowedJob job,
      Watcher.Policy policy,
      Watcher.Clock clock,
      Consumer<Notice> notices,
      Consumer<String> warnings) {
    this.job = job;
    this.policy = policy;
    this.clock = clock;
    this.warnings = new Warnings(warnings);
    tracker = new FindingTracker(job.name(), notices);
    large = new LargeJobJudge(policy.thresholds(), clock, LargeJobJudge.Means.of(BACKGROUND));
    heartbeat = job.heartbeat();
    heardAt = clock.nanos();
    restUntil = heardAt;
    recent = clock.unixMillis() - TimeUnit.NANOSECONDS.toMillis(heartbeat) <= RECENT.toMillis();
    if (!recent) {
      warnings.accept(
          "%s was last heard from at %s and is skipped unless it goes on; see megatrace diagnose"
              .formatted(
                  job.name(), Instant.ofEpochSecond(TimeUnit.NANOSECONDS.toSeconds(heartbeat))));
    }
  }

  void step() {
    if (job.heartbeat() != heartbeat) {
      // Only a heartbeat that moves proves, whatever the clocks say, that the job still runs.
      alive = true;
      heartbeat = job.heartbeat();
      heardAt = clock.nanos();
    }
    held = job.held();
    if (held || !(alive || recent)) {
      return;
    }
    // Before a verdict, whose own length is no silence of the job's.
    warnIfMute();
    large.current();
    if (job.revision() != judgedRevision && clock.nanos() - restUntil >= 0) {
      try {
        if (canWait()) {
          large.routine(job::snapshot).ifPresent(this::apply);
        } else {
          judge();
        }
      } catch (RuntimeException e) {
        // One job's odd states must not end the watch over all the others.
        warnings.accept("cannot judge " + job.name() + ": " + e);
      }
    }
    large
        .takeFailure()
        .ifPresent(e -> warnings.accept("cannot search " + job.name() + " for slowdowns: " + e));
    tracker.expire(clock.nanos());
  }

  /** A stall is measured by heartbeats, so a job whose every node has stopped gets no finding. */
  private void warnIfMute() {
    long patience = policy.thresholds().stallAfter().toNanos() + windowNanos;
    if (totals != null && !totals.ended() && clock.nanos() - heardAt > patience) {
      warnings.accept(
          "no node of "
              + job.name()
              + " is heard from any more: its hosts or daemons have stopped");
    }
  }

  void forget() {
    large.giveUp();
    tracker.closeAll("the job is no longer heard from");
  }

  /** Empty for a job that was over before the watcher began. */
  Optional<RunStatus> status() {
    if (!alive && !recent) {
      return Optional.empty();
    }
    RunStatus.Sums known = totals == null ? RunStatus.Sums.of(List.of()) : totals;
    return Optional.of(
        new RunStatus(job.name(), known, tracker.open(), held, heardAt, verdictNanos));
  }

  /**
   * Decoding a large job's states costs seconds and a gigabyte, so it is spared while all is well.
   */
  private boolean canWait() {
    return totals != null
        && totals.ranks() >= StateSource.LARGE_RANKS
        && large.atEase()
        && job.busy(policy.thresholds().stallAfter());
  }

  private void judge() {
    long start = clock.nanos();
    judgedRevision = job.revision();
    large.makeWay();
    List<NodeState> states = job.states();
    totals = RunStatus.Sums.of(states);
    windowNanos =
        TimeUnit.MILLISECONDS.toNanos(
            states.stream().mapToLong(NodeState::windowMillis).max().orElse(0));
    // A large job always has news, so it would be decoded without a break.
    long decoded = clock.nanos();
    restUntil = decoded + Math.min(decoded - start, MAX_REST.toNanos());
    verdict(states).ifPresent(verdict -> apply(verdict, start));
  }

  private Optional<Verdict> verdict(List<NodeState> states) {
    if (totals.ranks() >= StateSource.LARGE_RANKS) {
      return large.judge(states, totals);
    }
    return Optional.of(Diagnosis.diagnose(states, Forecast.newest(states), policy.thresholds()));
  }

  private void apply(LargeJobJudge.Routine routine) {
    totals = routine.totals();
    apply(routine.verdict(), routine.began());
  }

  private void apply(Verdict verdict, long start) {
    verdictNanos = clock.nanos() - start;
    tracker.update(verdict, clock.nanos());
    if (totals.ended()) {
      tracker.closeAll("the job ended");
    } else if (alive) {
      tracker.act(policy.actAfter());
    }
  }

  private static Thread daemonThread(Runnable work) {
    Thread thread = new Thread(work, "megatrace-slowdowns");
    thread.setDaemon(true);
    return thread;
  }
}

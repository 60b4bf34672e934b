package io.megatrace.cluster;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Judges one job whenever it has news, and decides what of the verdict is worth telling. */
final class JobWatch {
  /** A job that went quiet this shortly before it was first seen is still reported. */
  static final Duration RECENT = Duration.ofSeconds(40);

  private final Feed.Job job;
  private final Watcher.Policy policy;
  private final Watcher.Clock clock;
  private final Consumer<String> warnings;
  private final FindingTracker tracker;
  private final boolean recent;
  private long heartbeat;
  private long heardAt;
  private boolean alive;
  private boolean held;
  private long judgedRevision = -1;
  private long verdictNanos;
  private long restUntil;
  private RunStatus.Totals totals;

  JobWatch(
      Feed.Job job,
      Watcher.Policy policy,
      Watcher.Clock clock,
      Consumer<Notice> notices,
      Consumer<String> warnings) {
    this.job = job;
    this.policy = policy;
    this.clock = clock;
    this.warnings = warnings;
    tracker = new FindingTracker(job.name(), notices);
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
    if (job.revision() != judgedRevision && clock.nanos() - restUntil >= 0) {
      judge();
    }
    tracker.expire(clock.nanos());
  }

  void forget() {
    tracker.closeAll("the job is no longer heard from");
  }

  /** Empty for a job that was over before the watcher began. */
  Optional<RunStatus> status() {
    if (!alive && !recent) {
      return Optional.empty();
    }
    RunStatus.Totals known = totals == null ? RunStatus.Totals.of(List.of()) : totals;
    return Optional.of(
        new RunStatus(job.name(), known, tracker.open(), held, heardAt, verdictNanos));
  }

  private void judge() {
    long start = clock.nanos();
    judgedRevision = job.revision();
    List<NodeState> states = job.states();
    long now = states.stream().mapToLong(NodeState::heartbeat).max().orElse(0);
    Verdict verdict;
    try {
      verdict = Diagnosis.diagnose(states, now, policy.thresholds());
    } catch (RuntimeException e) {
      // One job's odd states must not end the watch over all the others.
      warnings.accept("cannot judge " + job.name() + ": " + e);
      return;
    }
    totals = RunStatus.Totals.of(states);
    verdictNanos = clock.nanos() - start;
    restUntil = clock.nanos() + rest(states);
    tracker.update(verdict, clock.nanos());
    if (totals.ended()) {
      tracker.closeAll("the job ended");
    } else if (alive) {
      tracker.act(policy.actAfter());
    }
  }

  /**
   * A large job always has news, and would be judged without a break. Rest for twice what a verdict
   * costs, but not into the time at which its idlest rank could have waited long enough.
   */
  private long rest(List<NodeState> states) {
    int window = states.stream().mapToInt(NodeState::windowMillis).max().orElse(0);
    long windowNanos = TimeUnit.MILLISECONDS.toNanos(window);
    long slack =
        policy.thresholds().stallAfter().toNanos()
            - totals.idleNanos()
            - windowNanos
            - verdictNanos;
    long most = Math.min(2 * verdictNanos, windowNanos);
    boolean reported = tracker.open().stream().anyMatch(Finding::hang);
    return reported ? most : Math.max(0, Math.min(slack, most));
  }
}

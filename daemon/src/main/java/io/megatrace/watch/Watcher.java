package io.megatrace.watch;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Follows the jobs of a feed, and tells of findings as they appear, last and clear. */
public final class Watcher {
  /**
   * When to report and when to act.
   *
   * @param actAfter how long a hang must have lasted, from its start
   */
  public record Policy(Thresholds thresholds, Duration actAfter) {}

  /** The watcher's own time. No stall is measured against it. */
  public interface Clock {
    /** The machine's. */
    Clock SYSTEM =
        new Clock() {
          @Override
          public long nanos() {
            return System.nanoTime();
          }

          @Override
          public long unixMillis() {
            return System.currentTimeMillis();
          }
        };

    /** Monotonic. */
    long nanos();

    /** The time of day. */
    long unixMillis();
  }

  /**
   * What the last step saw.
   *
   * @param at when it ended, in monotonic nanoseconds
   * @param lag how far behind its source the watcher was then
   */
  public record Status(
      List<RunStatus> runs, Optional<String> trouble, long rejected, long at, Duration lag) {}

  private final StateSource feed;
  private final WorkloadJobs workloads;
  private final Policy policy;
  private final Clock clock;
  private final Consumer<Notice> notices;
  private final Consumer<String> warnings;
  private final Map<StateSource.FollowedJob, JobWatch> watches = new LinkedHashMap<>();
  private Optional<String> toldTrouble = Optional.empty();
  private volatile Status status;

  /** Both consumers are called from {@link #step}. */
  public Watcher(
      StateSource feed,
      Policy policy,
      Clock clock,
      Consumer<Notice> notices,
      Consumer<String> warnings) {
    this.feed = feed;
    workloads = new WorkloadJobs(clock, policy.thresholds().stallAfter());
    this.policy = policy;
    this.clock = clock;
    this.notices = notices;
    this.warnings = warnings;
    status = new Status(List.of(), Optional.of("starting"), 0, clock.nanos(), Duration.ZERO);
  }

  /** Takes in what is new and judges it. The caller pauses between steps. */
  public void step() {
    Collection<? extends StateSource.FollowedJob> jobs = workloads.of(feed.poll());
    tellTrouble();
    Set<StateSource.FollowedJob> gone = new HashSet<>(watches.keySet());
    jobs.forEach(gone::remove);
    gone.forEach(job -> watches.remove(job).forget());
    for (StateSource.FollowedJob job : jobs) {
      if (job.current()) {
        watches
            .computeIfAbsent(job, added -> new JobWatch(added, policy, clock, notices, warnings))
            .step();
      }
    }
    List<RunStatus> runs = watches.values().stream().flatMap(w -> w.status().stream()).toList();
    status = new Status(runs, feed.trouble(), feed.rejected(), clock.nanos(), feed.lag());
  }

  /** Any thread may ask. */
  public Status status() {
    return status;
  }

  private void tellTrouble() {
    Optional<String> trouble = feed.trouble();
    if (!trouble.equals(toldTrouble)) {
      warnings.accept(trouble.map(why -> why + "; verdicts wait").orElse("watching again"));
      toldTrouble = trouble;
    }
  }
}

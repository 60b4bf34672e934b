package io.megatrace.watch;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.History;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.state.NodeState;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Judges a job whose verdict takes too long to work out for every new state, without letting that
 * delay the news of a hang. Slowdowns, the costly part, are found on another thread. The rest is
 * worked out ahead of time when the job stops, promptly while a rank is idle, and otherwise rarely:
 * for a vast job, on that other thread too.
 */
final class LargeJobJudge {
  private static final long ROUTINE = TimeUnit.SECONDS.toNanos(30);

  private static final long CAUGHT_UP = TimeUnit.MILLISECONDS.toNanos(500);

  /** A search for slowdowns is followed by a rest of this many times its length. */
  private static final int REST = 3;

  /**
   * What it may use.
   *
   * @param vastRanks from this size on, a search for slowdowns would hold up a verdict beside it
   */
  record Means(Executor background, long heapBytes, int vastRanks) {
    private static final int VAST_RANKS = 32_768;

    /** For a rank's state, a verdict, a search in an older state, and the collector. */
    private static final long BYTES_A_RANK = 70 << 10;

    static Means of(Executor background) {
      return new Means(background, Runtime.getRuntime().maxMemory(), VAST_RANKS);
    }

    boolean holdsBoth(int ranks) {
      return ranks * BYTES_A_RANK <= heapBytes;
    }
  }

  /**
   * A whole verdict on a busy job, from the other thread.
   *
   * @param began when its states were taken, in monotonic nanoseconds
   */
  record Routine(Verdict verdict, RunStatus.Sums totals, long began) {}

  /** What is known from the states of this many ranks. */
  private record Study(
      int ranks, ClockOffsets offsets, Verdict slowdowns, long nextAt, Optional<Routine> routine) {}

  private final Thresholds thresholds;
  private final Watcher.Clock clock;
  private final Means means;
  private Study study;
  private FutureTask<Study> studying;
  private boolean studyWaits;
  private Throwable failure;
  private long currentAt;
  private boolean gaveWay;
  private Forecast forecast;

  /** The forecast's verdict, with the readings that have come in since it was worked out. */
  private Supplier<Verdict> foreseen;

  private boolean faulty;
  private long judgedAt;
  private long restUntil;

  LargeJobJudge(Thresholds thresholds, Watcher.Clock clock, Means means) {
    this.thresholds = thresholds;
    this.clock = clock;
    this.means = means;
    restUntil = clock.nanos();
    currentAt = restUntil;
    judgedAt = restUntil - ROUTINE;
  }

  /** Whether it has no use for the states of a job that is busy. */
  boolean atEase() {
    return forecast == null && !faulty && (clock.nanos() - judgedAt < ROUTINE || vast());
  }

  /**
   * Stands in for {@link #judge} while it is {@link #atEase} and the job is busy. A vast job's
   * verdict takes seconds, in which no hang could be noticed, so it is worked out from a snapshot.
   */
  Optional<Routine> routine(Supplier<Supplier<List<NodeState>>> snapshot) {
    if (!vast()) {
      return Optional.empty();
    }
    if (collectStudy() && study.routine().filter(done -> done.began() - judgedAt > 0).isPresent()) {
      remember(study.routine().get().verdict());
      // Its states are old by now. A hang is told, and acted on, only from those that judge gets.
      return faulty ? Optional.empty() : study.routine();
    }
    long now = clock.nanos();
    if (studying == null && now - judgedAt >= ROUTINE && now - study.nextAt() >= 0) {
      Supplier<List<NodeState>> states = snapshot.get();
      studying = new FutureTask<>(() -> studyAndJudge(states.get(), now));
      beginStudy();
    }
    return Optional.empty();
  }

  /**
   * The job is up to date as of a moment ago. A vast job's search begins only once these moments
   * come quickly again, so that it does not slow the reading of what piled up during the verdict.
   */
  void current() {
    long now = clock.nanos();
    if (studyWaits && (now - currentAt < CAUGHT_UP || now - judgedAt >= ROUTINE)) {
      beginStudy();
    }
    currentAt = now;
  }

  private void beginStudy() {
    studyWaits = false;
    means.background().execute(studying);
  }

  /**
   * New states are about to be decoded, so a vast job's search gives up its processor and memory. A
   * job that stops in every step would never be searched, so the next goes on if the heap allows.
   */
  void makeWay() {
    if (studyingVastJob() && !(gaveWay && means.holdsBoth(study.ranks()))) {
      giveUp();
      gaveWay = true;
    }
  }

  /** Ends the work on the other thread, if there is any. */
  void giveUp() {
    if (studying != null) {
      studying.cancel(true);
    }
    studying = null;
    studyWaits = false;
  }

  /** Why the work on the other thread failed, once. Verdicts go on with what was known before. */
  Optional<Throwable> takeFailure() {
    Optional<Throwable> taken = Optional.ofNullable(failure);
    failure = null;
    return taken;
  }

  private boolean studyingVastJob() {
    return studying != null && !studying.isDone() && vast();
  }

  private boolean vast() {
    return study != null && study.ranks() >= means.vastRanks();
  }

  /** A new verdict, if it is time for one. */
  Optional<Verdict> judge(List<NodeState> states, RunStatus.Sums totals) {
    collectStudy();
    boolean stopped = Forecast.suits(states, thresholds.stallAfter());
    if (forecast != null) {
      Forecast.Outcome outcome = forecast.check(states);
      if (outcome == Forecast.Outcome.PENDING && Forecast.newest(states) < forecast.deadline()) {
        return Optional.empty();
      }
      Supplier<Verdict> verdict = foreseen;
      forecast = null;
      foreseen = null;
      if (outcome == Forecast.Outcome.FULFILLED) {
        return Optional.of(remember(verdict.get()));
      }
    }
    if (stopped && !totals.ended()) {
      if (Forecast.allIn(states)) {
        forecast =
            new Forecast(states, thresholds.stallAfter(), assumed -> foresee(assumed, totals));
      }
      return Optional.empty();
    }
    long start = clock.nanos();
    if (!due(totals, start)) {
      return Optional.empty();
    }
    Verdict verdict = remember(diagnose(states, known(states, totals)));
    restUntil = judgedAt + (judgedAt - start);
    if (studying == null && judgedAt - study.nextAt() >= 0) {

      studying = new FutureTask<>(() -> study(states));
      studyWaits = true;
      if (!studyingVastJob()) {
        beginStudy();
      }
    }
    return Optional.of(verdict);
  }

  private boolean due(RunStatus.Sums totals, long now) {
    boolean suspect = faulty || totals.idleNanos() >= thresholds.stallAfter().toNanos();
    return totals.ended() || now - judgedAt >= ROUTINE || (suspect && now - restUntil >= 0);
  }

  private Verdict remember(Verdict verdict) {
    faulty = verdict.findings().stream().anyMatch(Finding::hang);
    judgedAt = clock.nanos();
    return verdict;
  }

  private Verdict foresee(List<NodeState> states, RunStatus.Sums totals) {
    Study known = known(states, totals);
    Job job = Job.of(states, thresholds, known.offsets());
    foreseen = Diagnosis.prepare(job, Forecast.newest(states), History.NONE, known.slowdowns());
    return foreseen.get();
  }

  private Study known(List<NodeState> states, RunStatus.Sums totals) {
    if (study == null || study.ranks() != totals.ranks()) {
      Verdict known = study == null ? new Verdict(List.of(), List.of()) : study.slowdowns();
      ClockOffsets offsets = ClockOffsets.estimate(states);
      study = new Study(totals.ranks(), offsets, known, clock.nanos(), Optional.empty());
    }
    return study;
  }

  private Verdict diagnose(List<NodeState> states, Study known) {
    Job job = Job.of(states, thresholds, known.offsets());
    return Diagnosis.diagnose(job, Forecast.newest(states), History.NONE, known.slowdowns());
  }

  /** Returns whether one had ended. */
  private boolean collectStudy() {
    boolean ended = studying != null && studying.isDone();
    if (ended) {
      FutureTask<Study> done = studying;
      studying = null;
      gaveWay = false;
      try {
        study = done.get();
      } catch (ExecutionException | InterruptedException e) {
        // Only a wait can be interrupted, and there is none for a task that is done.
        failure = e.getCause();
        long retryAt = clock.nanos() + REST * ROUTINE;
        study =
            new Study(study.ranks(), study.offsets(), study.slowdowns(), retryAt, Optional.empty());
      }
    }
    return ended;
  }

  private Study study(List<NodeState> states) {
    long start = clock.nanos();
    Job job = Job.of(states, thresholds);
    Verdict slowdowns = Diagnosis.slowdowns(job);
    long end = clock.nanos();
    return new Study(
        RunStatus.Sums.of(states).ranks(),
        job.offsets(),
        slowdowns,
        end + REST * (end - start),
        Optional.empty());
  }

  private Study studyAndJudge(List<NodeState> states, long began) {
    Study found = study(states);
    Routine routine = new Routine(diagnose(states, found), RunStatus.Sums.of(states), began);
    return new Study(
        found.ranks(), found.offsets(), found.slowdowns(), found.nextAt(), Optional.of(routine));
  }
}

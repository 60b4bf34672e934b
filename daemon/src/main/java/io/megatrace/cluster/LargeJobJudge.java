package io.megatrace.cluster;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.History;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.slow.ClockOffsets;
import io.megatrace.diagnose.slow.Slowdowns;
import io.megatrace.state.NodeState;
import io.megatrace.state.timing.Timing;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * Judges a job whose verdict takes too long to work out for every new state, without letting that
 * delay the news of a hang. Slowdowns, the costly part, are found on another thread. The rest is
 * worked out ahead of time when the job stops, promptly while a rank is idle, and otherwise rarely.
 */
final class LargeJobJudge {
  /** Below this many ranks a whole verdict takes a fraction of a second. */
  static final int RANKS = 2048;

  private static final long ROUTINE = TimeUnit.SECONDS.toNanos(30);

  /** A search for slowdowns is followed by a rest of this many times its length. */
  private static final int REST = 3;

  private record Study(ClockOffsets offsets, Verdict slowdowns, long nextAt) {}

  private final Thresholds thresholds;
  private final Watcher.Clock clock;
  private final Executor background;
  private Study study;
  private CompletableFuture<Study> studying;
  private int studiedRanks;
  private Forecast forecast;
  private boolean faulty;
  private long judgedAt;
  private long restUntil;

  LargeJobJudge(Thresholds thresholds, Watcher.Clock clock, Executor background) {
    this.thresholds = thresholds;
    this.clock = clock;
    this.background = background;
    restUntil = clock.nanos();
    judgedAt = restUntil - ROUTINE;
  }

  /** Whether it has no use for the states of a job that is busy. */
  boolean atEase() {
    return forecast == null && !faulty && clock.nanos() - judgedAt < ROUTINE;
  }

  /** A new verdict, if it is time for one. */
  Optional<Verdict> judge(List<NodeState> states, RunStatus.Totals totals) {
    collectStudy();
    boolean stopped = Forecast.suits(states, thresholds.stallAfter());
    if (forecast != null) {
      Forecast.Outcome outcome = forecast.check(states);
      if (outcome == Forecast.Outcome.PENDING && Forecast.newest(states) < forecast.deadline()) {
        return Optional.empty();
      }
      Verdict foreseen = forecast.verdict();
      forecast = null;
      if (outcome == Forecast.Outcome.FULFILLED) {
        return Optional.of(remember(foreseen));
      }
    }
    if (stopped && !totals.ended()) {
      forecast =
          new Forecast(states, thresholds.stallAfter(), assumed -> diagnose(assumed, totals));
      return Optional.empty();
    }
    long start = clock.nanos();
    if (!due(totals, start)) {
      return Optional.empty();
    }
    Verdict verdict = remember(diagnose(states, totals));
    restUntil = judgedAt + (judgedAt - start);
    if (studying == null && judgedAt - study.nextAt() >= 0) {
      List<Timing> timings = timings(states);
      studying = CompletableFuture.supplyAsync(() -> study(timings), background);
    }
    return Optional.of(verdict);
  }

  private boolean due(RunStatus.Totals totals, long now) {
    boolean suspect = faulty || totals.idleNanos() >= thresholds.stallAfter().toNanos();
    return totals.ended() || now - judgedAt >= ROUTINE || (suspect && now - restUntil >= 0);
  }

  private Verdict remember(Verdict verdict) {
    faulty = verdict.findings().stream().anyMatch(Finding::hang);
    judgedAt = clock.nanos();
    return verdict;
  }

  private Verdict diagnose(List<NodeState> states, RunStatus.Totals totals) {
    if (study == null || studiedRanks != totals.ranks()) {
      Verdict known = study == null ? new Verdict(List.of(), List.of()) : study.slowdowns();
      study = new Study(ClockOffsets.estimate(timings(states)), known, clock.nanos());
      studiedRanks = totals.ranks();
    }
    return Diagnosis.diagnose(
        states,
        Forecast.newest(states),
        thresholds,
        History.NONE,
        study.offsets(),
        study.slowdowns());
  }

  private void collectStudy() {
    if (studying != null && studying.isDone()) {
      CompletableFuture<Study> done = studying;
      studying = null;
      study = done.join();
    }
  }

  private Study study(List<Timing> timings) {
    long start = clock.nanos();
    ClockOffsets offsets = ClockOffsets.estimate(timings);
    Verdict slowdowns = Slowdowns.find(timings, offsets);
    long end = clock.nanos();
    return new Study(offsets, slowdowns, end + REST * (end - start));
  }

  private static List<Timing> timings(List<NodeState> states) {
    return states.stream()
        .flatMap(node -> node.ranks().stream())
        .map(rank -> rank.state().timing())
        .toList();
  }
}

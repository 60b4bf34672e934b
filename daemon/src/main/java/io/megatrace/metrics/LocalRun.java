package io.megatrace.metrics;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * One run's figures on this node as of its last flush. It keeps no part of a state, which the
 * daemon goes on changing while a scrape reads these.
 */
final class LocalRun {
  /** Ranks past this many share the label {@code other}. */
  static final int MAX_RANKS = 64;

  private static final long JUDGE_EVERY = TimeUnit.SECONDS.toNanos(1);
  private static final long STUCK_AFTER = TimeUnit.MINUTES.toNanos(1);

  private record Rank(int number, boolean running, long idleNanos, long lostRecords) {}

  private final Labels labels;
  private final OperationTally total = new OperationTally();
  private final long firstSavedAt;
  private OperationTally lastWindow;
  private List<Rank> ranks;
  private List<Finding> findings = List.of();
  private long judgedAt;
  private long savedAt;
  private long windowNanos;
  private long flushDelayNanos;
  private double ringFill;
  private long step;
  private long stepNanos;
  private boolean active;

  LocalRun(String name, long now) {
    labels = Scrape.run(name);
    firstSavedAt = now;
    judgedAt = now - JUDGE_EVERY;
  }

  void update(NodeState state, OperationTally window, long flushDelay, double fill, long now) {
    total.add(window);
    lastWindow = window;
    ranks = state.ranks().stream().map(LocalRun::summarize).toList();
    active = !state.left() && ranks.stream().anyMatch(Rank::running);
    Steps steps = Steps.on(state);
    step = steps.newest();
    stepNanos = steps.recentNanos();
    savedAt = now;
    windowNanos = TimeUnit.MILLISECONDS.toNanos(state.windowMillis());
    flushDelayNanos = flushDelay;
    ringFill = fill;
    if (!active || !holdsWholeJob(state)) {
      findings = List.of();
    } else if (now - judgedAt >= JUDGE_EVERY) {
      judgedAt = now;
      findings =
          Diagnosis.diagnose(List.of(state), state.heartbeat(), Thresholds.DEFAULT).findings();
    }
  }

  long firstSavedAt() {
    return firstSavedAt;
  }

  long savedAt() {
    return savedAt;
  }

  boolean active() {
    return active;
  }

  /** Whether a flush is long overdue. */
  boolean stuck(long now) {
    return active && now - savedAt > STUCK_AFTER + windowNanos;
  }

  void write(Scrape scrape) {
    total.writeTotals(scrape, labels);
    scrape.findings(labels, findings);
    for (int i = 0; i < ranks.size(); i++) {
      Rank rank = ranks.get(i);
      Labels ofRank = labels.add("rank", i < MAX_RANKS ? String.valueOf(rank.number()) : "other");
      scrape.add(Series.LOST_RECORDS, ofRank, rank.lostRecords());
      if (rank.running()) {
        scrape.max(Series.PROGRESS_AGE, ofRank, Scrape.seconds(rank.idleNanos()));
      }
    }
    if (active && stepNanos > 0) {
      scrape.max(Series.STEP, labels, step);
      scrape.max(Series.STEP_DURATION, labels, Scrape.seconds(stepNanos));
    }
    if (active) {
      lastWindow.writeBandwidth(scrape, labels);
      scrape.max(Series.RING_FILL, labels, ringFill);
      scrape.max(Series.FLUSH_DELAY, labels, Scrape.seconds(flushDelayNanos));
      scrape.max(Series.FLUSH_WINDOW, labels, Scrape.seconds(windowNanos));
    }
  }

  private static Rank summarize(NodeState.Rank rank) {
    RankState state = rank.state();
    return new Rank(
        state.info().rank(),
        state.end().isEmpty(),
        rank.aliveAt() - state.lastProgress(),
        state.lostRecords());
  }

  /** A node cannot judge a job that has ranks elsewhere. */
  private static boolean holdsWholeJob(NodeState state) {
    return state.ranks().stream()
        .map(NodeState.Rank::state)
        .allMatch(
            rank ->
                Math.max(rank.info().worldSize(), rank.commSize(rank.info().world()))
                    == state.ranks().size());
  }
}

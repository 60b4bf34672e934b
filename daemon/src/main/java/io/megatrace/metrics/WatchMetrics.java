package io.megatrace.metrics;

import io.megatrace.watch.RunStatus;
import io.megatrace.watch.Watcher;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.Supplier;

/** Serves what a watcher sees: a few series for each job, however many ranks it has. */
public final class WatchMetrics implements Closeable {
  static final int MAX_RUNS = 500;

  private static final Duration STUCK_AFTER = Duration.ofMinutes(1);

  /** Past the limit, the jobs with findings and then the largest keep their series. */
  private static final Comparator<RunStatus> PRIORITY =
      Comparator.comparing((RunStatus run) -> run.findings().isEmpty())
          .thenComparing(run -> -run.totals().running())
          .thenComparing(RunStatus::name);

  private final Supplier<Watcher.Status> watcher;
  private final MetricsServer server;

  /** Starts serving. */
  public WatchMetrics(InetSocketAddress address, Supplier<Watcher.Status> watcher)
      throws IOException {
    this.watcher = watcher;
    server = new MetricsServer(address, this::collect, () -> trouble(watcher.get()));
  }

  @Override
  public void close() {
    server.close();
  }

  private MetricSnapshots collect() {
    Watcher.Status status = watcher.get();
    Scrape scrape = new Scrape();
    scrape.add(Series.SOURCE_UP, Labels.EMPTY, trouble(status).isEmpty() ? 1 : 0);
    long lag = status.lag().toNanos() + System.nanoTime() - status.at();
    scrape.add(Series.LAG, Labels.EMPTY, Scrape.seconds(lag));
    scrape.add(Series.REJECTED, Labels.EMPTY, status.rejected());
    scrape.add(
        Series.HELD_RUNS, Labels.EMPTY, status.runs().stream().filter(RunStatus::held).count());
    scrape.add(Series.OMITTED_RUNS, Labels.EMPTY, status.runs().size() - MAX_RUNS);
    status.runs().stream().sorted(PRIORITY).limit(MAX_RUNS).forEach(run -> add(scrape, run));
    return scrape.finish();
  }

  private static void add(Scrape scrape, RunStatus status) {
    Labels run = Scrape.run(status.name());
    RunStatus.Sums totals = status.totals();
    scrape.findings(run, status.findings());
    scrape.add(Series.RUN_RANKS, run, totals.ranks());
    scrape.add(Series.RUN_OPERATIONS, run, totals.operations());
    scrape.add(Series.RUN_BYTES, run, totals.bytes());
    scrape.add(Series.RUN_LOST_RECORDS, run, totals.lostRecords());
    scrape.max(Series.RUN_VERDICT, run, Scrape.seconds(status.verdictNanos()));
    if (totals.running() > 0 && totals.stepNanos() > 0) {
      scrape.max(Series.RUN_STEP, run, totals.step());
      scrape.max(Series.RUN_STEP_DURATION, run, Scrape.seconds(totals.stepNanos()));
    }
    if (totals.running() > 0) {
      scrape.max(Series.RUN_PROGRESS_AGE, run, Scrape.seconds(totals.idleNanos()));
      scrape.max(
          Series.RUN_HEARTBEAT_AGE, run, Scrape.seconds(System.nanoTime() - status.heardAt()));
    }
  }

  private static Optional<String> trouble(Watcher.Status status) {
    boolean stuck = System.nanoTime() - status.at() > STUCK_AFTER.toNanos();
    return stuck ? Optional.of("the watcher has been stuck for over a minute") : status.trouble();
  }
}

package io.megatrace.metrics;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.record.EventBatch;
import io.megatrace.state.NodeState;
import io.megatrace.watch.StateSource;
import io.megatrace.watch.kafka.StatePublisher;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/**
 * Measures and serves one node's runs. Several threads may call it, as long as all of one run's
 * calls come from one.
 */
public final class DaemonMetrics implements Closeable {
  static final int MAX_RUNS = 16;

  private static final Comparator<LocalRun> PRIORITY =
      Comparator.comparing(LocalRun::active).thenComparing(LocalRun::firstSavedAt).reversed();

  private record Seat(long process, int seat) {
    Seat(RankInfo rank) {
      this(rank.process(), rank.seat());
    }
  }

  private record RunKey(Path logPath, String name) {}

  /** What one rank did since its run's last flush. */
  private static final class Meter {
    private final OperationTally tally = new OperationTally();
    private final OperationAssembler assembler = new OperationAssembler(tally::finished);
    private volatile long usedAt;

    Meter(long now) {
      usedAt = now;
    }

    void accept(Event event) {
      if (event instanceof Operation operation && !operation.captured()) {
        tally.started(operation);
      }
      assembler.accept(event);
    }
  }

  private final Map<Seat, Meter> meters = new ConcurrentHashMap<>();
  private final Map<RunKey, LocalRun> runs = new HashMap<>();
  private final Optional<StatePublisher> publisher;
  private final LongSupplier clock;
  private final MetricsServer server;

  /** Starts serving. {@code clock} gives monotonic nanoseconds. */
  public DaemonMetrics(
      InetSocketAddress address, Optional<StatePublisher> publisher, LongSupplier clock)
      throws IOException {
    this.publisher = publisher;
    this.clock = clock;
    server = new MetricsServer(address, this::collect, this::trouble);
  }

  /** Takes a rank's next events. */
  public void events(RankInfo rank, EventBatch batch) {
    batch.forEach(meter(rank)::accept);
  }

  /** Shows a run's figures as of this flush. */
  public void saved(NodeState state, Path logPath, long flushDelayNanos, double ringFill) {
    long now = clock.getAsLong();
    OperationTally window = new OperationTally();
    for (NodeState.Rank rank : state.ranks()) {
      Seat seat = new Seat(rank.state().info());
      Meter meter = rank.state().end().isPresent() ? meters.remove(seat) : meters.get(seat);
      if (meter != null) {
        window.add(meter.tally);
        meter.tally.clear();
        meter.usedAt = now;
      }
    }
    synchronized (runs) {
      forgetOld(now);
      runs.computeIfAbsent(new RunKey(logPath, state.run()), key -> new LocalRun(key.name(), now))
          .update(state, window, flushDelayNanos, ringFill, now);
    }
  }

  @Override
  public void close() {
    server.close();
  }

  private Meter meter(RankInfo rank) {
    Seat seat = new Seat(rank);
    Meter meter = meters.get(seat);
    if (meter == null) {
      meter = new Meter(clock.getAsLong());
      meters.put(seat, meter);
    }
    return meter;
  }

  private MetricSnapshots collect() {
    Scrape scrape = new Scrape();
    synchronized (runs) {
      forgetOld(clock.getAsLong());
      scrape.add(Series.OMITTED_RUNS, Labels.EMPTY, runs.size() - MAX_RUNS);
      runs.values().stream().sorted(PRIORITY).limit(MAX_RUNS).forEach(run -> run.write(scrape));
    }
    publisher.ifPresent(
        kafka -> {
          scrape.add(Series.KAFKA_UP, Labels.EMPTY, kafka.up() ? 1 : 0);
          scrape.add(Series.KAFKA_SENT, Labels.EMPTY, kafka.sentBytes());
        });
    return scrape.finish();
  }

  private Optional<String> trouble() {
    long now = clock.getAsLong();
    synchronized (runs) {
      return runs.values().stream().anyMatch(run -> run.stuck(now))
          ? Optional.of("a running job's flush is more than a minute overdue")
          : Optional.empty();
    }
  }

  /** A run that has not said its last word stays, since its silence is what health reports. */
  private void forgetOld(long now) {
    long limit = StateSource.FORGET_AFTER.toNanos();
    runs.values().removeIf(run -> !run.active() && now - run.savedAt() > limit);
    meters.values().removeIf(meter -> now - meter.usedAt > limit);
  }
}

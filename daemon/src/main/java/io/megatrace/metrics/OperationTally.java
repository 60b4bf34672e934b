package io.megatrace.metrics;

import io.megatrace.event.DataTypes;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.operation.Execution;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.EnumMap;
import java.util.Map;

/** Counts, bytes and durations by kind of operation. */
final class OperationTally {
  private static final class Figures {
    private final Durations enqueue = new Durations();
    private final Durations gpu = new Durations();
    private long operations;
    private double bytes;
    private double busBytes;
    private long busNanos;
  }

  private final Map<OpKind, Figures> kinds = new EnumMap<>(OpKind.class);

  /** An operation counts at its entry, so that one that hangs is counted too. */
  void started(Operation operation) {
    Figures figures = of(operation.kind());
    figures.operations++;
    figures.bytes += (double) Math.max(0, operation.count()) * DataTypes.size(operation.dataType());
  }

  void finished(Execution execution) {
    Figures figures = of(execution.operation().kind());
    if (execution.enqueueNanos() >= 0) {
      figures.enqueue.observe(execution.enqueueNanos());
    }
    long gpuNanos = execution.kernel().gpuNanos();
    if (gpuNanos > 0) {
      figures.gpu.observe(gpuNanos);
      double bytesPerNano = execution.busBandwidth();
      if (!Double.isNaN(bytesPerNano)) {
        figures.busBytes += bytesPerNano * gpuNanos;
        figures.busNanos += gpuNanos;
      }
    }
  }

  void add(OperationTally other) {
    other.kinds.forEach(
        (kind, more) -> {
          Figures figures = of(kind);
          figures.operations += more.operations;
          figures.bytes += more.bytes;
          figures.busBytes += more.busBytes;
          figures.busNanos += more.busNanos;
          figures.enqueue.add(more.enqueue);
          figures.gpu.add(more.gpu);
        });
  }

  void clear() {
    kinds.clear();
  }

  void writeTotals(Scrape scrape, Labels run) {
    kinds.forEach(
        (kind, figures) -> {
          Labels labels = run.add("op", kind.label());
          scrape.add(Series.OPERATIONS, labels, figures.operations);
          scrape.add(Series.BYTES, labels, figures.bytes);
          scrape.add(Series.ENQUEUE_DURATION, labels, figures.enqueue);
          if (!figures.gpu.isEmpty()) {
            scrape.add(Series.GPU_DURATION, labels, figures.gpu);
            scrape.add(Series.BUS_BYTES, labels, figures.busBytes);
          }
        });
  }

  void writeBandwidth(Scrape scrape, Labels run) {
    kinds.forEach(
        (kind, figures) -> {
          if (figures.busNanos > 0) {
            double perSecond = figures.busBytes / Scrape.seconds(figures.busNanos);
            scrape.max(Series.BUS_BANDWIDTH, run.add("op", kind.label()), perSecond);
          }
        });
  }

  private Figures of(OpKind kind) {
    return kinds.computeIfAbsent(kind, unused -> new Figures());
  }
}

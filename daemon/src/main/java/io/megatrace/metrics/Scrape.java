package io.megatrace.metrics;

import io.megatrace.diagnose.Finding;
import io.megatrace.text.Text;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleBinaryOperator;

/**
 * The samples of one scrape. They are made afresh each time, so a run's series end with the run.
 * Samples that share their labels are merged, since one repeat would fail the whole scrape.
 */
final class Scrape {
  private static final int MAX_LABEL_LENGTH = 128;
  private static final double NANOS = 1e9;

  private final Map<Series, Map<Labels, Double>> values = new EnumMap<>(Series.class);
  private final Map<Series, Map<Labels, Durations>> histograms = new EnumMap<>(Series.class);

  /** The label that names a run. */
  static Labels run(String name) {
    String text = Text.printable(name);
    boolean fits = text.codePointCount(0, text.length()) <= MAX_LABEL_LENGTH;
    return Labels.of(
        "run", fits ? text : text.substring(0, text.offsetByCodePoints(0, MAX_LABEL_LENGTH)));
  }

  static double seconds(long nanos) {
    return Math.max(0, nanos) / NANOS;
  }

  void add(Series series, Labels labels, double value) {
    merge(series, labels, value, Double::sum);
  }

  void add(Series series, Labels labels, Durations durations) {
    histograms
        .computeIfAbsent(series, unused -> new HashMap<>())
        .computeIfAbsent(labels, unused -> new Durations())
        .add(durations);
  }

  void max(Series series, Labels labels, double value) {
    merge(series, labels, value, Math::max);
  }

  void findings(Labels run, List<Finding> findings) {
    for (Finding finding : findings) {
      Labels kind = run.add("kind", finding.kind().label());
      String effect = finding.kind().slowdown() ? "slowdown" : finding.hang() ? "hang" : "fault";
      add(Series.FINDINGS, kind.add("effect", effect), 1);
      if (effect.equals("hang")) {
        max(Series.HANG_DURATION, kind, seconds(finding.durationNanos()));
      }
    }
  }

  MetricSnapshots finish() {
    MetricSnapshots.Builder all = MetricSnapshots.builder();
    values.forEach(
        (series, points) ->
            all.metricSnapshot(series.counter() ? counter(series, points) : gauge(series, points)));
    histograms.forEach(
        (series, points) -> {
          var histogram = HistogramSnapshot.builder().name(series.metric()).help(series.help());
          points.forEach((labels, durations) -> histogram.dataPoint(durations.snapshot(labels)));
          all.metricSnapshot(histogram.build());
        });
    return all.build();
  }

  private void merge(Series series, Labels labels, double value, DoubleBinaryOperator how) {
    values
        .computeIfAbsent(series, unused -> new HashMap<>())
        .merge(labels, Math.max(0, value), how::applyAsDouble);
  }

  private static CounterSnapshot counter(Series series, Map<Labels, Double> points) {
    var counter =
        CounterSnapshot.builder().name(series.metric().replace("_total", "")).help(series.help());
    points.forEach(
        (labels, value) ->
            counter.dataPoint(
                CounterDataPointSnapshot.builder().labels(labels).value(value).build()));
    return counter.build();
  }

  private static GaugeSnapshot gauge(Series series, Map<Labels, Double> points) {
    var gauge = GaugeSnapshot.builder().name(series.metric()).help(series.help());
    points.forEach(
        (labels, value) ->
            gauge.dataPoint(GaugeDataPointSnapshot.builder().labels(labels).value(value).build()));
    return gauge.build();
  }
}

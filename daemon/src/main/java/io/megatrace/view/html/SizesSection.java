package io.megatrace.view.html;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.operation.Execution;
import io.megatrace.text.Text;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.HdrHistogram.DoubleHistogram;

/** Bandwidth by message size; without GPU times, how many calls had each size. */
final class SizesSection {
  /** The operations of one kind whose size rounds down to one power of two. */
  private static final class Bucket {
    private final DoubleHistogram bandwidths = new DoubleHistogram(2);
    private long calls;

    boolean timed() {
      return bandwidths.getTotalCount() > 0;
    }

    String bandwidth(double percentile) {
      return timed() ? significant(bandwidths.getValueAtPercentile(percentile)) : "";
    }
  }

  /** Keeps the histograms within their range, whatever a damaged timer says. */
  private static final double LEAST_GBPS = 1e-8;

  private static final double MOST_GBPS = 1e6;

  private final Map<OpKind, TreeMap<Integer, Bucket>> byBytes = new EnumMap<>(OpKind.class);
  private final Map<OpKind, TreeMap<Integer, Bucket>> byElements = new EnumMap<>(OpKind.class);
  private boolean timed;
  private long shared;
  private long calls;

  void accept(Execution execution) {
    calls++;
    boolean sized = execution.bytes() != Event.UNKNOWN;
    long size = sized ? execution.bytes() : execution.operation().count();
    if (size <= 0) {
      return;
    }
    Bucket bucket =
        (sized ? byBytes : byElements)
            .computeIfAbsent(execution.operation().kind(), kind -> new TreeMap<>())
            .computeIfAbsent(63 - Long.numberOfLeadingZeros(size), power -> new Bucket());
    bucket.calls++;
    double bandwidth = execution.busBandwidth();
    if (bandwidth >= LEAST_GBPS && bandwidth <= MOST_GBPS) {
      bucket.bandwidths.recordValue(bandwidth);
      timed = true;
      shared += execution.kernel().shared() ? 1 : 0;
    }
  }

  /** {@code sample} says whose operations these are, unless they are every rank's. */
  void write(Html html, String sample) {
    html.section("bandwidth", "Bandwidth by message size");
    Map<OpKind, TreeMap<Integer, Bucket>> kinds = byBytes.isEmpty() ? byElements : byBytes;
    if (kinds.isEmpty()) {
      html.lede(calls == 0 ? "No operation was recorded." : "No operation moved any data.").close();
      return;
    }
    html.lede(
        timed
            ? "Median bus bandwidth from GPU time, which includes waiting for late ranks."
            : "Bandwidth needs GPU time, and this recording has none: run the job with"
                + " MEGATRACE_DETAIL=gpu. Shown instead is how many calls had each size.");
    html.chart("sizes", "A chart of the table below", data(kinds));
    if (shared > 0) {
      html.aside(
          Text.count(shared, "operation")
              + " shared a kernel with others, so their bandwidth is a lower bound.");
    }
    long shown =
        kinds.values().stream().flatMap(k -> k.values().stream()).mapToLong(b -> b.calls).sum();
    if (shown < calls) {
      html.aside(
          "Left out: "
              + Text.count(calls - shown, "call")
              + " with no data or of an unknown type.");
    }
    if (!sample.isEmpty()) {
      html.aside(sample);
    }
    table(html, kinds);
    html.close();
  }

  private String size(int power) {
    return byBytes.isEmpty()
        ? Text.bytes(1L << power).replaceAll(" |B", "")
        : Text.bytes(1L << power);
  }

  private Map<String, Object> data(Map<OpKind, TreeMap<Integer, Bucket>> kinds) {
    Predicate<Bucket> drawn = bucket -> !timed || bucket.timed();
    int least = kinds.values().stream().mapToInt(TreeMap::firstKey).min().orElseThrow();
    int most = kinds.values().stream().mapToInt(TreeMap::lastKey).max().orElseThrow();
    int first = Math.max(0, least - 1);
    List<String> sizes = new ArrayList<>();
    for (int power = first; power <= Math.min(62, most + 1); power++) {
      sizes.add(size(power));
    }
    List<Object> series = new ArrayList<>();
    kinds.forEach(
        (kind, buckets) -> {
          List<Object> points =
              buckets.entrySet().stream()
                  .filter(entry -> drawn.test(entry.getValue()))
                  .map(entry -> point(entry.getKey() - first, entry.getValue()))
                  .toList();
          if (!points.isEmpty()) {
            series.add(Map.of("name", kind.label(), "points", points));
          }
        });
    String unit = byBytes.isEmpty() ? "Elements" : "Message size";
    return Map.of(
        "bandwidth", timed,
        "sizes", sizes,
        "series", series,
        "sizeAxis", unit + ", rounded down to a power of two",
        "valueAxis", timed ? "Bus bandwidth, GB/s" : "Calls");
  }

  private Object point(int column, Bucket bucket) {
    String calls = Text.count(bucket.calls, "call");
    return timed
        ? List.of(
            column,
            bucket.bandwidths.getValueAtPercentile(50),
            bucket.bandwidth(50) + " GB/s, " + calls)
        : List.of(column, bucket.calls, calls);
  }

  private void table(Html html, Map<OpKind, TreeMap<Integer, Bucket>> kinds) {
    List<String> headings =
        List.of("Operation", "Size from", "Calls", "Median GB/s", "Slowest 1%", "Fastest");
    int columns = timed ? headings.size() : 3;
    List<List<String>> rows = new ArrayList<>();
    kinds.forEach(
        (kind, buckets) ->
            buckets.forEach((power, b) -> rows.add(row(kind, power, b).subList(0, columns))));
    html.foldedTable("The figures as a table", headings.subList(0, columns), rows);
  }

  private List<String> row(OpKind kind, int power, Bucket bucket) {
    return List.of(
        kind.label(),
        size(power),
        Long.toString(bucket.calls),
        bucket.bandwidth(50),
        bucket.bandwidth(1),
        bucket.bandwidth(100));
  }

  private static String significant(double value) {
    return new BigDecimal(value, new MathContext(3)).toPlainString();
  }
}

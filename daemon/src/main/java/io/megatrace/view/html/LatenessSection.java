package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The heat map of lateness by rank and time. A large job's ranks are pooled into bands that show
 * their worst member, while the culprits and the latest ranks keep rows of their own.
 */
final class LatenessSection {
  private static final int MAX_SINGLE_ROWS = 32;
  private static final int BANDS = 16;
  private static final int CULPRIT_ROWS = 16;
  private static final int WORST_ROWS = 3;
  private static final int MIN_COLUMNS = 8;
  private static final int MAX_COLUMNS = 80;
  private static final long NOTICEABLE_NANOS = 1_000_000;

  /** At {@code time}, a rank reached a meeting {@code nanos} after everybody else. */
  record Late(int rank, long time, long nanos) {}

  private record Row(String label, List<Integer> ranks) {}

  private final List<Late> samples;
  private final List<Integer> ranks;
  private final List<Finding> findings;
  private final long origin;
  private final boolean compared;
  private final Map<Integer, Finding> accused = new LinkedHashMap<>();
  private final Map<Integer, Long> totals = new HashMap<>();

  /** {@code ranks} are those with a log, and the time axis counts from {@code origin}. */
  LatenessSection(List<Late> samples, List<Integer> ranks, List<Finding> findings, long origin) {
    this.samples = new ArrayList<>(samples);
    this.compared = !samples.isEmpty();
    this.findings = findings;
    this.origin = origin;
    findings.forEach(f -> f.culprits().forEach(rank -> accused.putIfAbsent(rank, f)));
    this.ranks =
        Stream.concat(ranks.stream(), accused.keySet().stream()).distinct().sorted().toList();
    for (Finding finding : findings) {
      if (finding.hang()) {
        finding
            .culprits()
            .forEach(
                rank -> this.samples.add(new Late(rank, finding.since(), finding.durationNanos())));
      }
    }
    this.samples.forEach(late -> totals.merge(late.rank(), late.nanos(), Long::sum));
  }

  void write(Html html) {
    html.section("lateness", "Lateness by rank and time");
    if (samples.isEmpty()) {
      html.lede(
              "After its start-up, the run has too few operations that ranks share to compare"
                  + " them.")
          .close();
      return;
    }
    html.lede(
        "How long each rank kept others waiting through a delay of its own: the longest seen in"
            + " each cell, and the total on the right. A blank column had nothing to compare.");
    List<Row> rows = rows();
    html.chart("lateness", "A heat map of lateness; the table below has the totals", data(rows));
    if (ranks.size() > MAX_SINGLE_ROWS) {
      html.aside(
          "Ranks at fault and the latest ranks have their own rows. Each band pools the others and"
              + " shows the worst of them.");
    }
    if (accused.values().stream().anyMatch(Finding::hang)) {
      html.aside("A hang counts as one delay of the ranks at fault, in the column where it began.");
    }
    List<List<String>> table = rows.stream().map(row -> List.of(row.label(), note(row))).toList();
    html.foldedTable("The totals as a table", List.of("Ranks", "Kept others waiting"), table);
    html.close();
  }

  private List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    if (ranks.size() <= MAX_SINGLE_ROWS) {
      ranks.forEach(rank -> rows.add(single(rank)));
      return rows;
    }
    List<Integer> culprits = List.copyOf(accused.keySet());
    culprits.stream().limit(CULPRIT_ROWS).forEach(rank -> rows.add(single(rank)));
    if (culprits.size() > CULPRIT_ROWS) {
      List<Integer> more = culprits.subList(CULPRIT_ROWS, culprits.size());
      rows.add(new Row(Text.count(more.size(), "more rank"), more));
    }
    Set<Integer> rest = new LinkedHashSet<>(ranks);
    culprits.forEach(rest::remove);
    for (int rank : latest(rest)) {
      rows.add(single(rank));
      rest.remove(rank);
    }
    int width = Math.floorDiv(ranks.size() + BANDS - 1, BANDS);
    for (int first = 0; first < ranks.size(); first += width) {
      List<Integer> band = ranks.subList(first, Math.min(ranks.size(), first + width));
      String label = "ranks " + band.get(0) + "-" + band.get(band.size() - 1);
      rows.add(new Row(label, band.stream().filter(rest::contains).toList()));
    }
    rows.removeIf(row -> row.ranks().isEmpty());
    return rows;
  }

  private List<Integer> latest(Set<Integer> among) {
    return among.stream()
        .filter(rank -> total(rank) >= NOTICEABLE_NANOS)
        .sorted(Comparator.comparingLong(this::total).reversed())
        .limit(WORST_ROWS)
        .toList();
  }

  private static Row single(int rank) {
    return new Row("rank " + rank, List.of(rank));
  }

  private long total(int rank) {
    return totals.getOrDefault(rank, 0L);
  }

  private String note(Row row) {
    long worst = row.ranks().stream().mapToLong(this::total).max().orElse(0);
    String total = worst == 0 ? "none" : Text.duration(worst);
    Finding finding = accused.get(row.ranks().get(0));
    return finding == null ? total : total + " · " + finding.kind().label();
  }

  private Map<String, Object> data(List<Row> rows) {
    LongSummaryStatistics times = samples.stream().mapToLong(Late::time).summaryStatistics();
    int columns = Math.max(MIN_COLUMNS, Math.min(MAX_COLUMNS, samples.size() / 2));
    long start = compared ? times.getMin() : Math.min(origin, times.getMin());
    long step = (times.getMax() - start) / columns + 1;
    List<String> labels = new ArrayList<>();
    int decimals = (int) Math.max(0, Math.min(6, Math.ceil(9 - Math.log10(step))));
    for (int column = 0; column < columns; column++) {
      double seconds = (start - origin + (column + 0.5) * step) / 1e9;
      labels.add(String.format(Locale.ROOT, "%,." + decimals + "f s", seconds));
    }
    return Map.of(
        "rows",
        rows.stream().map(this::rowData).toList(),
        "columns",
        labels,
        "cells",
        cells(rows, columns, start, step),
        "timeAxis",
        "Time since " + ReportWords.time(origin),
        "slowdown",
        !findings.isEmpty() && findings.get(0).kind().slowdown());
  }

  private Map<String, Object> rowData(Row row) {
    boolean culprit = accused.containsKey(row.ranks().get(0));
    return Map.of("label", row.label(), "note", note(row), "culprit", culprit);
  }

  private List<Object> cells(List<Row> rows, int columns, long start, long step) {
    Map<Integer, Integer> rowOfRank = new HashMap<>();
    for (int row = 0; row < rows.size(); row++) {
      for (int rank : rows.get(row).ranks()) {
        rowOfRank.put(rank, row);
      }
    }
    long[][] worst = new long[columns][];
    for (Late late : samples) {
      int column = (int) ((late.time() - start) / step);
      if (worst[column] == null) {
        worst[column] = new long[rows.size()];
      }
      Integer row = rowOfRank.get(late.rank());
      if (row != null) {
        worst[column][row] = Math.max(worst[column][row], late.nanos());
      }
    }
    List<Object> cells = new ArrayList<>();
    for (int column = 0; column < columns; column++) {
      for (int row = 0; worst[column] != null && row < rows.size(); row++) {
        long nanos = worst[column][row];
        cells.add(List.of(column, row, nanos / 1e6, Text.duration(nanos)));
      }
    }
    return cells;
  }
}

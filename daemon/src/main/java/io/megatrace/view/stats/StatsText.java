package io.megatrace.view.stats;

import io.megatrace.diagnose.explain.CommText;
import io.megatrace.diagnose.explain.StepText;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.event.Event;
import io.megatrace.text.Text;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** {@link Stats} as a table for each communicator. */
public final class StatsText {
  private static final String LAYOUT = "%-13s %13s %9s %9s  %8s %8s %8s  %8s %8s %8s  %8s %8s";
  private static final String GROUPS =
      String.format(
          "%47s  %-26s  %-26s  %s",
          "", "------ enqueue time ------", "-------- GPU time --------", "------ GB/s -----");
  private static final String HEADINGS =
      String.format(
          LAYOUT,
          (Object[]) "operation size count bytes p50 p99 max p50 p99 max algbw busbw".split(" "));
  private static final String NONE = "-";

  private StatsText() {}

  /** Writes the steps, the tables, then the notes. */
  public static void write(Stats stats, Breakdown by, PrintWriter out) {
    out.println(
        "Run "
            + Text.printable(stats.run())
            + ": "
            + Text.count(stats.total(row -> row.count), "operation")
            + " on "
            + Text.count(stats.ranks(), "rank")
            + ", each rank's call counted");
    Steps steps = stats.job().steps();
    if (steps.count() > 0) {
      out.println(
          StepText.of(steps) + steps.parts().map(parts -> ": " + StepText.of(parts)).orElse(""));
    }
    if (by == Breakdown.COMMUNICATOR) {
      writeCommunicators(stats, out);
    } else {
      out.println();
      writeRanks(stats, by, out);
    }
    List<String> notes = stats.notes();
    if (!notes.isEmpty()) {
      out.println();
      notes.forEach(note -> out.println("note: " + Text.printable(note)));
    }
  }

  private static void writeCommunicators(Stats stats, PrintWriter out) {
    StatsRow previous = null;
    for (StatsRow row : stats.rows()) {
      if (previous == null || previous.key.comm() != row.key.comm()) {
        out.println();
        out.println(title(row, stats.labels()));
        out.println(GROUPS);
        out.println(HEADINGS);
      }
      out.println(String.format(LAYOUT, cells(row).toArray()));
      previous = row;
    }
  }

  private static void writeRanks(Stats stats, Breakdown by, PrintWriter out) {
    Columns table =
        new Columns(
            2,
            "host",
            "ranks",
            "calls",
            "bytes",
            "enqueue time",
            "step",
            "on host",
            "GPU's own",
            "communication");
    for (RankFigures group : RankFigures.of(stats, by)) {
      List<String> cells =
          new ArrayList<>(
              List.of(
                  group.host().isEmpty() ? NONE : group.host(),
                  Text.ranges(group.ranks()),
                  String.format(Locale.ROOT, "%,d", group.totals().calls),
                  Text.bytes(group.totals().bytes),
                  Text.duration(group.totals().enqueueNanos),
                  group.stepNanos() == 0 ? NONE : Text.duration(group.stepNanos())));
      for (StepParts.Part part : StepParts.Part.values()) {
        cells.add(group.parts().map(parts -> Text.duration(parts.of(part))).orElse(NONE));
      }
      table.add(cells);
    }
    table.write(out);
  }

  private static String title(StatsRow row, CommLabels labels) {
    if (row.key.comm() == 0) {
      return "Other communicators";
    }
    return "Communicator "
        + Text.hash(row.key.comm())
        + (row.name.isEmpty() ? "" : " \"" + Text.printable(row.name) + "\"")
        + (row.ranks == Event.UNKNOWN ? "" : ", " + Text.count(row.ranks, "rank"))
        + labels.of(row.key.comm()).map(label -> ": " + CommText.withGroupHash(label)).orElse("");
  }

  private static List<String> cells(StatsRow row) {
    StatsRow.Key key = row.key;
    String size =
        key.inElements() ? Long.toUnsignedString(key.size()) + " el" : Text.bytes(key.size());
    List<String> cells = new ArrayList<>();
    cells.add(key.kind().label());
    cells.add(key.upTo() ? "<=" + size : size);
    cells.add(String.format(Locale.ROOT, "%,d", row.count));
    cells.add(key.inElements() ? NONE : Text.bytes(row.bytes));
    for (Times times : List.of(row.enqueue, row.gpu)) {
      for (long nanos : new long[] {times.percentile(50), times.percentile(99), times.max()}) {
        cells.add(times.count() == 0 ? NONE : Text.duration(nanos));
      }
    }
    cells.add(rate(row.algorithmBandwidth()));
    cells.add(rate(row.busBandwidth()));
    return cells;
  }

  private static String rate(double gigabytes) {
    if (Double.isNaN(gigabytes)) {
      return NONE;
    }
    if (gigabytes > 0 && gigabytes < 0.0001) {
      return "<0.0001";
    }
    return new BigDecimal(gigabytes, new MathContext(3)).toPlainString();
  }
}

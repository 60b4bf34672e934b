package io.megatrace.view.stats;

import io.megatrace.diagnose.explain.StepText;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.text.Text;
import java.io.PrintWriter;
import java.util.List;
import java.util.function.DoubleFunction;
import java.util.function.Function;

/** {@link RunChanges} as a sentence and a few tables. */
public final class ChangesText {
  private static final int MOST_ROWS = 12;
  private static final int MOST_VALUES = 6;
  private static final String NONE = "-";

  private ChangesText() {}

  /** Writes the answer first, and the notes last. */
  public static void write(RunChanges changes, PrintWriter out) {
    out.println(summary(changes));
    out.println();
    steps(changes).write(out);
    table(
        out,
        "Calls that changed, for one rank in one step",
        new Columns(2, "communicator", "operation", "calls", "bytes", "time on the GPU"),
        changes.calls(),
        ChangesText::cells);
    table(
        out,
        "Ranks whose host and GPU changed unlike the others'",
        new Columns(2, "rank", "host", "in a step"),
        changes.ranks(),
        rank ->
            List.of(
                Integer.toString(rank.rank()),
                pair(rank.hostBefore(), rank.hostAfter()),
                signed(rank.nanos())));
    table(
        out,
        "What was set up differently",
        new Columns(3, "", "only before", "only after"),
        changes.setUp,
        difference ->
            List.of(difference.what(), few(difference.before()), few(difference.after())));
    if (!changes.notes.isEmpty()) {
      out.println();
      changes.notes.forEach(note -> out.println("note: " + Text.printable(note)));
    }
  }

  static String summary(RunChanges changes) {
    double ratio = changes.ratio();
    if (Double.isNaN(ratio)) {
      return "Step time cannot be compared: one of the runs has no steps.";
    } else if (!changes.differs()) {
      return "Steps take about as long as before.";
    }
    return "Steps take "
        + Text.figure(Math.abs(ratio - 1) * 100)
        + (ratio > 1 ? "% longer" : "% less time")
        + changes
            .cause()
            .map(
                part ->
                    (part == changes.growth().orElseThrow().largest()
                            ? ", and most of the difference is in "
                            : ", and the ranks' waits changed along with ")
                        + StepText.of(part))
            .orElse("")
        + ".";
  }

  private static Columns steps(RunChanges changes) {
    Steps before = changes.before.job().steps();
    Steps after = changes.after.job().steps();
    Columns table = new Columns(1, "", "before", "after", "change");
    table.add(List.of("run", changes.before.run(), changes.after.run(), ""));
    table.add(List.of("steps", Long.toString(before.count()), Long.toString(after.count()), ""));
    if (!Double.isNaN(changes.ratio())) {
      table.add(times("median step", before.medianNanos(), after.medianNanos()));
    }
    if (changes.growth().isPresent()) {
      for (StepParts.Part part : StepParts.Part.values()) {
        table.add(
            times(
                "  " + StepText.of(part),
                before.parts().orElseThrow().of(part),
                after.parts().orElseThrow().of(part)));
      }
    }
    return table;
  }

  private static List<String> times(String what, long before, long after) {
    return List.of(what, Text.duration(before), Text.duration(after), signed(after - before));
  }

  private static List<String> cells(RunChanges.OfCall call) {
    CallCost before = call.before();
    CallCost after = call.after();
    return List.of(
        call.key().comm(),
        call.key().operation(),
        pair(before.calls(), after.calls(), Text::figure),
        pair(before.bytes(), after.bytes(), bytes -> Text.bytes(Math.round(bytes))),
        pair(
            before.nanos(),
            after.nanos(),
            nanos -> Double.isNaN(nanos) ? NONE : Text.duration(Math.round(nanos))));
  }

  private static <T> void table(
      PrintWriter out, String title, Columns table, List<T> rows, Function<T, List<String>> cells) {
    if (!rows.isEmpty()) {
      out.println();
      out.println(title + ":");
      rows.stream().limit(MOST_ROWS).map(cells).forEach(table::add);
      table.write(out);
    }
    if (rows.size() > MOST_ROWS) {
      out.println("and " + (rows.size() - MOST_ROWS) + " more, which --json lists");
    }
  }

  private static String pair(double before, double after, DoubleFunction<String> words) {
    return pair(words.apply(before), words.apply(after));
  }

  private static String pair(String before, String after) {
    return before.equals(after) ? before : before + " -> " + after;
  }

  private static String signed(long nanos) {
    return (nanos > 0 ? "+" : "") + Text.duration(nanos);
  }

  private static String few(List<String> values) {
    if (values.size() <= MOST_VALUES) {
      return values.isEmpty() ? NONE : String.join(", ", values);
    }
    return few(values.subList(0, MOST_VALUES)) + " and " + (values.size() - MOST_VALUES) + " more";
  }
}

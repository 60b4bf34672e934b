package io.megatrace.view.runs;

import io.megatrace.text.Text;
import io.megatrace.view.runs.RunSummary.Blame;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;

/** The list of runs as tables. */
public final class RunsText {
  private static final int MOST_NAMES = 5;
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss").withZone(ZoneId.systemDefault());

  private RunsText() {}

  /** Prints the runs, the suspects and the notes. */
  public static void print(RunList list, PrintWriter out) {
    if (list.runs().isEmpty()) {
      out.println("No runs.");
    } else {
      table(
          List.of("RUN", "STARTED", "LENGTH", "RANKS", "HOSTS", "STEPS", "END", "VERDICT"),
          list.runs().stream().map(run -> cells(list, run)).toList(),
          out);
    }
    List<Suspect> hosts = Suspect.hosts(list);
    List<List<String>> suspects = new ArrayList<>();
    hosts.forEach(host -> suspects.add(cells(host, "any")));
    for (Suspect gpu : Suspect.gpus(list)) {
      suspects.add(cells(gpu, (gpu.latest().gpuPci() + " " + gpu.latest().gpuUuid()).strip()));
    }
    if (!suspects.isEmpty()) {
      out.println("\nBlamed more than once:");
      table(List.of("HOST", "GPU", "TIMES", "FOR", "IN"), suspects, out);
    }
    String exclude = Suspect.exclude(hosts);
    if (!exclude.isEmpty()) {
      out.println("\nsbatch --exclude=" + exclude);
    }
    list.notes().forEach(note -> out.println("note: " + Text.printable(note)));
  }

  /** One run in a few words. */
  public static String describe(RunList list, RunSummary run) {
    return Text.printable(list.label(run))
        + ", started "
        + start(run)
        + ", "
        + run.ending().label();
  }

  private static String start(RunSummary run) {
    return TIME.format(Instant.EPOCH.plusNanos(run.started()));
  }

  private static List<String> cells(RunList list, RunSummary run) {
    return List.of(
        list.label(run),
        start(run),
        Text.duration(Math.max(0, run.lastSeen() - run.started())),
        Integer.toString(run.ranks()),
        Integer.toString(run.hosts()),
        run.steps() == 0 ? "-" : Long.toString(run.steps()),
        run.ending().label() + (run.deleted() ? ", deleted" : ""),
        run.verdict());
  }

  private static List<String> cells(Suspect suspect, String gpu) {
    List<String> pods = suspect.all(Blame::pod);
    return List.of(
        suspect.latest().host(),
        gpu,
        Integer.toString(suspect.runs().size()),
        few(suspect.all(Blame::kind)),
        few(suspect.runs()) + (pods.isEmpty() ? "" : "; as pod " + few(pods)));
  }

  private static String few(List<String> names) {
    int more = names.size() - MOST_NAMES;
    return more > 0
        ? String.join(", ", names.subList(0, MOST_NAMES)) + " and " + more + " more"
        : String.join(", ", names);
  }

  private static void table(List<String> heads, List<List<String>> body, PrintWriter out) {
    List<List<String>> rows = new ArrayList<>(List.of(heads));
    body.forEach(row -> rows.add(row.stream().map(Text::printable).toList()));
    int[] widths = new int[heads.size() - 1];
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        widths[i] = Math.max(widths[i], row.get(i).length());
      }
    }
    for (List<String> row : rows) {
      for (int i = 0; i < widths.length; i++) {
        out.print(row.get(i) + " ".repeat(widths[i] - row.get(i).length() + 2));
      }
      out.println(row.get(widths.length));
    }
  }
}

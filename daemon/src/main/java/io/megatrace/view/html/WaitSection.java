package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Finding.Hop;
import io.megatrace.diagnose.explain.CommText;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.text.Text;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Who waits for whom: a picture and a table for each of the first findings. */
final class WaitSection {
  private static final int MAX_FINDINGS = 3;
  private static final int OPEN_ROWS = 6;
  private static final int MAX_ROWS = 500;
  private static final int RANKS_WIDTH = 36;
  private static final List<String> HEADINGS = List.of("Waiting", "For", "In", "Communicator");

  private WaitSection() {}

  static void write(Html html, List<Finding> findings, CommLabels labels) {
    html.section("waits", "Who waits for whom");
    List<Finding> shown =
        findings.stream().filter(f -> !waits(f).isEmpty()).limit(MAX_FINDINGS).toList();
    html.lede(
        shown.isEmpty()
            ? "No rank was seen to be held up by another."
            : "An arrow leads from ranks that wait to those they wait for. A diamond is at fault.");
    for (Finding finding : shown) {
      if (findings.size() > 1) {
        html.element(
            "h3", "Finding " + (findings.indexOf(finding) + 1) + ": " + finding.kind().label());
      }
      Map<String, Object> graph = new WaitDiagram(finding, waits(finding)).data();
      if (!graph.isEmpty()) {
        html.chart("waits", "The waits of the table below, as arrows", graph);
      }
      table(html, finding, labels);
    }
    html.close();
  }

  /** A slowdown may name its victims without tracing each wait. */
  static List<Hop> waits(Finding finding) {
    if (!finding.waits().isEmpty() || finding.waiting().isEmpty()) {
      return finding.waits();
    }
    return List.of(new Hop(finding.waiting(), finding.culprits(), finding.comm(), finding.call()));
  }

  private static void table(Html html, Finding finding, CommLabels labels) {
    Set<Integer> culprits = new HashSet<>(finding.culprits());
    List<Hop> waits = waits(finding);
    List<List<String>> rows =
        waits.stream()
            .sorted(Comparator.comparing(wait -> wait.on().stream().noneMatch(culprits::contains)))
            .limit(MAX_ROWS)
            .map(wait -> row(wait, labels))
            .toList();
    html.table(HEADINGS, rows.subList(0, Math.min(rows.size(), OPEN_ROWS)));
    if (rows.size() > OPEN_ROWS) {
      String summary = Text.count(waits.size() - OPEN_ROWS, "more wait");
      if (waits.size() > MAX_ROWS) {
        summary += ", of which the first " + (MAX_ROWS - OPEN_ROWS) + " are here";
      }
      html.foldedTable(summary, HEADINGS, rows.subList(OPEN_ROWS, rows.size()));
    }
  }

  private static List<String> row(Hop wait, CommLabels labels) {
    return List.of(
        ReportWords.ranks(wait.ranks(), RANKS_WIDTH),
        wait.on().isEmpty() ? "no one rank" : ReportWords.ranks(wait.on(), RANKS_WIDTH),
        wait.call(),
        wait.comm() == 0 ? "" : CommText.name(labels, wait.comm()));
  }
}

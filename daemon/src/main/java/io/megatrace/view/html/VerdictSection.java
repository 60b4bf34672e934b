package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.CommText;
import io.megatrace.event.RankInfo;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;

/** The top of the page: a card for each finding, the root cause first. */
final class VerdictSection {
  private static final int MAX_CARDS = 5;
  private static final int MAX_OTHERS = 2_000;
  private static final int MAX_PLACES = 4;
  private static final int MAX_EVIDENCE = 12;
  private static final int LONG_SUMMARY = 150;
  private static final int RANKS_WIDTH = 48;

  private VerdictSection() {}

  static void write(Html html, Verdict verdict) {
    html.newline().open("section", "id", "verdict");
    List<Finding> findings = verdict.findings();
    if (!verdict.doubt().isEmpty()) {
      html.open("article", "class", "finding slow");
      html.element("span", "? A hang cannot be ruled out", "class", "badge");
      html.element("h2", ReportWords.capitalised(verdict.doubt()) + ".", "class", "long").close();
    } else if (findings.isEmpty()) {
      noFinding(html, verdict.notes().size());
    }
    findings.stream().limit(MAX_CARDS).forEach(finding -> card(html, finding));
    if (findings.size() > MAX_CARDS) {
      others(html, findings.subList(MAX_CARDS, findings.size()));
    }
    html.close();
  }

  private static void noFinding(Html html, int notes) {
    html.open("article", "class", "finding fine").element("span", "✓ No finding", "class", "badge");
    html.element("h2", "No hang, mismatch or slowdown shows in this recording.");
    if (notes > 0) {
      html.open("p", "class", "lede").text("Not everything could be seen: the page ends with ");
      html.text(Text.count(notes, "note") + " on that.").close();
    }
    html.close();
  }

  private static void card(Html html, Finding finding) {
    boolean slow = finding.kind().slowdown();
    String effect = slow ? "▲ Slowdown" : finding.hang() ? "✕ Hang" : "✕ Fault";
    html.open("article", "class", slow ? "finding slow" : "finding fault");
    html.element("span", effect + " · " + finding.kind().label(), "class", "badge");
    String size = finding.summary().length() > LONG_SUMMARY ? "long" : "";
    html.element("h2", ReportWords.capitalised(finding.summary()), "class", size);
    facts(html, finding);
    html.open("div", "class", "detail");
    if (!finding.evidence().isEmpty()) {
      html.open("div").element("h3", "Evidence").list(finding.evidence(), MAX_EVIDENCE).close();
    }
    html.open("div");
    if (!finding.where().isEmpty()) {
      List<String> places = finding.where().stream().map(VerdictSection::place).toList();
      html.element("h3", "Where").list(places, MAX_PLACES);
    }
    if (!finding.suspects().isEmpty()) {
      List<String> places = finding.suspects().stream().map(VerdictSection::place).toList();
      html.element("h3", "Suspects").list(places, MAX_PLACES);
    }
    if (!finding.advice().isEmpty()) {
      html.element("h3", "What to try next")
          .element("p", ReportWords.capitalised(finding.advice()));
    }
    html.close().close().close();
  }

  private static void facts(Html html, Finding finding) {
    List<Integer> culprits = finding.culprits();
    html.open("dl");
    fact(
        html,
        "At fault",
        culprits.isEmpty() ? "no one rank" : ReportWords.ranks(culprits, RANKS_WIDTH));
    if (!finding.waiting().isEmpty()) {
      fact(
          html,
          finding.hang() ? "Waiting" : "Held up",
          ReportWords.ranks(finding.waiting(), RANKS_WIDTH));
    }
    if (finding.lostNanos() > 0) {
      fact(html, "Time lost", Text.duration(finding.lostNanos()));
    }
    if (finding.durationNanos() > 0) {
      fact(html, finding.hang() ? "Stuck for" : "Lasted", Text.duration(finding.durationNanos()));
    }
    fact(html, "Since", finding.since() > 0 ? ReportWords.time(finding.since()) : "");
    finding.bearings().step().ifPresent(step -> fact(html, "Since step", Long.toString(step)));
    fact(html, "Call", finding.summary().contains(finding.call()) ? "" : finding.call());
    fact(html, "Communicator", ReportWords.comm(finding.comm()));
    fact(html, "Known as", finding.bearings().comm().map(CommText::of).orElse(""));
    html.close();
  }

  private static void fact(Html html, String name, String value) {
    if (!value.isEmpty()) {
      html.open("div").element("dt", name).element("dd", value).close();
    }
  }

  private static String place(RankInfo rank) {
    List<String> parts = new ArrayList<>();
    parts.add(rank.host().isEmpty() ? "host not recorded" : rank.host());
    if (rank.pid() > 0) {
      parts.add("pid " + rank.pid());
    }
    String gpu = (rank.gpuPci() + " " + rank.gpuUuid()).strip();
    if (!gpu.isEmpty()) {
      parts.add("GPU " + gpu);
    }
    return "Rank " + rank.rank() + ": " + String.join(", ", parts);
  }

  private static void others(Html html, List<Finding> findings) {
    List<List<String>> rows = new ArrayList<>();
    for (Finding finding : findings.subList(0, Math.min(findings.size(), MAX_OTHERS))) {
      String culprits =
          finding.culprits().isEmpty() ? "" : ReportWords.ranks(finding.culprits(), RANKS_WIDTH);
      rows.add(List.of(finding.kind().label(), culprits, finding.summary()));
    }
    html.open("article", "class", "finding fault");
    html.element("h2", "And " + Text.count(findings.size(), "more finding"));
    html.foldedTable("Show them", List.of("Kind", "At fault", "Summary"), rows);
    if (findings.size() > MAX_OTHERS) {
      html.aside("These are the first " + MAX_OTHERS + "; megatrace diagnose lists them all.");
    }
    html.close();
  }
}

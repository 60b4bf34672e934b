package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.RankInfo;
import io.megatrace.text.Text;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Findings as text for a terminal. Whatever a job named stays text. */
public final class FindingText {
  private static final int MAX_PLACES = 4;
  private static final int MAX_WAITS = 8;

  private FindingText() {}

  /** Every finding, and then the run's name and the notes, ending in a line break. */
  public static String of(Verdict verdict) {
    List<String> blocks =
        new ArrayList<>(verdict.findings().stream().map(FindingText::of).toList());
    opening(verdict).ifPresent(line -> blocks.add(0, Text.printable(line) + "\n"));
    StringBuilder last = new StringBuilder();
    if (!verdict.run().isEmpty()) {
      last.append("run: ").append(Text.printable(verdict.run())).append('\n');
    }
    verdict
        .notes()
        .forEach(note -> last.append("note: ").append(Text.printable(note)).append('\n'));
    if (!last.isEmpty()) {
      blocks.add(last.toString());
    }
    return String.join("\n", blocks);
  }

  /** What must be said before any finding: that there is none, or that a hang may be unseen. */
  public static Optional<String> opening(Verdict verdict) {
    boolean none = verdict.findings().isEmpty();
    if (verdict.doubt().isEmpty()) {
      return none ? Optional.of("No finding.") : Optional.empty();
    }
    return Optional.of(
        (none ? "No finding, but a" : "A") + " hang cannot be ruled out: " + verdict.doubt() + ".");
  }

  /** One finding: its kind and summary, and then a field a line. It ends in a line break. */
  public static String of(Finding finding) {
    StringBuilder out = new StringBuilder(headline(finding)).append('\n');
    field(out, finding.culprits().size() == 1 ? "culprit" : "culprits", culprits(finding));
    field(out, finding.suspects().size() == 1 ? "suspect" : "suspects", suspects(finding));
    field(
        out,
        "waiting",
        finding.waiting().isEmpty() ? List.of() : List.of(ranks(finding.waiting())));
    String comm =
        finding.comm() == 0 || finding.call().contains(Text.hash(finding.comm()))
            ? ""
            : Words.comm(finding.comm());
    String call =
        finding.call() + (finding.call().isEmpty() || comm.isEmpty() ? "" : " on ") + comm;
    field(out, "call", call.isEmpty() ? List.of() : List.of(call));
    field(out, "comm", finding.bearings().comm().map(CommText::withGroupHash).stream().toList());
    field(out, "since", List.of(when(finding)));
    field(out, "waits", finding.waits().size() > 1 ? waits(finding) : List.of());
    field(out, "stacks", StackText.of(finding.stacks()));
    field(out, "evidence", finding.evidence());
    field(out, "next", finding.advice().isEmpty() ? List.of() : List.of(finding.advice()));
    return out.toString();
  }

  /** The kind and the summary, on one line. */
  public static String headline(Finding finding) {
    return finding.kind().label() + ": " + Text.printable(finding.summary());
  }

  private static void field(StringBuilder out, String name, List<String> lines) {
    for (int i = 0; i < lines.size(); i++) {
      out.append("  %-9s %s\n".formatted(i == 0 ? name : "", Text.printable(lines.get(i))));
    }
  }

  private static List<String> culprits(Finding finding) {
    List<String> lines = new ArrayList<>();
    if (finding.where().size() > MAX_PLACES || finding.where().size() < finding.culprits().size()) {
      lines.add(ranks(finding.culprits()));
    }
    finding.where().stream().limit(MAX_PLACES).map(FindingText::place).forEach(lines::add);
    return lines;
  }

  private static List<String> suspects(Finding finding) {
    List<RankInfo> suspects = finding.suspects();
    return suspects.size() <= 1
        ? suspects.stream().map(FindingText::place).toList()
        : List.of(Words.ranksAndHosts(suspects));
  }

  private static String place(RankInfo info) {
    String gpu = (info.gpuPci() + " " + info.gpuUuid()).strip();
    return "rank "
        + info.rank()
        + (info.host().isEmpty() ? "" : " on " + info.host())
        + (info.pid() > 0 ? ", pid " + info.pid() : "")
        + (gpu.isEmpty() ? "" : ", GPU " + gpu);
  }

  private static String when(Finding finding) {
    OptionalLong step = finding.bearings().step();
    return (step.isPresent() ? "step " + step.getAsLong() + ", " : "")
        + Instant.EPOCH.plusNanos(finding.since()).truncatedTo(ChronoUnit.SECONDS)
        + (finding.durationNanos() > 0 ? ", for " + Text.duration(finding.durationNanos()) : "")
        + (finding.lostNanos() > 0 ? "; the job lost " + Text.duration(finding.lostNanos()) : "");
  }

  private static List<String> waits(Finding finding) {
    List<String> lines = new ArrayList<>();
    for (Finding.Hop wait :
        finding.waits().subList(0, Math.min(MAX_WAITS, finding.waits().size()))) {
      boolean named = wait.comm() == 0 || wait.call().contains(Text.hash(wait.comm()));
      lines.add(
          ranks(wait.ranks())
              + (wait.on().isEmpty() ? "" : " for " + ranks(wait.on()))
              + (wait.call().isEmpty() ? "" : " in " + wait.call())
              + (named ? "" : " on " + Text.hash(wait.comm())));
    }
    if (finding.waits().size() > MAX_WAITS) {
      lines.add("and " + (finding.waits().size() - MAX_WAITS) + " more, which --json lists");
    }
    return lines;
  }

  private static String ranks(List<Integer> ranks) {
    return Text.ranks(ranks, Text.MOST_RANGES);
  }
}

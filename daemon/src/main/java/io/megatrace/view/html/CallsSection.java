package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.CommText;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.source.Stages.Stage;
import io.megatrace.text.Text;
import io.megatrace.view.html.LastCalls.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** The culprit's last calls beside those of a rank that is not at fault. */
final class CallsSection {
  private static final int BEFORE = 5;
  private static final int AFTER = 3;
  private static final int MAX_CALLS = 14;
  private static final long LATE_NANOS = 1_000_000;
  private static final String DIFFERS = "≠ differs";

  private final Finding finding;
  private final List<LastCalls> ranks;
  private final List<List<Entry>> calls;
  private final long origin;
  private final CommLabels labels;
  private final Set<String> legend = new TreeSet<>();
  private final Set<LastCalls> marked = new HashSet<>();

  /** A smaller delay is not marked, so that the large ones stand out. */
  private long lateNanos = LATE_NANOS;

  /**
   * Compares ranks whose histories have been replayed, the culprits first.
   *
   * @param finding null if there is none
   */
  CallsSection(Finding finding, List<LastCalls> ranks, long origin, CommLabels labels) {
    this.labels = labels;
    this.finding = finding;
    this.ranks = ranks;
    this.calls = ranks.stream().map(LastCalls::finish).toList();
    this.origin = origin;
  }

  void write(Html html) {
    html.section("calls", "Last calls, side by side");
    if (calls.stream().allMatch(List::isEmpty)) {
      html.lede("These ranks' histories hold no operation to compare.").close();
      return;
    }
    html.lede(introduction() + " One row is one operation; times count from the first call.");
    List<List<Entry>> shown = windows();
    html.open("div", "class", "scroll").open("table", "class", "calls").open("tr");
    for (LastCalls rank : ranks) {
      html.open("th", "scope", "col", "class", tone()).text("Rank " + rank.rank());
      if (accused(rank)) {
        html.element("b", "◆ at fault");
      }
      html.close();
    }
    html.close();
    List<Entry[]> rows = CallAlignment.of(shown);
    for (Entry[] row : rows) {
      long late = row[0] == null ? 0 : lateness(row[0], row[row.length - 1]);
      lateNanos = Math.max(lateNanos, late / 10);
    }
    rows.forEach(row -> row(html, row));
    laterCalls(html, shown);
    html.close().close();
    html.aside("Communicators: " + String.join("; ", legend) + ".").close();
  }

  private String introduction() {
    if (finding == null || finding.culprits().isEmpty()) {
      return "No rank is at fault, so these are just a sample.";
    }
    if (!accused(ranks.get(0))) {
      return "No call of the ranks at fault was recorded, so these are other ranks.";
    }
    if (finding.kind().slowdown()) {
      return "The last calls of the slowdown.";
    }
    return finding.kind() == FindingKind.MISMATCH
        ? "The calls around the mismatch."
        : "The calls that led up to the fault.";
  }

  private boolean accused(LastCalls rank) {
    return finding != null && finding.culprits().contains(rank.rank());
  }

  private boolean slowdown() {
    return finding != null && finding.kind().slowdown();
  }

  private String tone() {
    return slowdown() ? "slow" : "fault";
  }

  /** The first rank's calls around its trouble, and the same stretch of each other rank's. */
  private List<List<Entry>> windows() {
    List<Entry> lead = around(calls.get(0), anchor(calls.get(0), calls.get(calls.size() - 1)));
    List<List<Entry>> windows = new ArrayList<>(List.of(lead));
    for (List<Entry> other : calls.subList(1, calls.size())) {
      Predicate<Entry> shared = entry -> lead.stream().anyMatch(entry::meets);
      int first = firstIndex(other, shared);
      if (first < 0) {
        windows.add(around(other, anchor(other, List.of())));
        continue;
      }
      boolean leadEnds = lead.get(lead.size() - 1) == calls.get(0).get(calls.get(0).size() - 1);
      int last = lastIndex(other, shared) + (leadEnds ? AFTER : 0);
      if (finding != null && finding.hang()) {
        last = Math.max(last, firstIndex(other, e -> troubled(e) || ranks.get(0).owes(e)));
      }
      int end = Math.min(other.size(), last + 1);
      windows.add(other.subList(Math.max(first, end - MAX_CALLS), end));
    }
    return windows;
  }

  /** Where a rank's calls are most telling: its first trouble, its last delay, or else its end. */
  private int anchor(List<Entry> own, List<Entry> reference) {
    Map<Object, Entry> twins = new HashMap<>();
    reference.stream().filter(e -> e.meeting() != null).forEach(e -> twins.put(e.meeting(), e));
    int found;
    if (slowdown()) {
      long[] late = own.stream().mapToLong(e -> lateness(e, twins.get(e.meeting()))).toArray();
      long marked = Math.max(LATE_NANOS, Arrays.stream(late).max().orElse(0) / 2);
      found = lastIndex(own, entry -> lateness(entry, twins.get(entry.meeting())) >= marked);
    } else {
      found = firstIndex(own, e -> troubled(e) || e.contradicts(twins.get(e.meeting())));
    }
    return found < 0 || finding == null ? own.size() - 1 : found;
  }

  private static boolean troubled(Entry entry) {
    return entry.stage() != Stage.PASSED || entry.execution().failed();
  }

  private static long lateness(Entry entry, Entry other) {
    return entry.meets(other) && entry != other ? entry.lateAfter(other) : 0;
  }

  private static List<Entry> around(List<Entry> calls, int anchor) {
    return calls.subList(Math.max(0, anchor - BEFORE), Math.min(calls.size(), anchor + AFTER + 1));
  }

  private static int firstIndex(List<Entry> calls, Predicate<Entry> wanted) {
    for (int i = 0; i < calls.size(); i++) {
      if (wanted.test(calls.get(i))) {
        return i;
      }
    }
    return -1;
  }

  private static int lastIndex(List<Entry> calls, Predicate<Entry> wanted) {
    int i = calls.size() - 1;
    while (i >= 0 && !wanted.test(calls.get(i))) {
      i--;
    }
    return i;
  }

  private void row(Html html, Entry[] row) {
    html.open("tr");
    for (int column = 0; column < row.length; column++) {
      Entry entry = row[column];
      String mark = entry == null ? absence(column, row) : mark(column, row);
      html.open("td", "class", mark.isEmpty() ? "" : emphasis(ranks.get(column), mark));
      if (entry != null) {
        html.element("small", String.format(Locale.ROOT, "%,.4f s", (entry.time() - origin) / 1e9));
        html.element("i", name(entry.operation()))
            .text(" ")
            .element("span", arguments(entry))
            .text(" ");
      }
      if (!mark.isEmpty()) {
        html.element("b", mark);
      }
      html.close();
    }
    html.close();
  }

  /** A rank's first trouble is the news; what is stuck behind it only follows. */
  private String emphasis(LastCalls rank, String mark) {
    if (!marked.add(rank) && !slowdown() && !mark.equals(DIFFERS)) {
      return "after";
    }
    return accused(rank) ? tone() : "";
  }

  private String absence(int column, Entry[] row) {
    LastCalls rank = ranks.get(column);
    boolean owed = Arrays.stream(row).filter(Objects::nonNull).anyMatch(rank::owes);
    return owed && accused(rank) && finding.hang() ? "✕ never called" : "";
  }

  private String mark(int column, Entry[] row) {
    Entry entry = row[column];
    Entry reference = row[row.length - 1];
    if (entry.execution().failed()) {
      return "✕ " + Return.name(entry.execution().result());
    }
    if (entry.contradicts(reference)) {
      return DIFFERS;
    }
    if (slowdown() && accused(ranks.get(column)) && lateness(entry, reference) >= lateNanos) {
      return "▲ " + Text.duration(lateness(entry, reference)) + " later";
    }
    return switch (entry.stage()) {
      case IN_CALL -> "… call has not returned";
      case QUEUED -> "○ kernel not started";
      case RUNNING -> "● kernel still running";
      case PASSED -> "";
    };
  }

  private String name(Operation call) {
    String comm = CommText.name(labels, call.comm());
    legend.add(labels.of(call.comm()).map(CommText::withGroupHash).orElse(comm));
    String peer = "";
    if (call.peer() != Event.UNKNOWN) {
      peer =
          (call.kind().rooted() ? " root " : call.kind() == OpKind.RECV ? " from " : " to ")
              + CommText.peer(labels, call);
    }
    return call.kind().label() + " #" + call.opCount() + peer + " on " + comm;
  }

  private String arguments(Entry entry) {
    Operation call = entry.operation();
    if (call.dataType() == Event.UNKNOWN) {
      return Text.count(call.count(), "element");
    }
    String type = DataTypes.name(call.dataType()).replaceFirst("^nccl", "");
    String reduction = DataTypes.reductionName(call.reduction());
    boolean mismatch = finding != null && finding.kind() == FindingKind.MISMATCH;
    String algorithm = mismatch ? entry.tuning() : "";
    return String.format(Locale.ROOT, "%,d × %s %s %s", call.count(), type, reduction, algorithm)
        .strip();
  }

  private void laterCalls(Html html, List<List<Entry>> shown) {
    html.open("tr");
    for (int column = 0; column < ranks.size(); column++) {
      List<Entry> window = shown.get(column);
      List<Entry> all = calls.get(column);
      int last = window.isEmpty() ? -1 : lastIndex(all, e -> e == window.get(window.size() - 1));
      long later = all.size() - 1 - last + ranks.get(column).notKept();
      String text = later == 0 ? "no later call" : "then " + Text.count(later, "more call");
      html.element("td", text, "class", "more");
    }
    html.close();
  }
}

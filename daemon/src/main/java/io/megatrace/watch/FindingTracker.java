package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.function.Consumer;

/**
 * Turns one job's stream of verdicts into news: a fault appears once, is due for action at most
 * once, and clears once, however its details change meanwhile. Times are monotonic nanoseconds.
 */
final class FindingTracker {
  /** Longer than the default window, in which every node gets to speak again. */
  static final Duration HANG_CLEARS_AFTER = Duration.ofSeconds(4);

  /** A slowdown near its threshold comes and goes from one verdict to the next. */
  static final Duration SLOWDOWN_CLEARS_AFTER = Duration.ofSeconds(60);

  private static final class Entry {
    private Finding finding;
    private boolean present = true;
    private long absentSince;
    private boolean acted;
    private boolean closed;

    Entry(Finding finding) {
      this.finding = finding;
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final String run;
  private final Consumer<Notice> notices;
  private List<String> notes = List.of();

  FindingTracker(String run, Consumer<Notice> notices) {
    this.run = run;
    this.notices = notices;
  }

  /** Takes the findings of a new verdict, and announces those that are new. */
  void update(Verdict verdict, long now) {
    notes = verdict.notes();
    List<Entry> unmatched = new ArrayList<>(entries);
    List<Finding> fresh = new ArrayList<>();
    for (Finding finding : verdict.findings()) {
      Entry entry =
          unmatched.stream().filter(e -> sameFault(e.finding, finding)).findFirst().orElse(null);
      if (entry == null) {
        fresh.add(finding);
      } else {
        unmatched.remove(entry);
        entry.finding = finding;
        entry.present = true;
      }
    }
    for (Entry entry : unmatched) {
      if (entry.present) {
        entry.present = false;
        entry.absentSince = now;
      }
    }
    fresh.forEach(this::announce);
  }

  /** Clears the findings that have stayed away for long enough. */
  void expire(long now) {
    for (Entry entry : List.copyOf(entries)) {
      Duration wait = entry.finding.kind().slowdown() ? SLOWDOWN_CLEARS_AFTER : HANG_CLEARS_AFTER;
      if (!entry.present && now - entry.absentSince >= wait.toNanos()) {
        close(entry, "the job went on");
        entries.remove(entry);
      }
    }
  }

  /** Announces each hang that has lasted {@code after} and has not been acted on. */
  void act(Duration after) {
    for (Entry entry : entries) {
      boolean due = isHang(entry.finding) && entry.finding.durationNanos() >= after.toNanos();
      if (due && entry.present && !entry.closed && !entry.acted) {
        entry.acted = true;
        notices.accept(new Notice(Notice.Type.ACTION, run, entry.finding, notes, ""));
      }
    }
  }

  /** Clears everything. The findings are remembered, so that a late state repeats none of them. */
  void closeAll(String reason) {
    entries.forEach(entry -> close(entry, reason));
  }

  /** The findings that have appeared and not cleared. */
  List<Finding> open() {
    return entries.stream().filter(entry -> !entry.closed).map(entry -> entry.finding).toList();
  }

  /**
   * A finding that takes another's place clears it first, so that the last word is the true one.
   */
  private void announce(Finding finding) {
    Entry entry = new Entry(finding);
    for (Entry old : List.copyOf(entries)) {
      if (!old.present && sameHang(old.finding, finding)) {
        entry.acted |= old.acted;
        close(old, "another finding explains it now");
        entries.remove(old);
      } else if (!old.present && sameCause(old.finding, finding)) {
        close(old, "the job went on");
        entries.remove(old);
      }
    }
    entries.add(entry);
    notices.accept(new Notice(Notice.Type.APPEARED, run, finding, notes, ""));
  }

  private void close(Entry entry, String reason) {
    if (!entry.closed) {
      entry.closed = true;
      notices.accept(new Notice(Notice.Type.CLEARED, run, entry.finding, notes, reason));
    }
  }

  private static boolean sameFault(Finding old, Finding now) {
    return sameCause(old, now) && (!isHang(old) || !isHang(now) || overlapInTime(old, now));
  }

  private static boolean sameCause(Finding old, Finding now) {
    if (old.kind() != now.kind()) {
      return false;
    }
    if (old.culprits().isEmpty() || now.culprits().isEmpty()) {
      return old.culprits().equals(now.culprits()) || overlap(old.waiting(), now.waiting());
    }
    return overlap(old.culprits(), now.culprits());
  }

  /**
   * Killing a stuck rank changes the kind of a hang and its start, but it is still the one hang.
   */
  private static boolean sameHang(Finding old, Finding now) {
    return isHang(old)
        && isHang(now)
        && (old.kind() != now.kind() || overlapInTime(old, now))
        && overlap(involved(old), involved(now));
  }

  private static boolean overlapInTime(Finding old, Finding now) {
    return now.since() <= old.since() + old.durationNanos();
  }

  private static boolean isHang(Finding finding) {
    return finding.hang() && !finding.kind().slowdown();
  }

  static List<Integer> involved(Finding finding) {
    List<Integer> ranks = new ArrayList<>(finding.culprits());
    ranks.addAll(finding.waiting());
    return ranks;
  }

  private static boolean overlap(List<Integer> some, List<Integer> others) {
    return !Collections.disjoint(new HashSet<>(some), others);
  }
}

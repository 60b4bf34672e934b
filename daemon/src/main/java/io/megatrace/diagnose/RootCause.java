package io.megatrace.diagnose;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** One fault that holds ranks up, before it is put into words. */
final class RootCause {
  final Kind kind;

  /** The ranks at which the waits end. */
  final Set<JobRank> members = new LinkedHashSet<>();

  /** The wait points at which the fault shows first. */
  final Set<WaitPoint> points = new LinkedHashSet<>();

  /** Culprits that have no log. */
  final Set<Integer> unlogged = new TreeSet<>();

  /** Other ends of waits that are taken for its victims. */
  final Set<Node> absorbed = new LinkedHashSet<>();

  /** Whether {@link #members} are to blame, and not merely stuck. */
  boolean accuses;

  /** Whether its members may be waiting in something that cannot be seen. */
  boolean unsure;

  RootCause(Kind kind, boolean accuses) {
    this.kind = kind;
    this.accuses = accuses;
  }

  void merge(RootCause other) {
    members.addAll(other.members);
    points.addAll(other.points);
    unlogged.addAll(other.unlogged);
    absorbed.addAll(other.absorbed);
    accuses &= other.accuses;
    unsure &= other.unsure;
  }

  void absorb(RootCause other) {
    absorbed.addAll(other.members);
    absorbed.addAll(other.points);
    absorbed.addAll(other.absorbed);
  }

  List<Wait> waits() {
    return points.stream().flatMap(point -> point.waits.stream()).toList();
  }

  /** When the first wait began, on the shared clock. */
  long since() {
    return waits().stream()
        .mapToLong(wait -> wait.member().aligned(wait.since()))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /**
   * The wait point that says most: one that accuses, lacks nobody else, and has the most waiting.
   */
  WaitPoint main() {
    return points.stream()
        .max(
            Comparator.comparing(WaitPoint::accuses)
                .thenComparing(point -> members.containsAll(point.missing))
                .thenComparingInt(point -> point.waits.size()))
        .orElse(null);
  }

  /** All that waits for it, directly or not, nearest first. */
  Set<Node> upstream() {
    Set<Node> seen = new LinkedHashSet<>(points);
    seen.addAll(members);
    seen.addAll(absorbed);
    Deque<Node> open = new ArrayDeque<>(seen);
    for (Node node = open.poll(); node != null; node = open.poll()) {
      for (Node previous : node.previous()) {
        if (seen.add(previous)) {
          open.add(previous);
        }
      }
    }
    return seen;
  }
}

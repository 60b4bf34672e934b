package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.job.JobRank;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** One fault that holds ranks up, before it is put into words. */
public final class RootCause {
  public final Kind kind;

  /** The ranks at which the waits end. */
  public final Set<JobRank> members = new LinkedHashSet<>();

  /** The wait points at which the fault shows first. */
  public final Set<WaitPoint> points = new LinkedHashSet<>();

  /** Culprits that have no log. */
  public final Set<Integer> unlogged = new TreeSet<>();

  /** Other ends of waits that are taken for its victims. */
  final Set<Node> absorbed = new LinkedHashSet<>();

  /** Whether {@link #members} are to blame, and not merely stuck. */
  public boolean accuses;

  /** Whether its members may be waiting in something that cannot be seen. */
  public boolean unsure;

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

  public List<Wait> waits() {
    return points.stream().flatMap(point -> point.waits.stream()).toList();
  }

  /** When the first wait began, on the shared clock. */
  public long since() {
    return waits().stream()
        .mapToLong(wait -> wait.member().aligned(wait.since()))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /**
   * The wait point that says most: one that accuses, lacks nobody else, and has the most waiting.
   */
  public WaitPoint main() {
    return points.stream()
        .max(
            Comparator.comparing(WaitPoint::accuses)
                .thenComparing(point -> members.containsAll(point.missing))
                .thenComparingInt(point -> point.waits.size()))
        .orElse(null);
  }

  /** All that waits for it, directly or not, nearest first. */
  public Set<Node> upstream() {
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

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
  final Kind kind;

  final Set<JobRank> members = new LinkedHashSet<>();

  final Set<WaitPoint> points = new LinkedHashSet<>();

  final Set<Integer> unlogged = new TreeSet<>();

  /** Other ends of waits that are taken for its victims. */
  final Set<WaitNode> absorbed = new LinkedHashSet<>();

  boolean accuses;

  boolean unsure;

  private final WaitGraph graph;

  RootCause(WaitGraph graph, Kind kind, boolean accuses) {
    this.graph = graph;
    this.kind = kind;
    this.accuses = accuses;
  }

  /** What it is called. */
  public Kind kind() {
    return kind;
  }

  /** The ranks at which the waits end. */
  public Set<JobRank> members() {
    return members;
  }

  /** The wait points at which the fault shows first. */
  public Set<WaitPoint> points() {
    return points;
  }

  /** Culprits that have no log. */
  public Set<Integer> unlogged() {
    return unlogged;
  }

  /** Whether its members are to blame, and not merely stuck. */
  public boolean accuses() {
    return accuses;
  }

  /** Whether its members may be waiting in something that cannot be seen. */
  public boolean unsure() {
    return unsure;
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
    other.members.forEach(member -> absorbed.add(graph.node(member)));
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
  public Set<WaitNode> upstream() {
    Set<WaitNode> seen = new LinkedHashSet<>(points);
    members.forEach(member -> seen.add(graph.node(member)));
    seen.addAll(absorbed);
    Deque<WaitNode> open = new ArrayDeque<>(seen);
    for (WaitNode node = open.poll(); node != null; node = open.poll()) {
      for (WaitNode previous : node.previous()) {
        if (seen.add(previous)) {
          open.add(previous);
        }
      }
    }
    return seen;
  }
}

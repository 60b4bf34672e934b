package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the ends of the graph of waits, and gives each to the rules for its shape. */
final class HangRules {
  private final WaitGraph graph;
  private final Blindness blindness;
  private final AbsenceRules absences;

  /** Ends can share the operations that they are stuck in, and each counts once. */
  private final Set<WaitPoint> transfersJudged = new HashSet<>();

  private HangRules(WaitGraph graph) {
    this.graph = graph;
    blindness = new Blindness(graph);
    absences = new AbsenceRules(graph, blindness);
  }

  /** The faults that hold the job up, each end of the graph apart. */
  static List<RootCause> find(WaitGraph graph) {
    HangRules rules = new HangRules(graph);
    List<RootCause> roots = new ArrayList<>(DeathRules.find(graph));
    graph.points().forEach(point -> roots.addAll(PointRules.outsiders(point, graph)));
    GraphEnds.of(graph.points(), false).forEach(end -> roots.addAll(rules.judge(end)));
    graph.job().members().stream()
        .filter(rules::passesThrough)
        .forEach(member -> rules.absences.judge(member).ifPresent(roots::add));
    return roots;
  }

  /** A rank that works on other communicators is in some wait there at almost any moment. */
  private boolean passesThrough(JobRank member) {
    List<Wait> waits = graph.waits(member);
    return !waits.isEmpty()
        && graph.departures().of(member) == null
        && waits.stream().allMatch(wait -> wait.age() < graph.timeouts().brief())
        && member.still() < graph.timeouts().brief();
  }

  private List<RootCause> judge(List<WaitNode> end) {
    if (end.size() > 1) {
      return knot(end);
    }
    Optional<RootCause> root =
        end.get(0) instanceof WaitPoint point
            ? PointRules.deadEnd(point, graph)
            : rank(WaitGraph.ranks(end).get(0));
    return root.stream().toList();
  }

  private Optional<RootCause> rank(JobRank member) {
    if (graph.cause(member) != null) {
      return Optional.empty();
    }
    return graph.accusing(member).isEmpty()
        ? transfers(graph.awaitedAt(member))
        : absences.judge(member);
  }

  /** Ranks that all wait for one another. Only the sure waits among them can make a deadlock. */
  private List<RootCause> knot(List<WaitNode> knot) {
    List<List<WaitNode>> ends = GraphEnds.of(knot, true);
    List<List<WaitNode>> cycles = ends.stream().filter(end -> end.size() > 1).toList();
    if (!cycles.isEmpty()) {
      return cycles.stream().flatMap(cycle -> CycleRules.judge(cycle, graph).stream()).toList();
    }
    Optional<JobRank> absent =
        WaitGraph.ranks(ends.stream().map(end -> end.get(0)).toList()).stream()
            .filter(member -> !graph.accusing(member).isEmpty())
            .min(
                Comparator.comparing((JobRank member) -> !surelyAwaited(member))
                    .thenComparingLong(this::awaitedSince))
            .filter(member -> graph.waits(member).stream().noneMatch(Wait::inTransfer));
    return (absent.isPresent() ? rank(absent.get()) : transfers(WaitGraph.points(knot)))
        .stream().toList();
  }

  private boolean surelyAwaited(JobRank member) {
    return graph.accusing(member).stream().anyMatch(point -> point.longest().sure());
  }

  private long awaitedSince(JobRank member) {
    return graph.accusing(member).stream()
        .mapToLong(point -> point.longest().alignedSince())
        .min()
        .orElseThrow();
  }

  private Optional<RootCause> transfers(List<WaitPoint> points) {
    List<WaitPoint> transfers = new ArrayList<>();
    for (WaitPoint point : points) {
      if (point.type() == WaitPoint.Type.TRANSFER
          && !point.waits().isEmpty()
          && transfersJudged.add(point)) {
        transfers.add(point);
      }
    }
    return TransferRules.judge(transfers, graph, blindness);
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.Gpu;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Judges operations that every rank has called, and that do not end. */
final class TransferRules {
  private TransferRules() {}

  static Optional<RootCause> judge(List<WaitPoint> points, WaitGraph graph, Blindness blindness) {
    Timeouts timeouts = graph.timeouts();
    Set<JobRank> members = new LinkedHashSet<>();
    points.forEach(point -> members.addAll(point.waiters()));
    boolean overdue =
        points.stream()
            .anyMatch(point -> point.overdue(onGpu(point) ? timeouts.stall() : timeouts.setUp()));
    boolean allOld =
        points.stream()
            .flatMap(point -> point.waits().stream())
            .allMatch(
                wait ->
                    graph.departures().of(wait.member()) != null || wait.age() >= timeouts.stall());
    if (!overdue || !allOld || !members.stream().allMatch(graph::held)) {
      return Optional.empty();
    }
    if (points.stream().noneMatch(point -> any(point, side -> side.running() != null))) {
      boolean launched = points.stream().anyMatch(TransferRules::onGpu);
      return Optional.of(
          RootCause.of(launched ? Rule.PLACE_UNKNOWN : Rule.CANNOT_LAUNCH, members, points));
    }
    List<JobRank> unseen =
        points.stream()
            .flatMap(point -> point.sequence().participants().stream())
            .filter(side -> side.running() == null && side.blindAt(side.finished()))
            .map(Participant::member)
            .toList();
    if (!unseen.isEmpty() || points.stream().anyMatch(at -> hidesRank(at, blindness))) {
      return Optional.of(RootCause.of(Rule.SOME_INSIDE, members, points).suspecting(unseen));
    }
    return crossedOrder(points)
        .or(() -> Optional.of(RootCause.of(Rule.ALL_INSIDE, members, points)));
  }

  private static boolean hidesRank(WaitPoint point, Blindness blindness) {
    return blindness.hidesPartner(point.sequence())
        || point.missing().size() > point.waits().size();
  }

  private static boolean onGpu(WaitPoint point) {
    return any(point, side -> side.running() != null || side.mayBeInside());
  }

  private static boolean any(WaitPoint point, Predicate<Participant> test) {
    return point.sequence().participants().stream().anyMatch(test);
  }

  /**
   * Two collectives that ranks called in opposite orders. On streams of their own both are reached,
   * though a GPU may be unable to run the second beside the first.
   */
  private static Optional<RootCause> crossedOrder(List<WaitPoint> points) {
    List<WaitPoint> collectives =
        points.stream()
            .filter(at -> at.sequence().collective())
            .limit(Criteria.PARTNERS_ASKED)
            .toList();
    for (int i = 0; i < collectives.size(); i++) {
      for (WaitPoint second : collectives.subList(i + 1, collectives.size())) {
        List<JobRank> crossed = crossed(collectives.get(i), second);
        if (!crossed.isEmpty()) {
          return Optional.of(
              RootCause.of(Rule.CROSSED_ORDER, crossed, List.of(collectives.get(i), second)));
        }
      }
    }
    return Optional.empty();
  }

  /** The ranks in both that took the rarer order, or all in both if neither is rarer. */
  private static List<JobRank> crossed(WaitPoint first, WaitPoint second) {
    List<JobRank> forward = new ArrayList<>();
    List<JobRank> backward = new ArrayList<>();
    for (Participant side : first.sequence().participants()) {
      Gpu.Head other = second.side(side.member()).map(Participant::running).orElse(null);
      if (side.running() != null && other != null && other.called() != side.running().called()) {
        (side.running().called() < other.called() ? forward : backward).add(side.member());
      }
    }
    if (forward.size() == backward.size()) {
      return Stream.concat(forward.stream(), backward.stream()).toList();
    }
    return forward.size() < backward.size() ? forward : backward;
  }
}

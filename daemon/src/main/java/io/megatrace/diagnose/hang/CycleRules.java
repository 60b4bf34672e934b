package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.OpenCalls;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Judges ranks that surely wait for one another in a cycle. */
final class CycleRules {
  private final WaitGraph graph;
  private final List<WaitPoint> points;
  private final List<JobRank> members;

  private CycleRules(List<WaitNode> cycle, WaitGraph graph) {
    this.graph = graph;
    points = WaitGraph.points(cycle);
    members =
        WaitGraph.ranks(cycle).stream().sorted(Comparator.comparingInt(JobRank::rank)).toList();
  }

  static Optional<RootCause> judge(List<WaitNode> cycle, WaitGraph graph) {
    return new CycleRules(cycle, graph).judge();
  }

  private Optional<RootCause> judge() {
    boolean connecting = connecting();
    long limit = connecting ? graph.timeouts().setUp() : graph.timeouts().stall();
    if (points.stream().noneMatch(point -> point.overdue(limit))
        || !members.stream().allMatch(graph::held)) {
      return Optional.empty();
    }
    if (connecting) {
      return Optional.of(RootCause.of(Rule.CANNOT_CONNECT, members, points));
    }
    Rule otherwise = all(WaitPoint.Type.CREATION) ? Rule.CROSSED_CREATIONS : Rule.CYCLE;
    return strayedFromCreation()
        .or(this::restMeetElsewhere)
        .or(this::newCall)
        .or(() -> otherwise == Rule.CYCLE ? oddOneOut() : Optional.empty())
        .or(() -> Optional.of(RootCause.of(otherwise, members, points)));
  }

  /** Sends and receives with unknown peers may well be each other's, and merely slow to connect. */
  private boolean connecting() {
    if (!all(WaitPoint.Type.UNADDRESSED)) {
      return false;
    }
    List<OpenCalls.Unaddressed> calls =
        points.stream().map(point -> ((Awaited.Connecting) point.awaited()).calls()).toList();
    return calls.stream().anyMatch(call -> call.sends() > 0)
        && calls.stream().anyMatch(call -> call.receives() > 0);
  }

  /** A few ranks that went elsewhere while most wait to create a communicator did not join it. */
  private Optional<RootCause> strayedFromCreation() {
    int needed = members.size() + (all(WaitPoint.Type.CREATION) ? 1 : 0);
    return fullest(point -> point.type() == WaitPoint.Type.CREATION)
        .filter(creation -> 2 * creation.waits().size() >= needed)
        .map(
            creation ->
                RootCause.of(Rule.STRAYED_FROM_CREATION, missingAt(creation), List.of(creation)));
  }

  /**
   * Most ranks wait for a few in a barrier, or in the collective that ends their step, and those
   * wait in a call of their own. The partners that they wait for did not skip that call if they
   * have made as many calls as the rest.
   */
  private Optional<RootCause> restMeetElsewhere() {
    WaitPoint barrier =
        fullest(JobPattern::barrier).or(() -> fullest(JobPattern::collective)).orElse(null);
    if (barrier == null || 2 * barrier.waits().size() <= barrier.sequence().participants().size()) {
      return Optional.empty();
    }
    List<JobRank> few = missingAt(barrier);
    Map<Long, Long> alike =
        barrier.waiters().stream()
            .collect(Collectors.groupingBy(Headway::calls, Collectors.counting()));
    Set<JobRank> rest = Set.copyOf(barrier.waiters());
    List<WaitPoint> own = points.stream().filter(point -> point != barrier).toList();
    boolean neverMeant =
        own.stream().noneMatch(CycleRules::enqueuedByMissing)
            && own.stream()
                .flatMap(point -> missingAt(point).stream())
                .allMatch(
                    partner ->
                        rest.contains(partner)
                            && alike.get(Headway.calls(partner)) > barrier.missing().size());
    return neverMeant
        ? stray(barrier, own).map(rule -> RootCause.of(rule, few, own))
        : Optional.empty();
  }

  /** Without a barrier or a broken habit, the calls may only have been made in another order. */
  private static Optional<Rule> stray(WaitPoint rest, List<WaitPoint> own) {
    if (JobPattern.barrier(rest)) {
      return Optional.of(Rule.REST_IN_BARRIER);
    }
    return Optional.of(Rule.PAST_END_OF_STEP)
        .filter(any -> own.stream().allMatch(point -> JobPattern.oneMoreBefore(point, rest)));
  }

  /** At most half wait in a call that the job has never made before, and the rest in a barrier. */
  private Optional<RootCause> newCall() {
    return fullest(JobPattern::isNew)
        .filter(own -> 2 * own.waits().size() <= members.size())
        .filter(own -> points.stream().allMatch(at -> at == own || JobPattern.barrier(at)))
        .filter(own -> !enqueuedByMissing(own))
        .map(own -> RootCause.of(Rule.NEW_CALL, own.waiters(), List.of(own)));
  }

  /**
   * Most ranks of the cycle wait for the same few, which therefore left the common order. Ranks
   * that have made as many calls as the few, and wait with them, count on their side.
   */
  private Optional<RootCause> oddOneOut() {
    Set<JobRank> inCycle = Set.copyOf(members);
    Map<Set<JobRank>, Set<JobRank>> waitersByMissing = new HashMap<>();
    for (WaitPoint point : points) {
      waitersByMissing
          .computeIfAbsent(among(point.missing(), inCycle), missing -> new HashSet<>())
          .addAll(among(point.waiters(), inCycle));
    }
    return waitersByMissing.entrySet().stream()
        .filter(most -> most.getKey().size() + most.getValue().size() == members.size())
        .filter(most -> Collections.disjoint(most.getKey(), most.getValue()))
        .filter(most -> most.getValue().size() > withTheirLikes(most.getKey()))
        .findFirst()
        .map(most -> members.stream().filter(most.getKey()::contains).toList())
        .map(few -> RootCause.of(Rule.ODD_ONE_OUT, few, points));
  }

  private long withTheirLikes(Set<JobRank> few) {
    Set<Long> calls = few.stream().map(Headway::calls).collect(Collectors.toSet());
    return points.stream()
        .map(WaitPoint::waiters)
        .filter(waiters -> waiters.stream().anyMatch(few::contains))
        .flatMap(List::stream)
        .filter(member -> calls.contains(Headway.calls(member)))
        .distinct()
        .count();
  }

  /** Whether a rank that is awaited has made the call, and so did mean to. */
  private static boolean enqueuedByMissing(WaitPoint point) {
    return point.missing().stream()
        .flatMap(member -> point.side(member).stream())
        .anyMatch(Participant::gpuBehind);
  }

  private static Set<JobRank> among(List<JobRank> ranks, Set<JobRank> others) {
    return ranks.stream().filter(others::contains).collect(Collectors.toSet());
  }

  private boolean all(WaitPoint.Type type) {
    return points.stream().allMatch(point -> point.type() == type);
  }

  private Optional<WaitPoint> fullest(Predicate<WaitPoint> test) {
    return points.stream().filter(test).max(Comparator.comparingInt(point -> point.waits().size()));
  }

  private List<JobRank> missingAt(WaitPoint point) {
    return members.stream().filter(Set.copyOf(point.missing())::contains).toList();
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Whereabouts;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Judges anew when few ranks wait for a call that most have not made. Many ranks seldom get stuck
 * at one place, so they are accused only if their stacks show it.
 */
final class MinorityRules {
  private MinorityRules() {}

  /** The faults, with those that a resting majority is missing from replaced by one. */
  static List<RootCause> apply(List<RootCause> roots, WaitGraph graph) {
    Map<Boolean, List<RootCause>> absent =
        roots.stream().collect(Collectors.partitioningBy(MinorityRules::isAbsence));
    if (absent.get(true).isEmpty()) {
      return roots;
    }
    return judge(RootCause.join(absent.get(true)), graph)
        .map(root -> Stream.concat(absent.get(false).stream(), Stream.of(root)).toList())
        .orElse(roots);
  }

  private static boolean isAbsence(RootCause root) {
    boolean neverJoined =
        root.rule() == Rule.NEVER_JOINED && root.members().stream().noneMatch(JobRank::inCall);
    return (root.kind() == FindingKind.MISSING_CALL
            || root.kind() == FindingKind.EARLY_EXIT
            || neverJoined)
        && !root.members().isEmpty();
  }

  private static Optional<RootCause> judge(RootCause absence, WaitGraph graph) {
    List<WaitPoint> points = absence.points().stream().filter(WaitPoint::surelyHolds).toList();
    Set<JobRank> few = new LinkedHashSet<>();
    points.forEach(point -> few.addAll(point.waiters()));
    Set<JobRank> rest = atRestLike(absence.members(), graph);
    if (points.isEmpty()
        || !points.stream().allMatch(MinorityRules::mayBeExtra)
        || !rest.containsAll(absence.members())) {
      return Optional.empty();
    }
    // A message or a new communicator concerns its own ranks, and others had no reason to come.
    if (!points.stream().allMatch(JobPattern::collective)) {
      rest.retainAll(absence.members());
    }
    Set<Long> calls = absence.members().stream().map(Headway::calls).collect(Collectors.toSet());
    long waiting =
        graph.job().members().stream()
            .filter(member -> waits(member, graph))
            .filter(member -> few.contains(member) || !sidesWithRest(member, calls, graph))
            .count();
    boolean done = absence.members().stream().allMatch(JobRank::leftInOrder);
    boolean newCall = points.stream().anyMatch(JobPattern::isNew);
    if (rest.size() < waiting
        || rest.size() == waiting
            && !newCall
            && (done || points.stream().noneMatch(JobPattern::pastEndOfStep))) {
      return Optional.empty();
    }
    Rule byCalls =
        rest.size() == waiting && !done ? Rule.TWO_READINGS : rule(done, newCall, points);
    Rule rule = done ? byCalls : byStacks(byCalls, absence.members(), few);
    RootCause root =
        RootCause.of(rule, rule.kind() == FindingKind.EXTRA_CALL ? few : absence.members(), points);
    return Optional.of(root.accuses() ? root : root.suspecting(few));
  }

  /** Until a job has begun its work, ranks that do not join are simply absent. */
  private static boolean mayBeExtra(WaitPoint point) {
    return point.awaited() instanceof Awaited.Indexed
        || point.type() != WaitPoint.Type.UNADDRESSED
            && point.unlogged().isEmpty()
            && point.missing().stream().allMatch(member -> Headway.calls(member) > 0);
  }

  /** A habit can mislead, as when one rank had its batch ready, so a loader overrules it. */
  private static Rule byStacks(Rule byCalls, Set<JobRank> many, Set<JobRank> few) {
    Optional<Whereabouts> odd =
        few.stream().flatMap(one -> Whereabouts.of(one).stream()).findFirst();
    if (all(many, Whereabouts::loadsData)) {
      return Rule.REST_IN_LOADER;
    }
    return byCalls == Rule.TWO_READINGS
            && odd.isPresent()
            && all(many, at -> at.isDoneWith(odd.get()))
        ? Rule.REST_MOVED_ON
        : byCalls;
  }

  private static boolean all(Set<JobRank> ranks, Predicate<Whereabouts> test) {
    return ranks.stream().allMatch(one -> Whereabouts.of(one).filter(test).isPresent());
  }

  private static Rule rule(boolean done, boolean newCall, List<WaitPoint> points) {
    if (done) {
      return Rule.REST_ARE_DONE;
    }
    if (newCall) {
      return Rule.NEW_CALL;
    }
    return points.stream().anyMatch(JobPattern::pastEndOfStep)
        ? Rule.PAST_END_OF_STEP
        : Rule.TWO_READINGS;
  }

  /** A rank that waits in a collective, and has made no more calls than the rest, is no further. */
  private static boolean sidesWithRest(JobRank member, Set<Long> calls, WaitGraph graph) {
    return calls.contains(Headway.calls(member))
        && graph.waits(member).stream()
            .map(wait -> wait.point().sequence())
            .allMatch(sequence -> sequence != null && sequence.collective());
  }

  /** A rank that left in order after another is not held up by that one. */
  private static boolean waits(JobRank member, WaitGraph graph) {
    return member.leftInOrder() ? graph.surelyWaits(member) : !graph.waits(member).isEmpty();
  }

  /** The ranks that wait for nothing and stopped where one of these did, after as many calls. */
  private static Set<JobRank> atRestLike(Set<JobRank> absent, WaitGraph graph) {
    Set<Long> calls = absent.stream().map(Headway::calls).collect(Collectors.toSet());
    return graph.job().members().stream()
        .filter(member -> !waits(member, graph) && calls.contains(Headway.calls(member)))
        .filter(member -> member.leftInOrder() || member.still() >= graph.timeouts().settled())
        .collect(Collectors.toCollection(HashSet::new));
  }
}

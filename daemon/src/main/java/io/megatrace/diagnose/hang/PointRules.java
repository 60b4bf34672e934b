package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Judges the wait points whose missing ranks are not in the graph, or are not known. */
final class PointRules {
  private PointRules() {}

  /** The faults of those missing that have destroyed the communicator, or have no log. */
  static List<RootCause> outsiders(WaitPoint point, WaitGraph graph) {
    Timeouts timeouts = graph.timeouts();
    List<RootCause> roots = new ArrayList<>(0);
    if (!point.quitters().isEmpty() && point.overdue(timeouts.brief())) {
      roots.add(RootCause.of(Rule.QUIT_COMMUNICATOR, point.quitters(), List.of(point)));
    }
    if (!point.unlogged().isEmpty()
        && point.missing().stream().noneMatch(graph::blamed)
        && point.overdue(timeouts.stall())) {
      roots.add(
          RootCause.of(Rule.LEFT_NO_LOG, List.of(), List.of(point)).withUnlogged(point.unlogged()));
    }
    return roots;
  }

  /** The fault at a wait point where nobody can be named as missing. */
  static Optional<RootCause> deadEnd(WaitPoint point, WaitGraph graph) {
    Timeouts timeouts = graph.timeouts();
    if (!point.unlogged().isEmpty()
        || !point.quitters().isEmpty()
        || !point.overdue(point.suspects().isEmpty() ? timeouts.setUp() : timeouts.stall())) {
      return Optional.empty();
    }
    Rule rule =
        switch (point.type()) {
          case CREATION -> point.guessed ? Rule.JOINER_UNKNOWN : Rule.CREATION_NEVER_ENDS;
          case CALL, UNADDRESSED -> point.guessed ? Rule.PEER_UNKNOWN : Rule.PEER_UNSEEN;
          case TRANSFER -> Rule.CANNOT_LAUNCH;
          case BEHIND -> null;
        };
    Set<Integer> numbers = Set.copyOf(point.suspects());
    List<JobRank> suspects =
        numbers.isEmpty()
            ? List.of()
            : graph.job().members().stream().filter(any -> numbers.contains(any.rank())).toList();
    return Optional.ofNullable(rule)
        .map(found -> RootCause.of(found, List.of(), List.of(point)).suspecting(suspects));
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.JobRank;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * One fault that holds ranks up, before it is put into words.
 *
 * @param members the ranks at which the waits end
 * @param points the wait points at which the fault shows first
 * @param unlogged culprits that have no log
 * @param suspects where to look first, if the rule accuses nobody
 * @param absorbed other faults' ends, which are taken for its victims
 */
public record RootCause(
    Rule rule,
    FindingKind kind,
    Set<JobRank> members,
    Set<WaitPoint> points,
    Set<Integer> unlogged,
    Set<JobRank> suspects,
    List<RootCause> absorbed) {

  static RootCause of(Rule rule, Collection<JobRank> members, Collection<WaitPoint> points) {
    return new RootCause(
        rule, rule.kind(), ordered(members), ordered(points), Set.of(), Set.of(), List.of());
  }

  /** Several as one fault, which the first one's rule names. */
  static RootCause join(List<RootCause> parts) {
    return new RootCause(
        parts.get(0).rule,
        parts.get(0).kind,
        union(parts, RootCause::members),
        union(parts, RootCause::points),
        union(parts, RootCause::unlogged),
        union(parts, RootCause::suspects),
        parts.stream().flatMap(part -> part.absorbed.stream()).toList());
  }

  RootCause called(FindingKind other) {
    return new RootCause(rule, other, members, points, unlogged, suspects, absorbed);
  }

  RootCause withUnlogged(Collection<Integer> ranks) {
    return new RootCause(rule, kind, members, points, ordered(ranks), suspects, absorbed);
  }

  RootCause suspecting(Collection<JobRank> ranks) {
    return new RootCause(rule, kind, members, points, unlogged, ordered(ranks), absorbed);
  }

  RootCause absorbing(List<RootCause> victims) {
    return new RootCause(rule, kind, members, points, unlogged, suspects, List.copyOf(victims));
  }

  /** Whether its members are to blame, and not merely stuck. */
  public boolean accuses() {
    return rule.confidence().accuses();
  }

  /** The waits at its points. */
  public List<Wait> waits() {
    return points.stream().flatMap(point -> point.waits().stream()).toList();
  }

  /** When the first wait began, on the shared clock. */
  public long since() {
    return waits().stream().mapToLong(Wait::alignedSince).min().orElse(Long.MAX_VALUE);
  }

  /** How long the oldest wait has lasted. */
  public long duration() {
    return waits().stream().mapToLong(Wait::age).max().orElse(0);
  }

  /**
   * The wait point that says most: one that accuses, lacks nobody else, and has the most waiting.
   * Null if it has none.
   */
  public WaitPoint main() {
    return points.stream()
        .max(
            Comparator.comparing(WaitPoint::accuses)
                .thenComparing(point -> members.containsAll(point.missing()))
                .thenComparingInt(point -> point.waits().size()))
        .orElse(null);
  }

  private static <T> Set<T> ordered(Collection<T> items) {
    return Collections.unmodifiableSet(new LinkedHashSet<>(items));
  }

  private static <T> Set<T> union(List<RootCause> parts, Function<RootCause, Set<T>> field) {
    return ordered(parts.stream().flatMap(part -> field.apply(part).stream()).toList());
  }
}

package io.megatrace.diagnose;

import io.megatrace.diagnose.job.CommLabel;
import io.megatrace.event.RankInfo;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * One fault. Ranks are the job's numbers, ascending. Text is raw: each view escapes it.
 *
 * @param where host, pid and GPU of those culprits that left a log
 * @param comm the communicator where it shows, or 0
 * @param call the call concerned, in words, or empty
 * @param since when it began, in Unix nanoseconds
 * @param durationNanos how long a hang has lasted, or the span of a slowdown
 * @param lostNanos the time that a slowdown cost the job; 0 for other kinds
 * @param hang whether ranks are stuck now, or were when the job ended
 * @param waits who waits for whom; for a deadlock, the cycle in order
 * @param advice what to try next
 * @param rule the name of the rule that found it, or empty
 * @param suspects if no culprit can be named, the ranks among which to look first
 * @param stacks where the ranks were: the culprits' groups first, and the largest first
 */
public record Finding(
    FindingKind kind,
    List<Integer> culprits,
    List<Integer> waiting,
    String summary,
    List<RankInfo> where,
    long comm,
    String call,
    long since,
    long durationNanos,
    long lostNanos,
    boolean hang,
    List<Hop> waits,
    List<String> evidence,
    String advice,
    String rule,
    List<RankInfo> suspects,
    List<StackGroup> stacks,
    Bearings bearings) {
  /** Where a finding lies in the job: the step in which it began, and its communicator. */
  public record Bearings(OptionalLong step, Optional<CommLabel> comm) {
    /** Neither is known. */
    public static final Bearings NONE = new Bearings(OptionalLong.empty(), Optional.empty());
  }

  /** The same finding with other bearings. */
  public Finding with(Bearings other) {
    return new Finding(
        kind,
        culprits,
        waiting,
        summary,
        where,
        comm,
        call,
        since,
        durationNanos,
        lostNanos,
        hang,
        waits,
        evidence,
        advice,
        rule,
        suspects,
        stacks,
        other);
  }

  /** One that rests on the ranks' calls alone. */
  public Finding(
      FindingKind kind,
      List<Integer> culprits,
      List<Integer> waiting,
      String summary,
      List<RankInfo> where,
      long comm,
      String call,
      long since,
      long durationNanos,
      long lostNanos,
      boolean hang,
      List<Hop> waits,
      List<String> evidence,
      String advice,
      String rule,
      List<RankInfo> suspects) {
    this(
        kind,
        culprits,
        waiting,
        summary,
        where,
        comm,
        call,
        since,
        durationNanos,
        lostNanos,
        hang,
        waits,
        evidence,
        advice,
        rule,
        suspects,
        List.of(),
        Bearings.NONE);
  }

  /** One that names no rule and has no suspects or stacks. */
  public Finding(
      FindingKind kind,
      List<Integer> culprits,
      List<Integer> waiting,
      String summary,
      List<RankInfo> where,
      long comm,
      String call,
      long since,
      long durationNanos,
      long lostNanos,
      boolean hang,
      List<Hop> waits,
      List<String> evidence,
      String advice) {
    this(
        kind,
        culprits,
        waiting,
        summary,
        where,
        comm,
        call,
        since,
        durationNanos,
        lostNanos,
        hang,
        waits,
        evidence,
        advice,
        "",
        List.of());
  }

  /** Some ranks wait for others in a call on a communicator. */
  public record Hop(List<Integer> ranks, List<Integer> on, long comm, String call) {}
}

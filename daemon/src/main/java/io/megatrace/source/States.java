package io.megatrace.source;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.History;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.text.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * A stored run, ready to be judged.
 *
 * @param now the time to judge it at: the newest heartbeat, or the newest line of text logs
 * @param notes what could not be read, a sentence each
 * @param standstill present if text logs or dumps end with ranks stopped short
 * @param gap what text logs or dumps lack that could hide a hang, as a clause; else empty
 */
public record States(
    List<NodeState> nodes,
    long now,
    List<String> notes,
    Optional<Standstill> standstill,
    String gap,
    Lookback lookback) {

  /** A run of which nothing is known beyond its states. */
  public States(
      List<NodeState> nodes, long now, List<String> notes, Optional<Standstill> standstill) {
    this(nodes, now, notes, standstill, "", Lookback.NONE);
  }

  /** The same run, read in another way. */
  States with(List<NodeState> otherNodes, List<String> otherNotes, Lookback otherLookback) {
    return new States(otherNodes, now, otherNotes, standstill, gap, otherLookback);
  }

  /** The verdict, with these notes among its own. */
  public Verdict diagnose(Thresholds thresholds) {
    return diagnose(thresholds, History.NONE);
  }

  /** The same, with the events in which to look up a mismatch that happened long ago. */
  public Verdict diagnose(Thresholds thresholds, History history) {
    Thresholds atOnce = new Thresholds(Duration.ZERO, thresholds.silentAfter());
    Verdict verdict =
        standstill.isEmpty()
            ? withAbsentRanks(Job.of(nodes, thresholds), history, thresholds.stallAfter())
            : standstill
                .get()
                .judge(
                    nodes,
                    states -> diagnose(Job.of(states, atOnce), history),
                    thresholds.stallAfter());
    List<String> all = new ArrayList<>(notes);
    all.addAll(verdict.notes());
    boolean clear = verdict.findings().isEmpty() && verdict.doubt().isEmpty();
    return new Verdict(verdict.findings(), all, clear ? gap : verdict.doubt(), run());
  }

  /** The run's name. */
  public String run() {
    return nodes.get(0).run();
  }

  /** In one node's folder, a rank that holds up the other nodes only seems to be at rest. */
  private Verdict withAbsentRanks(Job job, History history, Duration stallAfter) {
    Verdict verdict = diagnose(job, history);
    if (job.unlogged().isEmpty()
        || !verdict.findings().isEmpty()
        || !verdict.doubt().isEmpty()
        || job.members().stream().anyMatch(member -> well(member, stallAfter))) {
      return verdict;
    }
    return new Verdict(
        List.of(),
        verdict.notes(),
        "there is no log of " + Text.ranks(job.unlogged(), Text.MOST_RANGES));
  }

  private static boolean well(JobRank member, Duration stallAfter) {
    return member.exitedCleanly()
        || member.state().end().isEmpty()
            && member.until() - member.lastProgress() < stallAfter.toNanos();
  }

  private Verdict diagnose(Job job, History history) {
    return Diagnosis.diagnose(job, now, history, lookback.slowdowns(job));
  }

  /**
   * Nodes for ranks that have no heartbeat, at the last moment that any of them shows. Each gets it
   * on its own clock, or a slow clock would look like a long wait.
   *
   * @param atLeast a time until which the ranks are known to have stayed as they are, or 0
   */
  static List<NodeState> atOneMoment(String run, List<RankState> ranks, long atLeast) {
    ClockOffsets offsets =
        ClockOffsets.estimate(ranks.stream().map(rank -> alone(run, rank, 0)).toList());
    ToLongFunction<RankState> offset = rank -> offsets.of(rank.info().rank());
    long newest =
        ranks.stream()
            .mapToLong(rank -> rank.lastProgress() - offset.applyAsLong(rank))
            .reduce(atLeast, Math::max);
    return ranks.stream().map(rank -> alone(run, rank, newest + offset.applyAsLong(rank))).toList();
  }

  /** A node for a rank that has no heartbeat. It counts as alive, so silence cannot accuse it. */
  static NodeState alone(String run, RankState rank, long now) {
    String node = "rank-" + rank.info().rank();
    List<NodeState.Rank> ranks = List.of(new NodeState.Rank(rank, now, now));
    return new NodeState(run, node, rank.info().host(), now, 0, true, ranks);
  }
}

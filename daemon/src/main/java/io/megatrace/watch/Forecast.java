package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.RankEnd;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The verdict that a job which has stopped will have if nothing more happens. Working it out during
 * the wait takes its cost off the time to report. It holds once the real states catch up with the
 * assumed ones: the same ranks, unchanged, with later heartbeats.
 */
final class Forecast {
  /** How a forecast compares with newer states. */
  enum Outcome {
    PENDING,
    FULFILLED,
    VOID
  }

  private static final long JUST_AFTER = TimeUnit.SECONDS.toNanos(1);

  private final List<NodeState> basis;
  private final long basisTime;
  private final long target;
  private final long earliest;
  private final Verdict verdict;

  /** {@code judge} is given states whose newest heartbeat is {@code stallAfter} past the stop. */
  Forecast(List<NodeState> states, Duration stallAfter, Function<List<NodeState>, Verdict> judge) {
    basis = states;
    basisTime = newest(states);
    target = stop(states) + stallAfter.toNanos();
    verdict = judge.apply(states.stream().map(this::project).toList());
    // Ranks stop one after another, so the first to wait is past the threshold before the target.
    long shortest =
        verdict.findings().stream()
            .filter(Finding::hang)
            .mapToLong(Finding::durationNanos)
            .min()
            .orElse(0);
    earliest = target - Math.max(0, shortest - stallAfter.toNanos());
  }

  /** Whether the job has been quiet for a window, and no rank can have waited long enough. */
  static boolean suits(List<NodeState> states, Duration stallAfter) {
    long quiet = newest(states) - lastProgress(states);
    return quiet < stallAfter.toNanos() && states.stream().allMatch(node -> quiet >= window(node));
  }

  /**
   * Whether every node has reported since the last progress, or is a window overdue. A state that
   * is still on its way would void the forecast, and there may be no time for a second.
   */
  static boolean allIn(List<NodeState> states) {
    long newest = newest(states);
    long stop = lastProgress(states);
    return states.stream()
        .allMatch(
            node ->
                node.left()
                    || node.heartbeat() >= stop
                    || newest - node.heartbeat() > 2 * window(node));
  }

  static long newest(List<NodeState> states) {
    return states.stream().mapToLong(NodeState::heartbeat).max().orElse(0);
  }

  Verdict verdict() {
    return verdict;
  }

  Outcome check(List<NodeState> states) {
    if (states.size() != basis.size()) {
      return Outcome.VOID;
    }
    long newest = newest(states);
    boolean reached = newest >= target;
    for (int i = 0; i < states.size(); i++) {
      NodeState then = basis.get(i);
      NodeState now = states.get(i);
      boolean beating = beating(then, basisTime);
      // A node whose clock is behind was taken for silent, and is not.
      boolean revived = !beating && now.heartbeat() != then.heartbeat();
      if (!sameRanks(then, now) || beating != beating(now, newest) || revived) {
        return Outcome.VOID;
      }
      reached &= !beating || now.ranks().stream().allMatch(this::seenLongEnough);
    }
    return reached ? Outcome.FULFILLED : Outcome.PENDING;
  }

  /** The time after which it is no longer worth waiting for, on the nodes' clocks. */
  long deadline() {
    return target + 2 * window(basis.get(0));
  }

  private boolean seenLongEnough(NodeState.Rank rank) {
    return rank.state().end().isPresent() || rank.aliveAt() >= earliest;
  }

  private NodeState project(NodeState node) {
    if (!beating(node, basisTime)) {
      return node;
    }
    List<NodeState.Rank> ranks =
        node.ranks().stream()
            .map(
                rank ->
                    new NodeState.Rank(
                        rank.state(), target, looks(rank) ? target : rank.lookedAt()))
            .toList();
    return new NodeState(
        node.run(), node.node(), node.host(), target, node.windowMillis(), false, ranks);
  }

  /** Decoding shares a rank's state for as long as its bytes stay the same. */
  private static boolean sameRanks(NodeState then, NodeState now) {
    return then.ranks().size() == now.ranks().size()
        && IntStream.range(0, now.ranks().size())
            .allMatch(i -> same(then.ranks().get(i), now.ranks().get(i)));
  }

  private static boolean same(NodeState.Rank then, NodeState.Rank now) {
    return then.state() == now.state() && looks(then) == looks(now);
  }

  /** Whether the library still reports that the rank's GPU stands still. */
  private static boolean looks(NodeState.Rank rank) {
    return rank.stillLooks(rank.aliveAt()) && !rank.state().launches().positions().isEmpty();
  }

  private static boolean beating(NodeState node, long newest) {
    return !node.left() && newest - node.heartbeat() <= window(node) * 3 / 2;
  }

  /** The last progress, or a rank's end just after it: the wait for that rank counts from there. */
  private static long stop(List<NodeState> states) {
    long progress = lastProgress(states);
    return states.stream()
        .flatMap(node -> node.ranks().stream())
        .flatMap(rank -> rank.state().end().stream())
        .mapToLong(RankEnd::time)
        .filter(end -> end - progress < JUST_AFTER)
        .reduce(progress, Math::max);
  }

  private static long lastProgress(List<NodeState> states) {
    return states.stream()
        .flatMap(node -> node.ranks().stream())
        .mapToLong(rank -> rank.state().lastProgress())
        .max()
        .orElse(0);
  }

  private static long window(NodeState node) {
    return TimeUnit.MILLISECONDS.toNanos(node.windowMillis());
  }
}

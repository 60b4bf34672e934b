package io.megatrace.source;

import io.megatrace.dump.DumpedRank;
import io.megatrace.dump.FlightDumps;
import io.megatrace.event.RankInfo;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.state.CallSequence;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Folds Flight Recorder dumps into states. */
final class DumpStates {
  /** Of a larger job, slowdowns are sought in as many calls as a saved state holds. */
  private static final int MOST_KEPT_WHOLE = 512;

  private DumpStates() {}

  static States of(FlightDumps dumps) {
    int count = dumps.streams().size();
    Timing.Bounds bounds =
        count > MOST_KEPT_WHOLE ? Timing.Bounds.LIVE : Timing.Bounds.history(count);
    List<RankState> ranks =
        dumps.streams().parallelStream().map(rank -> fold(rank, bounds, dumps.end())).toList();
    List<String> notes = new ArrayList<>(dumps.problems());
    boolean stuck = !dumps.running() && dumps.streams().stream().anyMatch(DumpedRank::unfinished);
    notes.add(describe(dumps, stuck));
    List<NodeState> nodes =
        States.atOneMoment(dumps.name(), ranks, dumps.running() ? 0 : dumps.end());
    long now = nodes.stream().mapToLong(NodeState::heartbeat).max().orElseThrow();
    Optional<Standstill> standstill =
        stuck
            ? Optional.of(
                new DumpStandstill(suspects(dumps, now), idle(dumps), dumps.waitOnRequest()))
            : Optional.empty();
    return new States(nodes, now, notes, standstill, gap(dumps), Lookback.NONE);
  }

  private static String gap(FlightDumps dumps) {
    List<Integer> unknown = dumps.unknown().stream().map(rank -> rank.info().rank()).toList();
    return dumps.running() || unknown.isEmpty()
        ? ""
        : "there is no usable dump of " + Text.ranks(unknown, Text.MOST_RANGES);
  }

  private static RankState fold(DumpedRank rank, Timing.Bounds bounds, long end) {
    RankState state = new RankState(new Timing(bounds));
    rank.replay(state, toldOnce -> {});
    if (rank.known()) {
      count(rank, state);
    }
    CallStack site = rank.callSite();
    if (!site.isEmpty()) {
      Stacks stacks = Stacks.of(Stacks.Origin.LAST_CALL, site);
      state.keep(Readings.NONE.with(Stacks.TOPIC, new Reading<>(stacks, end, end)));
    }
    return state;
  }

  /** The ranks of which nothing is known, as they would be had they stopped. */
  private static List<NodeState> suspects(FlightDumps dumps, long now) {
    List<NodeState> nodes = new ArrayList<>();
    for (DumpedRank rank : dumps.unknown()) {
      RankState state = new RankState();
      rank.replayIdle(state);
      count(rank, state);
      nodes.add(States.alone(dumps.name(), state, now));
    }
    return nodes;
  }

  private static List<RankInfo> idle(FlightDumps dumps) {
    return dumps.streams().stream()
        .filter(rank -> rank.known() && !rank.unfinished())
        .map(DumpedRank::info)
        .toList();
  }

  private static void count(DumpedRank rank, RankState state) {
    for (DumpedRank.Count count : rank.counts()) {
      int key = CallSequence.key(count.kind(), count.peer());
      state.count(count.comm(), key, count.called(), count.finished(), count.time());
    }
  }

  private static String describe(FlightDumps dumps, boolean stuck) {
    String dumped = "These are PyTorch Flight Recorder dumps";
    if (dumps.running()) {
      return dumped
          + " of a job that was moving: most ranks disagree on which calls had finished. A hang"
          + " shows only in dumps that are taken during it.";
    }
    if (!stuck) {
      return dumped
          + " in which every call has finished. A rank that is stuck in creating a communicator,"
          + " in a CUDA graph or outside NCCL leaves no entry.";
    }
    if (dumps.waitOnRequest().isPresent()) {
      return dumped + " from before any timeout. Waits are measured up to when they were taken.";
    }
    return dumped
        + ", so unfinished calls are taken for a hang, however short the wait. Waits are measured"
        + (dumps.dated()
            ? " up to when the dumps were taken."
            : " only up to the dumps' newest entry, and were probably much longer.");
  }
}

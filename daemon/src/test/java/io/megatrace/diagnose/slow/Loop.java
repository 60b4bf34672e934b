package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.CommReady;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A job written call by call, whose hosts wait for each all-reduce. Each rank is a host. */
final class Loop {
  static final long MILLI = 1_000_000;

  private final List<RankState> ranks = new ArrayList<>();
  private final Map<List<Integer>, Long> sequences = new HashMap<>();
  private final long[] now;
  private final long[] offsets;

  /** One rank for each clock offset, in milliseconds. */
  Loop(long... offsets) {
    this.offsets = Arrays.stream(offsets).map(offset -> offset * MILLI).toArray();
    now = new long[offsets.length];
    Arrays.fill(now, JobSimulator.START);
    for (int rank = 0; rank < now.length; rank++) {
      ranks.add(new RankState());
      ranks
          .get(rank)
          .accept(
              new RankInfo(
                  now[rank], rank, 0, rank, now.length, true, 0, "host" + rank, "", 1, "", "", 0));
    }
  }

  /** A blocking creation of a communicator of these ranks, or of all. */
  Loop create(int... who) {
    List<Integer> members = members(who);
    long end = latest(members);
    for (int rank : members) {
      now[rank] = end;
      ranks
          .get(rank)
          .accept(
              new CommReady(
                  end + offsets[rank],
                  members.hashCode(),
                  members.size(),
                  members.indexOf(rank),
                  members.size(),
                  0,
                  0,
                  "",
                  true));
    }
    return this;
  }

  /** These ranks, or all, work for so many milliseconds. */
  Loop work(long millis, int... who) {
    members(who).forEach(rank -> now[rank] += millis * MILLI);
    return this;
  }

  /** An all-reduce of these ranks, or of all. */
  Loop reduce(int... who) {
    List<Integer> members = members(who);
    long sequence = sequences.merge(members, 1L, Long::sum) - 1;
    long end = latest(members) + MILLI;
    for (int rank : members) {
      ranks
          .get(rank)
          .accept(
              new Operation(
                  now[rank] + offsets[rank],
                  1,
                  1,
                  members.hashCode(),
                  OpKind.ALL_REDUCE,
                  sequence,
                  sequence,
                  1024,
                  7,
                  0,
                  -1,
                  0,
                  0,
                  0,
                  0,
                  0));
      now[rank] = end;
    }
    return this;
  }

  /** Sets one host's clock forward. */
  void stepClock(int rank, long millis) {
    offsets[rank] += millis * MILLI;
  }

  List<NodeState> nodes() {
    return Simulation.apart(ranks);
  }

  Verdict verdict() {
    return Diagnosis.slowdowns(Job.of(nodes(), Thresholds.DEFAULT));
  }

  private long latest(List<Integer> members) {
    return members.stream().mapToLong(rank -> now[rank]).max().orElseThrow();
  }

  private List<Integer> members(int... who) {
    return (who.length == 0 ? IntStream.range(0, now.length) : IntStream.of(who)).boxed().toList();
  }
}

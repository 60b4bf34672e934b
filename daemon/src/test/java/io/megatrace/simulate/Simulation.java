package io.megatrace.simulate;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.RankEnd;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * A simulated job as its daemons would have saved it. No event is kept, so it suits large jobs.
 *
 * @param now the newest heartbeat
 * @param truth empty for a healthy job
 */
public record Simulation(List<NodeState> nodes, long now, Optional<Truth> truth) {
  private static final int WINDOW_MILLIS = 3000;

  /** Runs the job. */
  public static Simulation of(JobSpec job) {
    return of(job, Timing::new);
  }

  /** Runs the job, keeping arrival times in folds of the caller's choice. */
  public static Simulation of(JobSpec job, Supplier<Timing> timings) {
    RankState[] states = new RankState[job.ranks()];
    JobSimulator.Outcome outcome =
        JobSimulator.run(
            job,
            (rank, event) -> {
              if (states[rank] == null) {
                states[rank] = new RankState(timings.get());
              }
              states[rank].accept(event);
            });
    Map<Integer, List<RankState>> hosts = new TreeMap<>();
    for (int rank = 0; rank < states.length; rank++) {
      if (states[rank] != null) {
        hosts.computeIfAbsent(job.host(rank), host -> new ArrayList<>()).add(states[rank]);
      }
    }
    List<NodeState> nodes = new ArrayList<>();
    hosts.forEach(
        (host, ranks) -> {
          long saved = host == outcome.silentHost() ? outcome.last() : outcome.now();
          nodes.add(node(ranks, saved + job.clockOffset(ranks.get(0).info().rank())));
        });
    long now = nodes.stream().mapToLong(NodeState::heartbeat).max().orElse(outcome.now());
    return new Simulation(nodes, now, outcome.truth());
  }

  /** A node for each rank, saved at the rank's last call. */
  public static List<NodeState> apart(List<RankState> ranks) {
    return ranks.stream().map(rank -> node(List.of(rank), rank.lastProgress())).toList();
  }

  private static NodeState node(List<RankState> ranks, long heartbeat) {
    String host = ranks.get(0).info().host();
    List<NodeState.Rank> alive =
        ranks.stream().map(rank -> new NodeState.Rank(rank, heartbeat)).toList();
    return new NodeState("simulated", host, host, heartbeat, WINDOW_MILLIS, false, alive);
  }

  /** Kills every rank that is left, as a scheduler does, and returns this. */
  public Simulation killAll() {
    for (NodeState node : nodes) {
      boolean reachable = now - node.heartbeat() < 30 * JobSpec.SECOND;
      for (NodeState.Rank rank : node.ranks()) {
        if (reachable && rank.state().end().isEmpty()) {
          rank.state().accept(new RankEnd(node.heartbeat(), RankEnd.How.KILLED, -1));
        }
      }
    }
    return this;
  }

  /** Every rank's arrival times. */
  public List<Timing> timings() {
    return nodes.stream()
        .flatMap(node -> node.ranks().stream())
        .map(rank -> rank.state().timing())
        .toList();
  }

  /** The full diagnosis, with the default thresholds. */
  public Verdict diagnose() {
    return Diagnosis.diagnose(nodes, now, Thresholds.DEFAULT);
  }
}

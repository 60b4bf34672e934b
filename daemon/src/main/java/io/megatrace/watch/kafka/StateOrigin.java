package io.megatrace.watch.kafka;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import java.util.List;
import java.util.Objects;

/**
 * Which part of which job a state describes. With no shared disk, nodes cannot agree on the name of
 * a run's folder, so the watcher tells jobs apart by these facts.
 *
 * @param job the id that the user or the launcher gave, or empty
 * @param run what this node calls the run
 * @param node names this node's part in this run, among all on the topic
 * @param started when the node's first rank began, in Unix nanoseconds
 * @param world the id of a communicator that spans the job, or 0
 * @param worldSize the job's rank count, or {@link Event#UNKNOWN}
 */
record StateOrigin(
    String job,
    String run,
    String node,
    long started,
    long world,
    int worldSize,
    List<Integer> ranks) {

  static StateOrigin of(NodeState state, JobSettings settings) {
    long started = state.heartbeat();
    long world = 0;
    int worldSize = Event.UNKNOWN;
    for (NodeState.Rank rank : state.ranks()) {
      RankInfo info = rank.state().info();
      started = Math.min(started, info.time());
      worldSize = Math.max(worldSize, info.worldSize());
      boolean spansJob =
          info.worldSize() < 0 || rank.state().commSize(info.world()) == info.worldSize();
      if (world == 0 && spansJob) {
        world = info.world();
      }
    }
    int place = Objects.hash(settings.logPath().toString(), state.run());
    return new StateOrigin(
        jobId(settings),
        state.run(),
        Integer.toHexString(place) + "/" + state.node(),
        Math.max(0, started),
        world,
        worldSize,
        state.ranks().stream().map(rank -> rank.state().info().rank()).toList());
  }

  private static String jobId(JobSettings settings) {
    if (!settings.runId().isEmpty()) {
      return settings.runId();
    }
    // Launchers such as torchrun count restarts on each node apart, so the count is left out.
    return settings.jobId();
  }
}

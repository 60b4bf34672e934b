package io.megatrace.watch;

import io.megatrace.source.workload.RankGroup;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/**
 * One workload, as a job to watch. Mostly it is one job of the source, and only stands for that.
 * Otherwise it has the states that {@link WorkloadJobs} last sorted out for it.
 */
final class WorkloadJob implements StateSource.FollowedJob {
  private final String name;
  private List<StateSource.FollowedJob> sources = List.of();

  /** Null while it is just its one source. */
  private RankGroup<?> sorted;

  private long sourceRevision;
  private long revision;

  WorkloadJob(String name) {
    this.name = name;
  }

  /** It is all of this job, and nothing more. */
  void equate(StateSource.FollowedJob source) {
    revision += sorted == null ? 0 : 1;
    sources = List.of(source);
    sorted = null;
  }

  /**
   * It is this group of ranks.
   *
   * @param followed those of the group's jobs that the source still follows
   */
  void assign(List<StateSource.FollowedJob> followed, RankGroup<?> group) {
    revision += group == sorted ? 0 : 1;
    sources = followed;
    sorted = group;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public long revision() {
    if (sorted == null && sources.get(0).revision() != sourceRevision) {
      sourceRevision = sources.get(0).revision();
      revision++;
    }
    return revision;
  }

  @Override
  public long heartbeat() {
    return sorted == null ? sources.get(0).heartbeat() : Forecast.newest(sorted.nodes());
  }

  @Override
  public boolean current() {
    return sources.stream().allMatch(StateSource.FollowedJob::current);
  }

  @Override
  public boolean held() {
    return sources.stream().anyMatch(StateSource.FollowedJob::held);
  }

  @Override
  public boolean busy(Duration idleLimit) {
    return sorted == null && sources.get(0).busy(idleLimit);
  }

  @Override
  public List<NodeState> states() {
    return sorted == null ? sources.get(0).states() : sorted.nodes();
  }

  @Override
  public Supplier<List<NodeState>> snapshot() {
    return sorted == null ? sources.get(0).snapshot() : StateSource.FollowedJob.super.snapshot();
  }
}

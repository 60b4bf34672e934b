package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Who waits for whom in a job. Ranks wait at {@link WaitPoint}s, which wait for ranks. */
public final class WaitGraph {
  /** A rank's place in the graph. */
  static final class RankNode extends WaitNode {
    final JobRank member;
    private final List<Wait> waits = new ArrayList<>(0);
    private final List<WaitPoint> awaitedAt = new ArrayList<>(0);
    private Departure cause;

    private RankNode(JobRank member) {
      this.member = member;
    }

    @Override
    List<? extends WaitNode> next(boolean sureOnly) {
      List<WaitPoint> points = new ArrayList<>(waits.size());
      for (Wait wait : waits) {
        if (!sureOnly || wait.strength() == Wait.Strength.SURE) {
          points.add(wait.point());
        }
      }
      return points;
    }

    @Override
    List<? extends WaitNode> previous() {
      return awaitedAt;
    }
  }

  private final List<RankNode> nodes;

  WaitGraph(Job job) {
    nodes = job.members().stream().map(RankNode::new).toList();
  }

  /** The ranks among these nodes. */
  public static List<JobRank> ranks(Collection<WaitNode> nodes) {
    return nodes.stream()
        .filter(RankNode.class::isInstance)
        .map(node -> ((RankNode) node).member)
        .toList();
  }

  RankNode node(JobRank member) {
    return nodes.get(member.index());
  }

  /** What the rank waits at. */
  public List<Wait> waits(JobRank member) {
    return node(member).waits;
  }

  /** The wait points that wait for the rank. */
  public List<WaitPoint> awaitedAt(JobRank member) {
    return node(member).awaitedAt;
  }

  /** The rank's failure or end if that is what stopped others, or else null. */
  public Departure cause(JobRank member) {
    return node(member).cause;
  }

  void blame(Departure cause) {
    node(cause.member()).cause = cause;
  }

  boolean surelyWaits(JobRank member) {
    return waits(member).stream().anyMatch(wait -> wait.strength() == Wait.Strength.SURE);
  }

  /** Adds a wait, unless the rank has one at that point. */
  void await(JobRank member, WaitPoint point, Wait.Strength strength, long since) {
    if (waits(member).stream().noneMatch(wait -> wait.point() == point)) {
      add(new Wait(member, point, strength, since));
    }
  }

  void add(Wait wait) {
    waits(wait.member()).add(wait);
    wait.point().waits.add(wait);
  }

  /** Makes the rank the end of every chain of waits that reaches it. */
  void dropWaits(JobRank member) {
    waits(member).forEach(wait -> wait.point().waits.remove(wait));
    waits(member).clear();
  }
}

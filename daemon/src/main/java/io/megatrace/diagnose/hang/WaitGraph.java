package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.RankState;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Who waits for whom in a job. Ranks wait at {@link WaitPoint}s, which wait for ranks. It is sealed
 * once built, so no rule can change what another sees.
 */
public final class WaitGraph {
  /** A rank's place in the graph. */
  private static final class RankNode extends WaitNode {
    private final JobRank member;
    private final List<Wait> waits = new ArrayList<>(0);
    private final List<WaitPoint> awaitedAt = new ArrayList<>(0);
    private Departure cause;

    private RankNode(JobRank member) {
      this.member = member;
    }

    @Override
    List<? extends WaitNode> next(boolean sureOnly) {
      return waits.stream().filter(wait -> !sureOnly || wait.sure()).map(Wait::point).toList();
    }

    @Override
    List<? extends WaitNode> previous() {
      return awaitedAt;
    }
  }

  private final Job job;
  private final List<RankNode> nodes;
  private final List<WaitPoint> points = new ArrayList<>();
  private Departures departures;
  private boolean sealed;

  private WaitGraph(Job job) {
    this.job = job;
    nodes = job.members().stream().map(RankNode::new).toList();
  }

  /** First the waits that are seen, and then those that follow from the ranks that went first. */
  static WaitGraph of(Job job) {
    WaitGraph graph = new WaitGraph(job);
    OperationWaits operations = new OperationWaits(job, graph);
    MeetingWaits.add(job, graph);
    JoinWaits.add(job, graph);
    graph.departures = new Departures(graph);
    Aftermath.add(Causes.among(graph.departures, graph), graph, operations);
    graph.sealed = true;
    return graph;
  }

  /** The ranks among these nodes. */
  public static List<JobRank> ranks(Collection<WaitNode> nodes) {
    return nodes.stream()
        .filter(RankNode.class::isInstance)
        .map(node -> ((RankNode) node).member)
        .toList();
  }

  static List<WaitPoint> points(Collection<WaitNode> nodes) {
    return nodes.stream().filter(WaitPoint.class::isInstance).map(WaitPoint.class::cast).toList();
  }

  /** The wait points at which some rank waits. */
  List<WaitPoint> points() {
    return points.stream().filter(point -> !point.waits().isEmpty()).toList();
  }

  Job job() {
    return job;
  }

  Timeouts timeouts() {
    return job.timeouts();
  }

  /** The ranks that have gone, as causes or not. */
  public Departures departures() {
    return departures;
  }

  WaitNode node(JobRank member) {
    return place(member);
  }

  /** What the rank waits at. */
  public List<Wait> waits(JobRank member) {
    return Collections.unmodifiableList(place(member).waits);
  }

  /** The wait points that wait for the rank. */
  public List<WaitPoint> awaitedAt(JobRank member) {
    return Collections.unmodifiableList(place(member).awaitedAt);
  }

  /** Those of them at which someone waits, and its absence is a fault. */
  List<WaitPoint> accusing(JobRank member) {
    return awaitedAt(member).stream().filter(at -> at.accuses() && !at.waits().isEmpty()).toList();
  }

  /** The rank's failure or end if that is what stopped others, or else null. */
  public Departure cause(JobRank member) {
    return place(member).cause;
  }

  boolean blamed(JobRank member) {
    return cause(member) != null;
  }

  boolean surelyWaits(JobRank member) {
    return waits(member).stream().anyMatch(Wait::sure);
  }

  /** Whether the rank is gone, or has been held for so long that it cannot be passing through. */
  boolean held(JobRank member) {
    RankState state = member.state();
    long stall = timeouts().stall();
    long moved =
        member.gpuSeen()
            ? Math.max(state.gpuMovedAt(), state.transfers().lastMoved())
            : state.lastCall();
    return departures.of(member) != null
        || member.until() - moved >= stall
            && waits(member).stream().allMatch(wait -> !wait.sure() || wait.age() >= stall);
  }

  /** A fault's own nodes and all that waits for them, directly or not, nearest first. */
  public Set<WaitNode> upstream(RootCause root) {
    Set<WaitNode> seen = new LinkedHashSet<>(root.points());
    root.members().forEach(member -> seen.add(node(member)));
    for (RootCause victim : root.absorbed()) {
      victim.members().forEach(member -> seen.add(node(member)));
      seen.addAll(victim.points());
    }
    Deque<WaitNode> open = new ArrayDeque<>(seen);
    for (WaitNode node = open.poll(); node != null; node = open.poll()) {
      node.previous().stream().filter(seen::add).forEach(open::add);
    }
    return seen;
  }

  void add(WaitPoint point) {
    checkOpen();
    points.add(point);
  }

  /** Adds a wait, unless the rank has one at that point. */
  void await(JobRank member, WaitPoint point, Wait.Strength strength, long since) {
    if (waits(member).stream().noneMatch(wait -> wait.point() == point)) {
      add(new Wait(member, point, strength, since));
    }
  }

  void add(Wait wait) {
    checkOpen();
    place(wait.member()).waits.add(wait);
    wait.point().waits.add(wait);
  }

  void expect(JobRank member, WaitPoint point) {
    checkOpen();
    place(member).awaitedAt.add(point);
  }

  /** Makes the rank the end of every chain of waits that reaches it. */
  void blame(Departure cause) {
    checkOpen();
    RankNode node = place(cause.member());
    node.cause = cause;
    node.waits.forEach(wait -> wait.point().waits.remove(wait));
    node.waits.clear();
  }

  private RankNode place(JobRank member) {
    return nodes.get(member.index());
  }

  private void checkOpen() {
    if (sealed) {
      throw new IllegalStateException("a rule changed the graph of waits");
    }
  }
}

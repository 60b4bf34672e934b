package io.megatrace.diagnose.job;

import io.megatrace.event.RankInfo;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;

/** The states of a run's nodes, joined into ranks, communicators and sequences. */
public final class Job {
  /** A world size past this is taken for damage rather than for ranks without a log. */
  private static final int MAX_WORLD = 1 << 22;

  private record CommKey(long id, int generation) {}

  private record StreamKey(long process, int seat, int rank) {}

  /** By rank. */
  public final List<JobRank> members = new ArrayList<>();

  public final List<MatchedSequence> sequences = new ArrayList<>();
  public final Timeouts timeouts;

  /** The ranks that the launcher announced, and that have no state. */
  public final List<Integer> unlogged;

  /** How many ranks the job has, or 0 if nothing says. */
  public final int size;

  private final Map<CommKey, JobCommunicator> comms = new LinkedHashMap<>();

  public Job(List<NodeState> nodes, IntToLongFunction offsets, Timeouts timeouts) {
    this.timeouts = timeouts;
    gather(nodes, offsets);
    judgePresence();
    int world = 0;
    BitSet logged = new BitSet();
    for (JobRank member : members) {
      world = Math.max(world, member.state.info().worldSize());
      logged.set(Math.max(0, Math.min(member.rank, MAX_WORLD)));
      for (CommState comm : member.state.comms()) {
        comms
            .computeIfAbsent(
                new CommKey(comm.id(), comm.generation()), key -> new JobCommunicator(key.id()))
            .add(new JobCommunicator.Seat(member, comm));
      }
    }
    size = world > MAX_WORLD ? 0 : world;
    logged.flip(0, size);
    unlogged = logged.get(0, size).stream().boxed().toList();
    comms.values().forEach(comm -> sequences.addAll(comm.sequences()));
  }

  /** The communicator that a member knows by this id, or null. */
  public JobCommunicator comm(JobRank member, long id) {
    for (CommState comm : member.state.comms()) {
      if (comm.id() == id) {
        return comms.get(new CommKey(id, comm.generation()));
      }
    }
    return null;
  }

  public List<JobCommunicator> comms() {
    return List.copyOf(comms.values());
  }

  private void gather(List<NodeState> nodes, IntToLongFunction offsets) {
    Map<StreamKey, JobRank> newest = new LinkedHashMap<>();
    long reference = referenceHeartbeat(nodes, offsets);
    for (NodeState node : nodes) {
      for (NodeState.Rank rank : node.ranks()) {
        RankInfo info = rank.state().info();
        newest.merge(
            new StreamKey(info.process(), info.seat(), info.rank()),
            new JobRank(node, rank, offset(node, info, offsets, reference)),
            (a, b) -> b.node.heartbeat() > a.node.heartbeat() ? b : a);
      }
    }
    members.addAll(newest.values());
    members.sort(Comparator.comparingInt(member -> member.rank));
  }

  /** Whether a rank of the node has shared a moment with others, which ties its clock to theirs. */
  private static boolean tied(NodeState node) {
    return node.ranks().stream()
        .flatMap(rank -> rank.state().comms().stream())
        .anyMatch(comm -> comm.has(CommState.Trait.READY));
  }

  private static long referenceHeartbeat(List<NodeState> nodes, IntToLongFunction offsets) {
    return nodes.stream()
        .filter(Job::tied)
        .mapToLong(
            node ->
                node.heartbeat() - offsets.applyAsLong(node.ranks().get(0).state().info().rank()))
        .max()
        .orElseGet(() -> nodes.stream().mapToLong(NodeState::heartbeat).max().orElse(0));
  }

  /** An odd heartbeat of a node with no tie is taken for an odd clock, which accuses nobody. */
  private long offset(NodeState node, RankInfo info, IntToLongFunction offsets, long reference) {
    long apart = node.heartbeat() - reference;
    boolean odd = Math.abs(apart) >= allowedLag(node) && !node.left() && !tied(node);
    return odd ? apart : offsets.applyAsLong(info.rank());
  }

  private long allowedLag(NodeState node) {
    return Math.max(
        timeouts.stall(), 2 * node.windowMillis() * Timeouts.MILLISECOND + Timeouts.SECOND);
  }

  /** Finds the ranks whose node has stopped reporting while other ranks were still seen alive. */
  private void judgePresence() {
    long newest = members.stream().mapToLong(m -> m.aligned(m.until)).max().orElse(0);
    List<JobRank> stale = new ArrayList<>();
    List<Long> progress = new ArrayList<>();
    for (JobRank member : members) {

      long lag = newest - member.aligned(member.node.heartbeat());
      if (member.presence == JobRank.Presence.ALIVE && lag >= allowedLag(member.node)) {
        stale.add(member);
      } else {
        progress.add(member.aligned(member.lastProgress));
      }
    }
    if (stale.isEmpty()) {
      return;
    }
    progress.sort(null);
    long usual = progress.isEmpty() ? 0 : progress.get(progress.size() / 2);
    for (JobRank member : stale) {
      // If the job went on for long without them, it was only their daemon that stopped.
      long window = member.node.windowMillis() * Timeouts.MILLISECOND;
      boolean wentOn = usual - member.aligned(member.until) > window + timeouts.stall();
      member.presence =
          member.node.left() || wentOn ? JobRank.Presence.UNSEEN : JobRank.Presence.SILENT;
    }
  }
}

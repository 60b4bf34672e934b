package io.megatrace.diagnose.job;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.RankInfo;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The states of a run's nodes, joined into ranks, communicators and matched sequences on one clock.
 * No rule changes it. What only slowdowns need is worked out when first asked for, so a job belongs
 * to one thread.
 */
public final class Job {
  /** A world size past this is taken for damage rather than for ranks without a log. */
  private static final int MAX_WORLD = 1 << 22;

  /** The most calls that are unpacked in all, which bounds a diagnosis's time and memory. */
  private static final int MOST_CALLS = 1 << 23;

  private static final int LEAST_CALLS_A_RANK = 64;

  private record CommKey(long id, int generation) {}

  private record StreamKey(long process, int seat, int rank) {}

  private final List<JobRank> members = new ArrayList<>();
  private final List<MatchedSequence> sequences = new ArrayList<>();
  private final Map<CommKey, JobCommunicator> comms = new LinkedHashMap<>();
  private final Timeouts timeouts;
  private final List<Integer> unlogged;
  private final int size;
  private ClockOffsets offsets;
  private List<MatchedSequence> timedSequences;
  private Rhythm rhythm;
  private Steps steps;
  private CommLabels labels;
  private Cohorts cohorts;
  private Placement placement;

  private Job(List<NodeState> nodes, Thresholds thresholds) {
    timeouts = Timeouts.of(thresholds);
    gather(nodes);
    int world = 0;
    BitSet logged = new BitSet();
    for (JobRank member : members) {
      world = Math.max(world, member.info().worldSize());
      logged.set(Math.max(0, Math.min(member.rank(), MAX_WORLD)));
      for (CommState comm : member.state().comms()) {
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
    for (MatchedSequence sequence : sequences) {
      sequence.participants().forEach(side -> side.member().participants.add(side));
    }
  }

  /** The job that these states are of. */
  public static Job of(List<NodeState> nodes, Thresholds thresholds) {
    Job job = new Job(nodes, thresholds);
    return job.align(nodes, ClockOffsets.estimate(job));
  }

  /** The same with offsets that are known already, perhaps from somewhat older states. */
  public static Job of(List<NodeState> nodes, Thresholds thresholds, ClockOffsets offsets) {
    return new Job(nodes, thresholds).align(nodes, offsets);
  }

  /** Only the ranks and sequences, with each rank still on its own clock. */
  static Job unaligned(List<NodeState> nodes) {
    return new Job(nodes, Thresholds.DEFAULT);
  }

  private Job align(List<NodeState> nodes, ClockOffsets known) {
    offsets = known;
    long reference = referenceHeartbeat(nodes);
    members.forEach(member -> member.offset = offset(member, reference));
    judgePresence();
    Positions.settle(this);
    return this;
  }

  /** The ranks that have a state, by rank. */
  public List<JobRank> members() {
    return members;
  }

  /** The sequences on which ranks wait for one another. */
  public List<MatchedSequence> sequences() {
    return sequences;
  }

  /** How patient to be with it. */
  public Timeouts timeouts() {
    return timeouts;
  }

  /** The ranks that the launcher announced, and that have no state. */
  public List<Integer> unlogged() {
    return unlogged;
  }

  /** How many ranks the job has, or 0 if nothing says. */
  public int size() {
    return size;
  }

  /** How its hosts' clocks were aligned. */
  public ClockOffsets offsets() {
    return offsets;
  }

  /** The sequences of which two ranks or more keep times, the largest first. */
  public List<MatchedSequence> timedSequences() {
    if (timedSequences == null) {
      timedSequences = TimeMatching.match(members);
    }
    return timedSequences;
  }

  /** How long its steps are, and when its start-up ended. */
  public Rhythm rhythm() {
    if (rhythm == null) {
      rhythm = new Rhythm(this);
    }
    return rhythm;
  }

  /** Its training steps. */
  public Steps steps() {
    if (steps == null) {
      steps = new Steps(members);
    }
    return steps;
  }

  /** What to call its communicators. */
  public CommLabels labels() {
    if (labels == null) {
      labels = new CommLabels(this);
    }
    return labels;
  }

  /** Which of its ranks do the same work. */
  public Cohorts cohorts() {
    if (cohorts == null) {
      cohorts = new Cohorts(this);
    }
    return cohorts;
  }

  /** Where its ranks are. */
  public Placement placement() {
    if (placement == null) {
      placement = new Placement(this);
    }
    return placement;
  }

  /** When the first rank made its first call, on the shared clock; 0 if none has. */
  public long firstCall() {
    return members.stream()
        .flatMapToLong(
            member ->
                member.timing().lanes().stream()
                    .mapToLong(lane -> member.aligned(lane.firstTime())))
        .min()
        .orElse(0);
  }

  /** When a rank last made progress, on the shared clock. */
  public long lastProgress() {
    return members.stream().mapToLong(one -> one.aligned(one.lastProgress())).max().orElse(0);
  }

  /** When a rank was last seen, on the shared clock. */
  public long lastSeen() {
    return members.stream().mapToLong(one -> one.aligned(one.until())).max().orElse(0);
  }

  int callsARank() {
    return Math.max(LEAST_CALLS_A_RANK, MOST_CALLS / members.size());
  }

  /** The communicator that a member knows by this id, or null. */
  public JobCommunicator comm(JobRank member, long id) {
    for (CommState comm : member.state().comms()) {
      if (comm.id() == id) {
        return comms.get(new CommKey(id, comm.generation()));
      }
    }
    return null;
  }

  public List<JobCommunicator> comms() {
    return List.copyOf(comms.values());
  }

  private void gather(List<NodeState> nodes) {
    Map<StreamKey, JobRank> newest = new LinkedHashMap<>();

    for (NodeState node : nodes) {
      for (NodeState.Rank rank : node.ranks()) {
        RankInfo info = rank.state().info();
        newest.merge(
            new StreamKey(info.process(), info.seat(), info.rank()),
            new JobRank(this, node, rank),
            (a, b) -> b.node().heartbeat() > a.node().heartbeat() ? b : a);
      }
    }
    members.addAll(newest.values());
    members.sort(Comparator.comparingInt(JobRank::rank));
    for (int index = 0; index < members.size(); index++) {
      members.get(index).index = index;
    }
  }

  /** Whether a rank of the node has shared a moment with others, which ties its clock to theirs. */
  private static boolean tied(NodeState node) {
    return node.ranks().stream()
        .flatMap(rank -> rank.state().comms().stream())
        .anyMatch(comm -> comm.has(CommState.Trait.READY));
  }

  private long referenceHeartbeat(List<NodeState> nodes) {
    return nodes.stream()
        .filter(Job::tied)
        .mapToLong(node -> node.heartbeat() - offsets.of(node.ranks().get(0).state().info().rank()))
        .max()
        .orElseGet(() -> nodes.stream().mapToLong(NodeState::heartbeat).max().orElse(0));
  }

  /** An odd heartbeat of a node with no tie is taken for an odd clock, which accuses nobody. */
  private long offset(JobRank member, long reference) {
    NodeState node = member.node();
    long apart = node.heartbeat() - reference;
    boolean odd = Math.abs(apart) >= allowedLag(node) && !node.left() && !tied(node);
    return odd ? apart : offsets.of(member.rank());
  }

  private long allowedLag(NodeState node) {
    return Math.max(timeouts.stall(), 2 * node.windowMillis() * Numbers.MILLI + Numbers.SECOND);
  }

  /** Finds the ranks whose node has stopped reporting while other ranks were still seen alive. */
  private void judgePresence() {
    long newest = members.stream().mapToLong(m -> m.aligned(m.until())).max().orElse(0);
    List<JobRank> stale = new ArrayList<>();
    List<Long> progress = new ArrayList<>();
    for (JobRank member : members) {
      long lag = newest - member.aligned(member.node().heartbeat());
      if (member.presence == JobRank.Presence.ALIVE && lag >= allowedLag(member.node())) {
        stale.add(member);
      } else {
        progress.add(member.aligned(member.lastProgress()));
      }
    }
    if (stale.isEmpty()) {
      return;
    }
    progress.sort(null);
    long usual = progress.isEmpty() ? 0 : progress.get(progress.size() / 2);
    for (JobRank member : stale) {
      // If the job went on for long without them, it was only their daemon that stopped.
      long window = member.node().windowMillis() * Numbers.MILLI;
      boolean wentOn = usual - member.aligned(member.until()) > window + timeouts.stall();
      member.presence =
          member.node().left() || wentOn ? JobRank.Presence.UNSEEN : JobRank.Presence.SILENT;
    }
  }
}

package io.megatrace.watch.kafka;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.state.NodeState;
import io.megatrace.watch.Continuity;
import io.megatrace.watch.StateSource;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The nodes of one run of one job. */
final class KafkaJob implements StateSource.FollowedJob {
  private static final long CLOCK_SKEW = TimeUnit.MINUTES.toNanos(1);

  private final String name;
  private final String id;
  private final Consumer<String> rejections;
  private final Set<NodeSlot> nodes = new LinkedHashSet<>();
  private final Map<Integer, NodeSlot> ranks = new HashMap<>();
  private final Continuity continuity;

  /** Another thread finds them, and the watcher's own tells them. */
  private final Queue<String> snapshotProblems = new ConcurrentLinkedQueue<>();

  /** When to stop waiting for a large job's other nodes, in monotonic nanoseconds. */
  private final long gatheredBy;

  private long world;
  private int worldSize;
  private long started;
  private boolean settled;
  private boolean awaitsHistory;
  private boolean gathering;
  private long revision;
  private long heardAt;

  KafkaJob(String name, Envelope first, long now, Consumer<String> rejections) {
    this.name = name;
    this.rejections = rejections;
    id = first.origin().job();
    started = first.origin().started();
    continuity = Continuity.from(first.heartbeat(), first.windowMillis());
    gatheredBy = now + 2 * TimeUnit.MILLISECONDS.toNanos(first.windowMillis());
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public long revision() {
    return revision;
  }

  @Override
  public long heartbeat() {
    return continuity.newest();
  }

  @Override
  public int ranks() {
    return Math.max(ranks.size(), worldSize);
  }

  @Override
  public boolean current() {
    return settled;
  }

  @Override
  public boolean held() {
    return awaitsHistory
        || gathering
        || (ranks.size() < worldSize && continuity.excusesUnheard())
        || nodes.stream()
            .map(NodeSlot::newest)
            .anyMatch(node -> !node.last() && continuity.excuses(node.heartbeat()));
  }

  @Override
  public boolean busy(Duration idleLimit) {
    boolean progress = false;
    for (NodeSlot slot : nodes) {
      Envelope node = slot.newest();
      if (Duration.ofNanos(node.pulse().idleNanos()).compareTo(idleLimit) >= 0) {
        return false;
      }
      long window = TimeUnit.MILLISECONDS.toNanos(node.windowMillis());
      progress |= !node.last() && heartbeat() - node.pulse().lastProgress() < window;
    }
    return progress;
  }

  @Override
  public List<NodeState> states() {
    List<String> problems =
        nodes.parallelStream().map(KafkaJob::decode).filter(Objects::nonNull).toList();
    problems.forEach(rejections);
    return nodes.stream()
        .map(NodeSlot::state)
        .filter(Objects::nonNull)
        .sorted(Comparator.comparing(NodeState::node))
        .toList();
  }

  @Override
  public Supplier<List<NodeState>> snapshot() {
    Queue<NodeSlot> copies = new ArrayDeque<>();
    nodes.forEach(slot -> copies.add(slot.copy()));
    return () -> {
      List<NodeState> states = new ArrayList<>();
      // Each copy is let go as soon as it is decoded.
      for (NodeSlot slot = copies.poll(); slot != null; slot = copies.poll()) {
        Cancellation.check();
        String problem = decode(slot);
        if (problem == null) {
          states.add(slot.state());
        } else {
          snapshotProblems.add(problem);
        }
      }
      states.sort(Comparator.comparing(NodeState::node));
      return states;
    };
  }

  String id() {
    return id;
  }

  Collection<NodeSlot> nodes() {
    return nodes;
  }

  /** When its last new state arrived, in monotonic nanoseconds. */
  long heardAt() {
    return heardAt;
  }

  boolean sharesWorld(StateOrigin origin) {
    return world != 0 && world == origin.world();
  }

  /** Whether a node of the same job id can be part of this run of it. */
  boolean fits(NodeSlot slot, Envelope envelope) {
    StateOrigin origin = envelope.origin();
    if (origin.ranks().stream().anyMatch(rank -> ranks.getOrDefault(rank, slot) != slot)) {
      return false;
    }
    if (world != 0 && origin.world() != 0) {
      return world == origin.world();
    }
    boolean sameSize = worldSize <= 0 || origin.worldSize() <= 0 || worldSize == origin.worldSize();
    return sameSize
        && envelope.heartbeat() >= started - CLOCK_SKEW
        && origin.started() <= heartbeat() + CLOCK_SKEW;
  }

  /** The node of this job that holds the same processes as the message, or null. */
  NodeSlot twinOf(Envelope envelope) {
    StateOrigin origin = envelope.origin();
    NodeSlot slot = origin.ranks().isEmpty() ? null : ranks.get(origin.ranks().get(0));
    if (slot == null || slot.newest().origin().started() != origin.started()) {
      return null;
    }
    // A new daemon in a queue directory that was made anew has another name for the node, too.
    boolean sameRun = sharesWorld(origin) && slot.newest().origin().run().equals(origin.run());
    return sameRun || slot.newest().writer() == envelope.writer() ? slot : null;
  }

  void add(NodeSlot slot) {
    StateOrigin origin = slot.newest().origin();
    nodes.add(slot);
    slot.moveTo(this);
    origin.ranks().forEach(rank -> ranks.put(rank, slot));
    world = origin.world() == 0 ? world : origin.world();
    worldSize = Math.max(worldSize, origin.worldSize());
    started = Math.min(started, origin.started());
  }

  void remove(NodeSlot slot) {
    nodes.remove(slot);
    slot.newest().origin().ranks().forEach(ranks::remove);
    revision++;
    if (nodes.isEmpty()) {
      world = 0;
    }
  }

  /** One of its nodes sent a new state. */
  void heard(Envelope envelope, long now) {
    continuity.heard(envelope.heartbeat(), envelope.windowMillis());
    heardAt = now;
    revision++;
  }

  /** The topic could not be read until now, so nodes may not have been able to write to it. */
  void outageEnded(long now) {
    continuity.outageEnded();
    heardAt = now;
  }

  /** Whether nodes of it may have last been heard before this Unix time; 0 means never. */
  boolean lacksNodesBefore(long millis) {
    boolean whole = worldSize > 0 && ranks.size() >= worldSize;
    return millis > 0 && !whole && started - CLOCK_SKEW < TimeUnit.MILLISECONDS.toNanos(millis);
  }

  /** All its messages up to a recent cut have been read, as far back as {@code readBackTo}. */
  void settle(long now, long readBackTo) {
    settled = true;
    while (!snapshotProblems.isEmpty()) {
      rejections.accept(snapshotProblems.remove());
    }
    awaitsHistory = lacksNodesBefore(readBackTo);
    // Nodes report at different moments of a window. A verdict on a part would be paid for twice.
    gathering =
        worldSize >= StateSource.LARGE_RANKS && ranks.size() < worldSize && now - gatheredBy < 0;
  }

  void unsettle() {
    settled = false;
  }

  private static String decode(NodeSlot slot) {
    String problem = slot.decode();
    return problem == null
        ? null
        : "the state of node " + slot.newest().origin().node() + " is left out: " + problem;
  }
}

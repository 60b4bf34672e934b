package io.megatrace.state;

import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** What one rank has done with one communicator. */
public final class CommState {
  private static final CommEnd.How[] ENDS = CommEnd.How.values();

  /** What was seen on it that limits how its calls can be compared. */
  public enum Trait {
    /** Calls were captured into a graph. */
    CAPTURED,
    /** The preload saw collectives that the plugin alone would report as sends and receives. */
    COMPOSITE,
    /** Some sends or receives are in no lane: their peer is unknown, or there were too many. */
    UNPAIRED,
    /** The rank joined its creation, or began to. */
    JOINED,
    /** The creation ended. */
    READY
  }

  final LongTable<CallSequence> lanes = new LongTable<>();
  private final long id;
  private final int generation;

  /** The number of the rank's latest loss that may have taken calls on it, or 0. */
  private long lastLoss;

  private int size = Event.UNKNOWN;
  private int rank = Event.UNKNOWN;
  private int nodes = Event.UNKNOWN;
  private String name = "";
  private int traits;
  private int splits;
  private int meetings;
  private long lastUsed;
  private CommEnd.How endHow;
  private long endTime;

  CommState(long id, int generation) {
    this.id = id;
    this.generation = generation;
  }

  /** Equal on all members. */
  public long id() {
    return id;
  }

  /** How many communicators of the rank had this id before it. */
  public int generation() {
    return generation;
  }

  /** Its rank count, or {@link Event#UNKNOWN}. */
  public int size() {
    return size;
  }

  /** This rank's number in it, or {@link Event#UNKNOWN}. */
  public int rank() {
    return rank;
  }

  /** How many nodes it spans, or {@link Event#UNKNOWN}. */
  public int nodes() {
    return nodes;
  }

  /** The application's name for it, or empty. */
  public String name() {
    return name;
  }

  /** Whether this was seen on it. */
  public boolean has(Trait trait) {
    return (traits & 1 << trait.ordinal()) != 0;
  }

  /** How many splits of it the rank has entered. */
  public int splits() {
    return splits;
  }

  /** How many calls the rank has entered on it that wait for every rank's host. */
  public int meetings() {
    return meetings;
  }

  /** The first step of its end, unless a later one was an abort. */
  public Optional<CommEnd> end() {
    return endHow == null ? Optional.empty() : Optional.of(new CommEnd(endTime, id, endHow));
  }

  /** Its lanes, in the order of their first calls. */
  public List<CallSequence> lanes() {
    return lanes.values();
  }

  /** Whether only the plugin saw some of its calls. */
  public boolean bypassesPreload() {
    return !lanes().stream().allMatch(CallSequence::preloaded);
  }

  /** The lane with this key, or null if no call was seen on it. */
  public CallSequence lane(int key) {
    return lanes.get(key);
  }

  /** Whether calls on it were lost after the newest of a lane, which may be null. */
  boolean mayLack(CallSequence lane) {
    return (lane == null ? 0 : lane.lossesSurvived()) < lastLoss;
  }

  void lostCalls(long loss) {
    lastLoss = loss;
  }

  long lastUsed() {
    return lastUsed;
  }

  boolean ended() {
    return endHow != null;
  }

  void mark(Trait trait) {
    traits |= 1 << trait.ordinal();
  }

  void begin(CommBegin begin) {
    mark(Trait.JOINED);
    learn(begin.size(), begin.rank(), begin.time());
  }

  void ready(CommReady ready) {
    mark(Trait.JOINED);
    mark(Trait.READY);
    learn(ready.size(), ready.rank(), ready.time());
    nodes = ready.nodes() == Event.UNKNOWN ? nodes : ready.nodes();
    name = ready.name().isEmpty() ? name : Annotations.shorten(ready.name());
  }

  private void learn(int newSize, int newRank, long time) {
    size = newSize == Event.UNKNOWN ? size : newSize;
    rank = newRank == Event.UNKNOWN ? rank : newRank;
    lastUsed = time;
  }

  void split(int ordinal) {
    splits = Math.max(splits, ordinal);
  }

  void countMeetings(int change) {
    meetings += change;
  }

  void use(Operation op) {
    lastUsed = op.time();
    mark(Trait.READY);
    OpKind kind = op.kind();
    if (op.captured()) {
      mark(Trait.CAPTURED);
    } else if (kind == OpKind.ALL_TO_ALL || kind == OpKind.GATHER || kind == OpKind.SCATTER) {
      if (op.is(Operation.PRELOAD)) {
        mark(Trait.COMPOSITE);
      }
    } else if (kind == OpKind.SEND_RECV || kind.pointToPoint() && op.peer() < 0) {
      mark(Trait.UNPAIRED);
    }
  }

  void finish(CommEnd end) {
    if (endHow == null || end.how() == CommEnd.How.ABORT && endHow != CommEnd.How.ABORT) {
      endHow = end.how();
      endTime = end.time();
    }
  }

  void write(StateOutput out, long origin) {
    out.bits(id);
    out.number(generation);
    out.number(lastLoss);
    out.number(size);
    out.number(rank);
    out.number(nodes);
    out.text(name);
    out.number(traits);
    out.number(splits);
    out.number(meetings);
    out.number(lastUsed - origin);
    out.constant(endHow);
    if (endHow != null) {
      out.number(endTime - origin);
    }
    out.number(lanes.size());
    for (CallSequence lane : lanes.values()) {
      lane.write(out, origin / 1000);
    }
  }

  static CommState read(StateInput in, long origin) throws IOException {
    CommState comm = new CommState(in.bits(), in.integer());
    comm.lastLoss = in.number();
    comm.size = in.integer();
    comm.rank = in.integer();
    comm.nodes = in.integer();
    comm.name = in.text();
    comm.traits = in.integer();
    comm.splits = in.integer();
    comm.meetings = in.version() < 2 ? 0 : in.integer();
    comm.lastUsed = origin + in.number();
    comm.endHow = in.optional(ENDS);
    if (comm.endHow != null) {
      comm.endTime = origin + in.number();
    }
    for (int left = in.size(Comms.MAX_LANES); left > 0; left--) {
      CallSequence lane = CallSequence.read(in, origin / 1000);
      comm.lanes.add(lane.key(), lane);
    }
    return comm;
  }
}

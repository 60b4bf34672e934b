package io.megatrace.state;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.state.timing.SequenceTiming;
import java.io.IOException;
import java.util.Optional;

/**
 * The calls of one rank that NCCL matches in order: a communicator's collectives, or its sends to
 * one peer, or its receives from one. Graph replays have lanes of their own. A call's index is its
 * place among those that need a partner, so it is the same on every side of the operation.
 */
public final class CallSequence {
  /** The key of the collectives that were called directly. */
  public static final int COLLECTIVES = 0;

  static final long MAX_CALLS = 1L << 56;
  static final int MAX_DEPTH = 1 << 21;

  private static final int SEND = 1;
  private static final int RECV = 2;
  private static final int REPLAY = 4;
  private static final int PEER_SHIFT = 3;

  private static final int COUNT = 0;
  private static final int SHAPE = 1;
  private static final int TIME = 2;
  private static final int ID = 3;
  private static final int WIDTH = 4;

  private static final int PRELOAD_DOOR = 1;
  private static final int OTHER_DOOR = 2;
  private static final int BOTH_DOORS = PRELOAD_DOOR | OTHER_DOOR;
  private static final int EMPTY_CALLS = 4;

  final CallDigest digest = new CallDigest();
  private final int key;

  /** How many of the newest calls are kept whole; a power of two. */
  private final int depth;

  /** Null for sends and receives, of which a rank can have thousands of sequences. */
  private final Repertoire repertoire;

  private long[] ring;
  private int held;

  /** Calls that the library counted but that need no partner: empty and failed ones. */
  private long skipped;

  /** Through which doors its calls were seen, and whether any was empty. */
  private int seen;

  private long finished;
  private long longestGap;
  private long lossesSurvived;

  CallSequence(int key, int depth) {
    this(key, depth, 1);
  }

  private CallSequence(int key, int depth, int slots) {
    this.key = key;
    this.depth = depth;
    repertoire = collective(key) ? new Repertoire() : null;
    ring = new long[slots * WIDTH];
  }

  /** The key of the lane that the operation belongs to. */
  static int key(Operation op) {
    return key(op.kind(), op.peer()) | (op.is(Operation.REPLAY) ? REPLAY : 0);
  }

  /** The key of the direct calls of this kind. The peer matters only for a send or a receive. */
  public static int key(OpKind kind, int peer) {
    return kind.pointToPoint()
        ? peer << PEER_SHIFT | (kind == OpKind.RECV ? RECV : SEND)
        : COLLECTIVES;
  }

  /** The key of the calls whose times are kept under this one. */
  public static int key(SequenceTiming.Key timed) {
    int replay = timed.replay() ? REPLAY : 0;
    return switch (timed.way()) {
      case COLLECTIVE, EXCHANGE -> replay;
      case SEND -> timed.peer() << PEER_SHIFT | replay | SEND;
      case RECEIVE -> timed.peer() << PEER_SHIFT | replay | RECV;
    };
  }

  /** The key of the lane at the other end of a send or receive lane of rank {@code ownRank}. */
  public static int opposite(int key, int ownRank) {
    return ownRank << PEER_SHIFT | key & REPLAY | (sends(key) ? RECV : SEND);
  }

  /** Whether the key names a lane of collectives. */
  public static boolean collective(int key) {
    return (key & (SEND | RECV)) == 0;
  }

  /** Whether the key names a lane of sends. */
  public static boolean sends(int key) {
    return (key & SEND) != 0;
  }

  /** Whether the key names a lane of graph replays. */
  public static boolean replays(int key) {
    return (key & REPLAY) != 0;
  }

  /** The peer of a send or receive lane, as a rank of the communicator. */
  public static int peer(int key) {
    return key >>> PEER_SHIFT;
  }

  /** Names the lane within its communicator. */
  public int key() {
    return key;
  }

  /** How many calls were made, seen or not. */
  public long calls() {
    return digest.position() + held;
  }

  /** The index of the oldest call that is kept whole. */
  public long oldest() {
    return digest.position();
  }

  /** How many calls were not seen. */
  public long missing() {
    return digest.missing();
  }

  /** How many calls the GPU is known to have ended. */
  public long finished() {
    return finished;
  }

  /** What to add to an index to get the {@code opCount} that the rank log shows for it. */
  public long skipped() {
    return skipped;
  }

  /** Whether indexes can be trusted. Lost calls may have been empty ones, if others were. */
  public boolean aligned() {
    return (seen & EMPTY_CALLS) == 0 || digest.missing() == 0;
  }

  /** Whether the preload saw any of its calls. */
  public boolean preloaded() {
    return (seen & PRELOAD_DOOR) != 0;
  }

  /** The longest time between two of its calls, in nanoseconds. */
  public long longestGap() {
    return longestGap * 1000;
  }

  /** The arguments of a call, if it is among the newest. */
  public Optional<Arguments> arguments(long index) {
    return index < oldest() || index >= calls()
        ? Optional.empty()
        : Optional.of(new Arguments(count(index), shape(index)));
  }

  /** Whether its collectives have long kept to a routine that has no call like this one. */
  public boolean breaksRoutine(Arguments call) {
    return repertoire != null && repertoire.isBrokenBy(call, calls());
  }

  /** A time by which the call had been made; exact for the newest. A group's calls share one. */
  public long madeBy(long index) {
    if (index >= oldest() && index < calls()) {
      return get(index, TIME) * 1000;
    }
    return digest.get(pointAfter(index), CallDigest.TIME) * 1000;
  }

  /** The likeliest time of the call: as {@link #madeBy}, but interpolated between checkpoints. */
  public long madeAbout(long index) {
    int after = pointAfter(index);
    if (index >= oldest() || after == 0) {
      return madeBy(index);
    }
    long from = digest.get(after - 1, CallDigest.POSITION);
    double share = (index + 1.0 - from) / (digest.get(after, CallDigest.POSITION) - from);
    long start = digest.get(after - 1, CallDigest.TIME);
    return (start + (long) (share * (digest.get(after, CallDigest.TIME) - start))) * 1000;
  }

  /** The index of the first call at or after a time, looking no further back than the newest. */
  public long firstSince(long time) {
    long index = calls();
    while (index > oldest() && get(index - 1, TIME) >= time / 1000) {
      index--;
    }
    return index;
  }

  private int pointAfter(long index) {
    int point = 0;
    while (point < digest.size() - 1 && digest.get(point, CallDigest.POSITION) <= index) {
      point++;
    }
    return point;
  }

  /**
   * Takes the lane's next operation.
   *
   * @param time when its group began
   * @param losses how many losses of calls it outdates
   * @return its index, or -1 if it needs no partner or is not news
   */
  long add(Operation op, long time, long losses) {
    long index = op.sequence() - skipped;
    if (index < calls() || index >= MAX_CALLS) {
      return -1;
    }
    long micros = time / 1000;
    if (index > calls()) {
      skipTo(index, micros);
    } else if (held > 0) {
      longestGap = Math.max(longestGap, micros - get(index - 1, TIME));
    }
    lossesSurvived = losses;
    seen |= op.is(Operation.PRELOAD) ? PRELOAD_DOOR : OTHER_DOOR;
    if (Arguments.count(op) == 0) {
      seen |= EMPTY_CALLS;
      skipped++;
      return -1;
    }
    if (held == depth) {
      retire();
    } else if (held * WIDTH == ring.length) {
      grow();
    }
    int at = slot(index);
    ring[at + COUNT] = Arguments.count(op);
    ring[at + SHAPE] = Arguments.shape(op);
    ring[at + TIME] = micros;
    ring[at + ID] = op.id();
    if (repertoire != null) {
      repertoire.add(index, op.count(), ring[at + SHAPE]);
    }
    held++;
    return index;
  }

  /** Takes a count of its calls, seen or not, and of those finished. It outdates the losses. */
  void count(long called, long done, long time, long losses) {
    if (called > calls() && called < MAX_CALLS) {
      skipTo(called, time / 1000);
    }
    lossesSurvived = losses;
    finish(done - 1);
  }

  private void skipTo(long index, long micros) {
    while (held > 0) {
      retire();
    }
    digest.skip(index - calls(), micros);
  }

  /** Notes the algorithm of one of the newest calls. */
  void tune(long id, String algorithm, String protocol) {
    for (long index = calls() - 1; index >= oldest(); index--) {
      if (get(index, ID) == id) {
        ring[slot(index) + SHAPE] = Arguments.tuned(shape(index), algorithm, protocol);
        return;
      }
    }
  }

  /** Takes back the calls from a time on, which NCCL refused. */
  void retractSince(long time) {
    long refused = calls() - firstSince(time);
    held -= (int) refused;
    skipped += refused;
  }

  /** Takes back the newest call if it has this id. */
  void retract(long id) {
    if (held > 0 && get(calls() - 1, ID) == id) {
      held--;
      skipped++;
    }
  }

  void finish(long index) {
    // A call that NCCL refused is past the end.
    finished = Math.max(finished, Math.min(index + 1, calls()));
  }

  long lossesSurvived() {
    return lossesSurvived;
  }

  boolean sameDoors(CallSequence other) {
    return ((seen ^ other.seen) & BOTH_DOORS) == 0 && (seen & BOTH_DOORS) != BOTH_DOORS;
  }

  long count(long index) {
    return get(index, COUNT);
  }

  long shape(long index) {
    return get(index, SHAPE);
  }

  private long get(long index, int field) {
    return ring[slot(index) + field];
  }

  private int slot(long index) {
    return (int) (index * WIDTH) & ring.length - 1;
  }

  private void retire() {
    int at = slot(oldest());
    digest.add(ring[at + COUNT], ring[at + SHAPE], ring[at + TIME], checkpointLimit());
    held--;
  }

  private int checkpointLimit() {
    return Math.min(2 * depth, 64);
  }

  private void grow() {
    long[] old = ring;
    ring = new long[2 * old.length];
    for (long index = oldest(); index < calls(); index++) {
      System.arraycopy(old, (int) (index * WIDTH) & old.length - 1, ring, slot(index), WIDTH);
    }
  }

  void write(StateOutput out, long originMicros) {
    out.number(key);
    out.number(depth);
    out.number(held);
    out.number(skipped);
    out.number(seen);
    out.number(longestGap);
    out.number(lossesSurvived);
    digest.write(out, originMicros);
    out.number(finished);
    if (repertoire != null) {
      repertoire.write(out);
    }
    // Field by field, because a training loop repeats in each and zstd finds that.
    for (int field = 0; field < WIDTH; field++) {
      long previous = field == TIME ? originMicros : 0;
      for (long index = oldest(); index < calls(); index++) {
        out.number(get(index, field) - previous);
        previous = get(index, field);
      }
    }
  }

  static CallSequence read(StateInput in, long originMicros) throws IOException {
    int key = in.integer();
    int depth = in.integer();
    if (Integer.bitCount(depth) != 1 || depth > MAX_DEPTH) {
      throw in.damaged("a lane keeps " + depth + " calls");
    }
    int held = in.size(depth);
    CallSequence lane =
        new CallSequence(key, depth, held <= 1 ? 1 : Integer.highestOneBit(held - 1) << 1);
    lane.held = held;
    lane.skipped = in.number();
    lane.seen = in.integer();
    lane.longestGap = in.number();
    lane.lossesSurvived = in.number();
    lane.digest.read(in, originMicros);
    lane.finished = in.number();
    if (lane.repertoire != null && in.version() >= 2) {
      lane.repertoire.read(in);
    } else if (lane.repertoire != null) {
      lane.repertoire.addEverything();
    }
    for (int field = 0; field < WIDTH; field++) {
      long value = field == TIME ? originMicros : 0;
      for (long index = lane.oldest(); index < lane.calls(); index++) {
        value += in.number();
        if (field == SHAPE && !Arguments.valid(value)) {
          throw in.damaged("a call is of no known kind");
        }
        lane.ring[lane.slot(index) + field] = value;
      }
    }
    return lane;
  }
}

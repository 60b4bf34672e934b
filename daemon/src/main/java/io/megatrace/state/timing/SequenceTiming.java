package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.OpKind;
import java.io.IOException;

/** Those of a rank's operations that one counter numbers, and that its partners number alike. */
public final class SequenceTiming {
  /** Whom the operations meet. */
  public enum Way {
    COLLECTIVE,
    /** All-to-alls made of sends and receives, each known by its send to the rank itself. */
    EXCHANGE,
    SEND,
    RECEIVE;

    /** Whether every member of the communicator takes part. */
    public boolean everyone() {
      return this == COLLECTIVE || this == EXCHANGE;
    }
  }

  /** What tells a lane from the rank's others. The peer is a rank of the communicator. */
  public record Key(long comm, Way way, int peer, boolean replay) {}

  /** After this many rounds, whatever had to be compiled or tuned for the lane has been. */
  public static final int WARM_UP_ROUNDS = 6;

  final long comm;
  final int code;
  final Samples kernels;
  private final Key key;
  int index;
  OpKind kind = OpKind.ALL_REDUCE;
  long count;
  long operations;
  long rounds;
  long firstTime;
  long warmTime;
  long lastSequence = -1;
  long lastTime;
  long keptTime;

  /** Whether the newest operation is not in the log yet. */
  boolean pending;

  boolean sendsToItself;
  long kernelNanos;

  SequenceTiming(Key key, int density) {
    this.key = key;
    comm = key.comm();
    code = code(key.way(), key.peer(), key.replay());
    kernels = new Samples(KernelLog.COLUMNS, density);
  }

  static int code(Way way, int peer, boolean replay) {
    return peer << 3 | way.ordinal() << 1 | (replay ? 1 : 0);
  }

  /** Which lane it is. */
  public Key key() {
    return key;
  }

  /** The newest operation's kind. */
  public OpKind kind() {
    return kind;
  }

  /** The newest operation's elements. */
  public long count() {
    return count;
  }

  /** How many operations were seen. */
  public long operations() {
    return operations;
  }

  /** How many of them came after a gap, rather than in one burst with the one before. */
  public long rounds() {
    return rounds;
  }

  /** When the first was called. */
  public long firstTime() {
    return firstTime;
  }

  /** When round {@link #WARM_UP_ROUNDS} began, or 0. */
  public long warmTime() {
    return warmTime;
  }

  /** The newest one's number. */
  public long lastSequence() {
    return lastSequence;
  }

  /** When the newest was called. */
  public long lastTime() {
    return lastTime;
  }

  /**
   * Whether it has had an all-to-all, a gather or a scatter. NCCL's kernel reports for its
   * communicator are then late or wrong, so they are left out.
   */
  public boolean sendsToItself() {
    return sendsToItself;
  }

  /** Kernels by sequence number, in the columns of {@link KernelLog}. */
  public Samples kernels() {
    return kernels;
  }

  void write(ByteSink out) {
    out.bigEndian(comm);
    out.numbers(key.way().ordinal(), key.peer(), key.replay() ? 1 : 0, kind.ordinal(), count);
    out.numbers(operations, rounds, lastSequence, lastTime, lastTime - keptTime);
    out.numbers(lastTime - firstTime, warmTime, pending ? 1 : 0, kernelNanos);
    out.flag(sendsToItself);
    kernels.write(out);
  }

  static SequenceTiming read(ByteSource in, int density) throws IOException {
    long comm = in.bigEndian();
    Way way = Way.values()[in.upTo(Way.values().length - 1)];
    SequenceTiming lane =
        new SequenceTiming(new Key(comm, way, (int) in.number(), in.upTo(1) == 1), density);
    lane.kind = OpKind.values()[in.upTo(OpKind.values().length - 1)];
    lane.count = in.number();
    lane.operations = in.number();
    lane.rounds = in.number();
    lane.lastSequence = in.number();
    lane.lastTime = in.number();
    lane.keptTime = lane.lastTime - in.number();
    lane.firstTime = lane.lastTime - in.number();
    lane.warmTime = in.number();
    lane.pending = in.upTo(1) == 1;
    lane.kernelNanos = in.number();
    lane.sendsToItself = in.flag();
    lane.kernels.read(in);
    return lane;
  }
}

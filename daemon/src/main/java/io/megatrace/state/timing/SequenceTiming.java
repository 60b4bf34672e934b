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
  private final int density;
  private Samples launches;

  /**
   * If set, the saved form of {@link #launches}, an eighth of the size. Only slowdowns need them.
   */
  private byte[] packedLaunches;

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

  /** Whether it has had an all-to-all, a gather or a scatter, after which kernel reports lie. */
  boolean sendsToItself;

  boolean guessed;

  /** Whether its communicator has ended. */
  boolean ended;

  // The totals of GpuLog, and where its newest wave stands.
  long inside;
  long waves;
  long peaks;
  long peak;
  long launchEnd;
  long waveUntil;

  SequenceTiming(Key key, int density) {
    this.key = key;
    comm = key.comm();
    code = code(key.way(), key.peer(), key.replay());
    this.density = density;
    launches = new Samples(GpuLog.COLUMNS, density);
    kernels = new Samples(KernelColumns.COUNT, density);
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

  /** Whether it is only a guess who else is in its communicator. */
  public boolean guessed() {
    return guessed;
  }

  /** Whether the GPU was seen in any of its operations. */
  public boolean hasLaunches() {
    return waves > 0;
  }

  /** Launches by sequence number, in the columns of {@link GpuLog}. It may be a new copy. */
  public Samples launches() {
    if (packedLaunches == null) {
      return launches;
    }
    // Threads may judge one state at once, so reading it must not change it.
    Samples copy = new Samples(GpuLog.COLUMNS, density);
    try {
      copy.read(new ByteSource("the launches", packedLaunches));
    } catch (IOException e) {
      throw new IllegalStateException("launches that were checked cannot be read", e);
    }
    return copy;
  }

  /** The launches, to be added to. */
  Samples openLaunches() {
    launches = launches();
    packedLaunches = null;
    return launches;
  }

  /** Kernels by sequence number, in the {@link KernelColumns}. */
  public Samples kernels() {
    return kernels;
  }

  void write(ByteSink out) {
    out.bigEndian(comm);
    out.numbers(key.way().ordinal(), key.peer(), key.replay() ? 1 : 0, kind.ordinal(), count);
    out.numbers(operations, rounds, lastSequence, lastTime, lastTime - keptTime);
    out.numbers(lastTime - firstTime, warmTime, pending ? 1 : 0, inside);
    out.flag(sendsToItself);
    out.flag(guessed);
    out.flag(ended);
    out.numbers(waves, peaks, peak, launchEnd, waveUntil);
    launches().write(out);
    kernels.write(out);
  }

  static SequenceTiming read(ByteSource in, int density, long version) throws IOException {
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
    lane.inside = in.number();
    lane.sendsToItself = in.flag();
    if (version == 1) {
      lane.readKernelsOfVersion1(in);
      return lane;
    }
    lane.guessed = in.flag();
    lane.ended = in.flag();
    lane.waves = in.number();
    lane.peaks = in.number();
    lane.peak = in.number();
    lane.launchEnd = in.number();
    lane.waveUntil = in.number();
    int start = in.position();
    lane.launches.skip(in);
    lane.packedLaunches = in.readSince(start);
    lane.kernels.read(in);
    return lane;
  }

  /**
   * Its nine columns were start, duration, shape, inside, elsewhere, work, starved, work cubed, and
   * a count of unseen operations. Each kernel is taken for a wave.
   */
  private void readKernelsOfVersion1(ByteSource in) throws IOException {
    Samples old = new Samples(9, density);
    old.read(in);
    long unit = GpuLog.UNIT / Timing.MICRO;
    for (int row = 0; row < old.size(); row++) {
      waves = old.number(row);
      kernels.restore(waves, old.get(row, 0), old.get(row, 1), old.get(row, 2));
      launches.restore(
          waves,
          (old.get(row, 0) + old.get(row, 1)) / unit,
          old.get(row, 3) / unit,
          old.get(row, 4) / unit,
          waves,
          old.get(row, 3) / unit,
          old.get(row, 6) / unit,
          old.get(row, 8) * Timing.LONG_GAP / GpuLog.UNIT);
    }
    peaks = inside;
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.DataTypes;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.operation.Kernel;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * How a rank's GPU divides its time between NCCL's kernels and its own work between them.
 *
 * <p>Most columns are running totals, so two samples tell all that happened between them. Times are
 * in microseconds.
 */
public final class KernelLog {
  /** When the kernel started, on the host's clock. */
  public static final int START = 0;

  /** How long it ran, waiting for peers included. */
  public static final int DURATION = 1;

  /** Its kind and size; see {@link #kind} and {@link #bytes}. */
  public static final int SHAPE = 2;

  /** Total time in this lane's kernels. */
  public static final int LANE_BUSY = 3;

  /** Total time in the kernels of the rank's other lanes. */
  public static final int OTHER_BUSY = 4;

  /** Total time with no NCCL kernel running: the rank's own work. */
  public static final int OWN = 5;

  /** The part of {@link #OWN} before the host had made the next call. */
  public static final int STARVED = 6;

  /** The sum of the cubes of the stretches of {@link #OWN}, which the longest ones decide. */
  public static final int OWN_CUBED = 7;

  /** Total operations whose kernel was not timed, and losses. */
  public static final int UNSEEN = 8;

  static final int COLUMNS = 9;

  /** Nanoseconds in the unit of the columns. */
  public static final long MICRO = 1000;

  private static final int KIND_BITS = 5;

  /** With these, thousands of the longest stretches fit a difference of two totals. */
  private static final long CUBE_UNIT = 50_000;

  private static final long LONGEST_CUBED = 5_000_000_000L;

  private final int most;
  private final List<Spell> longKernels = new ArrayList<>();
  private final List<Spell> longWork = new ArrayList<>();
  private long lastEnd;
  private long lastGroup;
  private long busy;
  private long own;
  private long starved;
  private long ownCubed;
  private long unseen;
  private boolean interrupted;

  KernelLog(int most) {
    this.most = most;
  }

  /** The kind of operation in a {@link #SHAPE}. */
  public static OpKind kind(long shape) {
    return OpKind.ofCode((int) shape & (1 << KIND_BITS) - 1).orElse(OpKind.SEND);
  }

  /** The count times the element size in a {@link #SHAPE}. */
  public static long bytes(long shape) {
    return shape >>> KIND_BITS;
  }

  /** The longest kernels, of those that ran for about a second or more. */
  public List<Spell> longKernels() {
    return longKernels;
  }

  /** The longest stretches of the rank's own work, each with the operation that ended it. */
  public List<Spell> longWork() {
    return longWork;
  }

  /** Time that may have been spent in a kernel must not pass for the rank's own work. */
  void unseen() {
    if (lastEnd != 0) {
      unseen++;
      interrupted = true;
    }
  }

  /** The lane is null for an operation that is not compared between ranks. */
  void add(SequenceTiming lane, Operation op, Kernel kernel) {
    long start = kernel.startTime();
    long end = kernel.endTime();
    long work = lastEnd == 0 || interrupted ? 0 : Math.max(0, start - lastEnd);
    // The operations of a group run in one kernel, which counts once.
    boolean again = op.group() != 0 && op.group() == lastGroup;
    long nanos = Math.max(0, end - (again ? Math.max(start, lastEnd) : start));
    long units = Math.min(work, LONGEST_CUBED) / CUBE_UNIT;
    own += work;
    ownCubed += units * units * units;
    starved += Math.min(work, Math.max(0, op.time() - lastEnd));
    busy += nanos;
    lastEnd = Math.max(lastEnd, end);
    lastGroup = op.group();
    interrupted = false;
    if (lane != null) {
      lane.kernelNanos += nanos;
      remember(longWork, lane, op, start - work, start);
      remember(longKernels, lane, op, start, end);
      sample(lane, op, start, end);
    }
  }

  private void remember(List<Spell> kept, SequenceTiming lane, Operation op, long from, long to) {
    if (to - from >= Timing.LONG_GAP
        && Spell.makeRoom(kept, Function.identity(), most, to - from)) {
      kept.add(new Spell(lane.index, op.sequence(), from, to));
    }
  }

  private void sample(SequenceTiming lane, Operation op, long start, long end) {
    Samples samples = lane.kernels;
    if (samples.add(op.sequence())) {
      samples.set(START, start / MICRO);
      samples.set(DURATION, (end - start) / MICRO);
      samples.set(
          SHAPE, op.count() * DataTypes.size(op.dataType()) << KIND_BITS | op.kind().ordinal());
      samples.set(LANE_BUSY, lane.kernelNanos / MICRO);
      samples.set(OTHER_BUSY, (busy - lane.kernelNanos) / MICRO);
      samples.set(OWN, own / MICRO);
      samples.set(STARVED, starved / MICRO);
      samples.set(OWN_CUBED, ownCubed);
      samples.set(UNSEEN, unseen);
    }
  }

  void drop(SequenceTiming lane) {
    longKernels.removeIf(spell -> spell.lane() == lane.index);
    longWork.removeIf(spell -> spell.lane() == lane.index);
  }

  void write(ByteSink out) {
    out.numbers(lastEnd, lastGroup, busy, own, starved, ownCubed, unseen, interrupted ? 1 : 0);
    Spell.write(out, longKernels);
    Spell.write(out, longWork);
  }

  void read(ByteSource in, int lanes) throws IOException {
    lastEnd = in.number();
    lastGroup = in.number();
    busy = in.number();
    own = in.number();
    starved = in.number();
    ownCubed = in.number();
    unseen = in.number();
    interrupted = in.upTo(1) == 1;
    Spell.read(in, longKernels, most, lanes);
    Spell.read(in, longWork, most, lanes);
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * How long a rank's GPU is inside NCCL's launches, which is where it waits for other ranks. The
 * times come from the marks on the stream, or without those from NCCL's kernel reports.
 *
 * <p>Each sequence has samples in these columns, with times in {@link #UNIT}s. All but the first
 * are running totals, so two samples tell what happened between them.
 */
public final class GpuLog {
  /** When the operation's launch ended, on the host's clock. */
  public static final int END = 0;

  /** Time inside this sequence's launches. */
  public static final int INSIDE = 1;

  /** Time inside the rank's other launches. */
  public static final int ELSEWHERE = 2;

  /**
   * How many waves of launches the sequence has had. Launches that are enqueued together on a
   * stream of their own are one wave: the GPU may compute beside them, and then they all wait for
   * the same delay of a peer.
   */
  public static final int WAVES = 3;

  /** Time inside the longest launch of each wave. */
  public static final int PEAKS = 4;

  /** Time in no launch, and before the host had made the next call. */
  public static final int STARVED = 5;

  /** Time of which it is not known whether the GPU was in a launch. */
  public static final int UNSEEN = 6;

  /** How many sends and receives the rank's GPU has ended, which counts a stage's work. */
  public static final int MESSAGES = 7;

  /** Nanoseconds in the unit of the columns. Marks are not exact enough to need a finer one. */
  public static final long UNIT = 250_000;

  static final int COLUMNS = 8;

  /** CUDA's default streams have the handles up to this one, and computation is on them. */
  private static final long LAST_DEFAULT_STREAM = 2;

  /** So few elements are a loss, a norm or a flag, which the job needs before it goes on. */
  private static final long SCALARS = 16;

  /** A collective that comes less often than this many messages is no part of every step. */
  private static final long MESSAGES_A_STEP = 256;

  private final int most;
  private final List<SequenceTiming> lanes;
  private final List<Spell> longLaunches = new ArrayList<>();
  private final List<Spell> longWork = new ArrayList<>();
  private long lastEnd;
  private long lastComm;

  /** Where the launch that was added last began and ended, and the work before it. */
  private long newestStart;

  private long newestEnd;
  private long newestWork;
  private long inside;
  private long starved;
  private long unseen;
  private long messages;
  private boolean interrupted;

  GpuLog(int most, List<SequenceTiming> lanes) {
    this.most = most;
    this.lanes = lanes;
  }

  /** The longest launches, of those that ran for about a second or more. */
  public List<Spell> longLaunches() {
    return longLaunches;
  }

  /** The longest times between launches, each with the operation that ended it. */
  public List<Spell> longWork() {
    return longWork;
  }

  long inside() {
    return inside;
  }

  long starved() {
    return starved;
  }

  /** It grows by the time in which the GPU was followed. */
  long seen() {
    return lastEnd - unseen;
  }

  /** A launch has no times, so the time up to the next must not pass for the rank's own work. */
  void unseen() {
    interrupted = lastEnd != 0;
  }

  /** The times of a launch may be wrong by this much. */
  void blurred(long nanos) {
    unseen += nanos;
  }

  /**
   * Adds an operation whose launch ran from {@code start} to {@code end}.
   *
   * @param lane null if the operation is not compared between ranks
   * @param stillRunning the last moment at which the launch was known not to have ended
   */
  void add(SequenceTiming lane, Operation op, long start, long stillRunning, long end) {
    // A communicator's launches run in turn, so what overlaps the last is the same group's.
    boolean sameComm = op.comm() == lastComm;
    if (!sameComm || start != newestStart || end != newestEnd) {
      addLaunch(op, sameComm ? Math.min(end, Math.max(start, newestEnd)) : start, end);
      newestStart = start;
    }
    messages += op.kind().pointToPoint() ? 1 : 0;
    if (lane != null) {
      remember(longWork, lane, op, start - newestWork, start);
      remember(longLaunches, lane, op, start, end);
      sample(lane, op, start, stillRunning, end);
    }
  }

  private void addLaunch(Operation op, long start, long end) {
    long between = lastEnd == 0 ? 0 : Math.max(0, start - lastEnd);
    newestWork = interrupted ? 0 : between;
    unseen += between - newestWork;
    starved += Math.min(newestWork, Math.max(0, op.time() - lastEnd));
    inside += end - start;
    if (start < lastEnd && start < end) {
      backdate(start / UNIT, end / UNIT);
    }
    lastEnd = Math.max(lastEnd, end);
    lastComm = op.comm();
    newestEnd = end;
    interrupted = false;
  }

  /** A launch is known only once it has ended, and by then later ones may have been sampled. */
  private void backdate(long start, long end) {
    for (int i = 0; i < lanes.size(); i++) {
      Samples samples = lanes.get(i).openLaunches();
      for (int row = samples.size() - 1; row >= 0 && samples.get(row, END) > start; row--) {
        samples.increase(row, ELSEWHERE, Math.min(end, samples.get(row, END)) - start);
      }
    }
  }

  private void remember(List<Spell> kept, SequenceTiming lane, Operation op, long from, long to) {
    // Operations that were launched or seen together share their times, and the first has them.
    if (to - from >= Timing.LONG_GAP
        && kept.stream().noneMatch(spell -> spell.lane() == lane.index && spell.to() == to)
        && Spell.makeRoom(kept, Function.identity(), most, to - from)) {
      kept.add(new Spell(lane.index, op.sequence(), from, to));
    }
  }

  private void sample(SequenceTiming lane, Operation op, long start, long stillRunning, long end) {
    long nanos = Math.max(0, end - Math.max(start, lane.launchEnd));
    if (op.time() >= lane.waveUntil) {
      lane.waves++;
      lane.peak = 0;
    }
    lane.inside += nanos;
    lane.peaks += Math.max(0, nanos - lane.peak);
    lane.peak = Math.max(lane.peak, nanos);
    lane.launchEnd = end;
    lane.waveUntil = holdsUpComputation(op) ? 0 : stillRunning;
    Samples samples = lane.openLaunches();
    if (worthSampling(lane) && samples.add(op.sequence())) {
      samples.set(END, end / UNIT);
      samples.set(INSIDE, lane.inside / UNIT);
      samples.set(ELSEWHERE, (inside - lane.inside) / UNIT);
      samples.set(WAVES, lane.waves);
      samples.set(PEAKS, lane.peaks / UNIT);
      samples.set(STARVED, starved / UNIT);
      samples.set(UNSEEN, unseen / UNIT);
      samples.set(MESSAGES, messages);
    }
  }

  /** Ranks are compared at collectives, so messages are sampled only for want of those. */
  private boolean worthSampling(SequenceTiming lane) {
    for (int i = 0; !lane.key().way().everyone() && i < lanes.size(); i++) {
      SequenceTiming other = lanes.get(i);
      if (other.key().way().everyone()
          && other.hasLaunches()
          && other.operations * MESSAGES_A_STEP > lane.operations
          && other.rounds > SequenceTiming.WARM_UP_ROUNDS) {
        return false;
      }
    }
    return true;
  }

  private static boolean holdsUpComputation(Operation op) {
    return Long.compareUnsigned(op.stream(), LAST_DEFAULT_STREAM) <= 0 || op.count() <= SCALARS;
  }

  void drop(SequenceTiming lane) {
    longLaunches.removeIf(spell -> spell.lane() == lane.index);
    longWork.removeIf(spell -> spell.lane() == lane.index);
  }

  void write(ByteSink out) {
    out.numbers(lastEnd, lastComm, inside, newestStart - lastEnd, starved, newestEnd - lastEnd);
    out.numbers(unseen, newestWork, messages, interrupted ? 1 : 0);
    Spell.write(out, longLaunches);
    Spell.write(out, longWork);
  }

  void read(ByteSource in, long version) throws IOException {
    lastEnd = in.number();
    lastComm = in.number();
    inside = in.number();
    newestStart = lastEnd + in.number();
    starved = in.number();
    newestEnd = lastEnd + in.number();
    unseen = in.number();
    if (version == 1) {
      // It had other totals in these places, and counted what was unseen instead of timing it.
      lastComm = 0;
      unseen *= Timing.LONG_GAP;
    } else {
      newestWork = in.number();
      messages = in.number();
    }
    interrupted = in.upTo(1) == 1;
    Spell.read(in, longLaunches, most, lanes.size());
    Spell.read(in, longWork, most, lanes.size());
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.operation.Kernel;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * When one rank arrived at its operations, in a bounded form that can be compared with other ranks'
 * although each folds alone. It is not thread-safe.
 */
public final class Timing {
  /** Calls that are closer together than this many nanoseconds form one burst. */
  public static final long GAP = 5_000_000;

  /** The calls that are kept of one burst are at most about this far apart. */
  public static final long LONGEST_BURST = 100_000_000;

  /** From this length on, a gap or a kernel may be part of a pause. */
  public static final long LONG_GAP = 900_000_000;

  private static final int VERSION = 1;

  /**
   * How much is kept.
   *
   * @param calls the newest calls that begin or end a burst
   * @param gaps the longest gaps, kernels and stretches between kernels, of each
   * @param density see {@link Samples}
   */
  public record Bounds(int lanes, int calls, int gaps, int density) {
    /** What a daemon keeps, saves and publishes: a few KiB. */
    public static final Bounds LIVE = new Bounds(32, 512, 8, 8);

    private static final Bounds MOST = new Bounds(Points.MOST_LANES, 1 << 20, 256, 256);
    private static final int HISTORY_CALLS = 1 << 23;

    /** For a replay of this many ranks' history: 128 MiB of calls in all, or what is kept live. */
    public static Bounds history(int ranks) {
      int calls = Math.max(LIVE.calls, Math.min(MOST.calls, HISTORY_CALLS / Math.max(1, ranks)));
      int others = Math.max(LIVE.density, Math.min(MOST.density, calls / 256));
      return new Bounds(calls > LIVE.calls ? MOST.lanes : LIVE.lanes, calls, others, others);
    }
  }

  /**
   * The rank's place in a communicator.
   *
   * @param created a moment that all members share, or 0
   */
  public record Membership(int size, int rank, int nodes, long created) {}

  /**
   * The calls that were kept, in order of time.
   *
   * @param completeFrom every burst after this time is there; 0 if that is true of the whole run
   * @param longGaps the longest gaps, whose neighbouring calls are there however old they are
   * @param forgottenGap older gaps of up to this many nanoseconds may be missing
   */
  public record Calls(Points points, long completeFrom, List<Spell> longGaps, long forgottenGap) {
    /** For a reader that needs only the lanes. */
    public static final Calls NONE = new Calls(new Points(0), 0, List.of(), 0);
  }

  private final Bounds bounds;
  private final CallLog calls;
  private final KernelLog kernels;
  private final WireLog wire;
  private final SequenceTimings lanes;
  private RankInfo info;

  /** With the bounds of a live daemon. */
  public Timing() {
    this(Bounds.LIVE);
  }

  /** With other bounds, which must be the same for all ranks of a job. */
  public Timing(Bounds bounds) {
    this.bounds = bounds;
    calls = new CallLog(bounds);
    kernels = new KernelLog(bounds.gaps());
    wire = new WireLog(bounds.density());
    lanes = new SequenceTimings(bounds, this::drop);
  }

  /** Folds in the rank's next event. */
  public void accept(Event event) {
    if (event instanceof Operation op) {
      called(op);
    } else if (event instanceof SpanStop stop) {
      stopped(stop.id(), stop.time());
    } else if (event instanceof SpanState state) {
      wire.accept(state);
    } else if (event instanceof CommReady ready) {
      lanes.accept(ready);
    } else if (event instanceof RankInfo latest) {
      info = latest;
    } else if (event instanceof Loss) {
      calls.lost();
      kernels.unseen();
    }
  }

  /** Folds in a {@link SpanStop} without its object. */
  public void stopped(long span, long time) {
    wire.stopped(span, time);
  }

  private void called(Operation op) {
    if (op.captured()) {
      return;
    }
    if (op.is(Operation.RECOVERED)) {
      calls.lost();
    }
    SequenceTiming lane = lanes.find(op);
    if (lane == null) {
      lane = lanes.open(op);
    }
    if (lane == null || op.sequence() <= lane.lastSequence) {
      calls.untracked(op.time());
      return;
    }
    lane.operations++;
    lane.kind = op.kind();
    lane.sendsToItself |=
        lane.key().way() == SequenceTiming.Way.EXCHANGE
            || op.kind() == OpKind.ALL_TO_ALL
            || op.kind() == OpKind.GATHER
            || op.kind() == OpKind.SCATTER;
    lane.count = op.count();
    calls.add(lane, op.sequence(), op.time(), lanes.all);
  }

  /** Folds in the last word on an operation's kernel. */
  public void settled(Operation op, Kernel kernel) {
    if (lanes.sendsToItself(op.comm())) {
      return;
    }
    SequenceTiming lane = lanes.find(op);
    if (kernel.timed() && kernel.startTime() != 0 && kernel.endTime() >= kernel.startTime()) {
      kernels.add(lane, op, kernel);
    } else if (lane != null && runsKernel(op)) {
      kernels.unseen();
    }
  }

  /**
   * Folds in the last word of the stream's marks on an operation.
   *
   * @param launch the {@link GpuProgress#timed timed} report on its launch, or null if it has none
   */
  public void marked(Operation op, GpuProgress launch) {
    if (launch == null && runsKernel(op) && !info.records(SpanType.KERNEL_CH)) {
      kernels.unseen();
    }
  }

  /** An empty operation does nothing, and a communicator of one rank only copies. */
  private boolean runsKernel(Operation op) {
    Membership comm = lanes.comms.get(op.comm());
    return op.count() > 0 && (comm == null || comm.size() != 1);
  }

  private void drop(SequenceTiming lane) {
    calls.drop(lane);
    kernels.drop(lane);
  }

  /** Who it is; null until a {@link RankInfo} is accepted, also after {@link #read}. */
  public RankInfo info() {
    return info;
  }

  /** Its lanes. */
  public List<SequenceTiming> lanes() {
    return Collections.unmodifiableList(lanes.all);
  }

  /** Its communicators, by id. */
  public Map<Long, Membership> comms() {
    return Collections.unmodifiableMap(lanes.comms);
  }

  /** How many operations were left out because the rank uses too many lanes at once. */
  public long turnedAway() {
    return lanes.turnedAway;
  }

  /** A copy of the calls, with at most {@code limit} of the recent ones. */
  public Calls calls(int limit) {
    return calls.calls(limit, lanes.all);
  }

  /** Whether a replay with larger bounds would know more. */
  public boolean abridged() {
    return bounds.equals(Bounds.LIVE)
        && (calls.forgot() || lanes.all.stream().anyMatch(lane -> lane.kernels.size() > 0));
  }

  /** The times in which calls are missing. */
  public List<Spell> holes() {
    return Collections.unmodifiableList(calls.holes);
  }

  /** What its kernels showed. */
  public KernelLog kernels() {
    return kernels;
  }

  /** What its proxy showed. */
  public WireLog wire() {
    return wire;
  }

  /** Saves it, so that {@link #read} gives one that folds on exactly as this would. */
  public void write(ByteSink out) {
    out.numbers(VERSION, bounds.lanes(), bounds.calls(), bounds.gaps(), bounds.density());
    lanes.write(out);
    calls.write(out, lanes.all.size());
    kernels.write(out);
    wire.write(out);
  }

  /** Restores what {@link #write} saved. */
  public static Timing read(ByteSource in) throws IOException {
    long version = in.number();
    if (version != VERSION) {
      throw new IOException(
          "the arrival times have format version "
              + version
              + ", and this Megatrace reads only "
              + VERSION);
    }
    Bounds most = Bounds.MOST;
    Timing timing =
        new Timing(
            new Bounds(
                bound(in, most.lanes()),
                bound(in, most.calls()),
                bound(in, most.gaps()),
                bound(in, most.density())));
    timing.lanes.read(in);
    timing.calls.read(in, timing.lanes.all.size());
    timing.kernels.read(in, timing.lanes.all.size());
    timing.wire.read(in);
    return timing;
  }

  private static int bound(ByteSource in, int most) throws IOException {
    int bound = in.upTo(most);
    if (bound < 2) {
      throw in.damaged("a bound is " + bound);
    }
    return bound;
  }
}

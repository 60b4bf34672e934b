package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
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

  /** Nanoseconds in a microsecond, the unit of sampled kernels and proxy steps. */
  public static final long MICRO = 1000;

  private static final int VERSION = 2;

  /**
   * The marks are polled every few milliseconds. A longer wait means that the poller was kept from
   * it.
   */
  private static final long LONGEST_POLL = 50_000_000;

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
  public record Calls(Points points, long completeFrom, List<Spell> longGaps, long forgottenGap) {}

  private final Bounds bounds;
  private final CallLog calls;
  private final GpuLog gpu;
  private final WireLog wire;
  private final SequenceTimings lanes;
  private final RankSteps steps;
  private RankInfo info;
  private boolean hasMarks;

  /** Whether it was saved by a release that found no steps. */
  private boolean lacksSteps;

  /** With the bounds of a live daemon. */
  public Timing() {
    this(Bounds.LIVE);
  }

  /** With other bounds, which must be the same for all ranks of a job. */
  public Timing(Bounds bounds) {
    this.bounds = bounds;
    calls = new CallLog(bounds);

    wire = new WireLog(bounds.density());
    lanes = new SequenceTimings(bounds, this::drop);
    gpu = new GpuLog(bounds.gaps(), lanes.all);
    steps = new RankSteps(2 * bounds.density(), gpu);
  }

  /** One with these bounds, for a replay of any part of the run that this one is of. */
  public Timing again(Bounds larger) {
    Timing again = new Timing(larger);
    lanes.all.forEach(lane -> again.lanes.began.put(lane.key(), lane.firstTime));
    return again;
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
    } else if (event instanceof CommEnd end) {
      lanes.end(end.comm());
    } else if (event instanceof GpuStatus status) {
      hasMarks = status.sight() == GpuStatus.Sight.SEEN;
    } else if (event instanceof MarkBegin mark) {
      steps.accept(mark);
    } else if (event instanceof MarkMeta meta) {
      steps.accept(meta);
    } else if (event instanceof RankInfo latest) {
      info = latest;
    } else if (event instanceof Loss) {
      calls.lost();
      gpu.unseen();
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
    steps.called(op);
    if (op.is(Operation.RECOVERED)) {
      calls.lost();
    }
    SequenceTiming lane = lanes.find(op);
    if (lane == null) {
      long turnedAway = lanes.turnedAway;
      lane = lanes.open(op);
      if (lanes.turnedAway > turnedAway) {
        calls.lost();
      }
    } else if (lane.ended && op.sequence() <= lane.lastSequence) {
      // A new communicator has the id of one that ended.
      lane = lanes.open(lane.key(), lane.index, op);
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
    boolean timed =
        kernel.timed()
            && kernel.startTime() != 0
            && kernel.endTime() >= kernel.startTime()
            && !lanes.sendsToItself(op.comm());
    SequenceTiming lane = lanes.find(op);
    if (timed && lane != null) {
      KernelColumns.sample(lane.kernels, op, kernel);
    }
    if (timed && !hasMarks) {
      gpu.add(lane, op, kernel.startTime(), kernel.endTime(), kernel.endTime());
    } else if (!hasMarks && runsKernel(op)) {
      gpu.unseen();
    }
  }

  /**
   * Folds in the last word of the stream's marks on an operation.
   *
   * @param launch the {@link GpuProgress#timed timed} report on its launch, or null if it has none
   */
  public void marked(Operation op, GpuProgress launch) {
    if (!hasMarks || !runsKernel(op)) {
      return;
    }
    if (launch == null) {
      gpu.unseen();
      return;
    }
    // Both ends are seen late by the same on average, so many short launches still add up right.
    long end = Math.max(launch.reachedBy(), launch.time());
    gpu.add(lanes.find(op), op, launch.reachedBy(), launch.doneAfter(), end);
    long blur = Math.max(launch.reachedBy() - launch.reachedAfter(), end - launch.doneAfter());
    if (blur > LONGEST_POLL && op.id() == launch.last()) {
      gpu.blurred(blur);
    }
  }

  /** An empty operation does nothing, and a communicator of one rank only copies. */
  private boolean runsKernel(Operation op) {
    Membership comm = lanes.comms.get(op.comm());
    return op.count() > 0 && (comm == null || comm.size() != 1);
  }

  private void drop(SequenceTiming lane) {
    calls.drop(lane);
    gpu.drop(lane);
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
        && (lacksSteps
            || calls.forgot()
            || lanes.all.stream().anyMatch(SequenceTiming::hasLaunches));
  }

  /** The times in which calls are missing. */
  public List<Spell> holes() {
    return Collections.unmodifiableList(calls.holes);
  }

  /** What its GPU showed. */
  public GpuLog gpu() {
    return gpu;
  }

  /** Its steps. */
  public RankSteps steps() {
    return steps;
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
    out.flag(hasMarks);
    gpu.write(out);
    wire.write(out);
    steps.write(out);
  }

  /** Restores what {@link #write} saved. */
  public static Timing read(ByteSource in) throws IOException {
    long version = in.number();
    if (version < 1 || version > VERSION) {
      throw new IOException(
          "the arrival times have format version "
              + version
              + ", and this Megatrace reads up to "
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
    timing.lanes.read(in, version);
    timing.calls.read(in, timing.lanes.all.size());
    timing.hasMarks = version > 1 && in.flag();
    timing.gpu.read(in, version);
    timing.wire.read(in);
    timing.lacksSteps = version == 1;
    if (!timing.lacksSteps) {
      timing.steps.read(in);
    }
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

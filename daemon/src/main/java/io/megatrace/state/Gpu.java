package io.megatrace.state;

import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.KernelTracker;
import io.megatrace.operation.LongMap;
import io.megatrace.state.timing.Timing;
import java.io.EOFException;
import java.io.IOException;
import java.io.UTFDataFormatException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** How far a rank's GPU has got with its operations, by the reports of NCCL's profiler. */
public final class Gpu {
  private static final int MAX_OPEN = 1 << 17;
  private static final Kernel.State[] STATES = Kernel.State.values();

  /** An abort that finds kernels this long at a standstill is giving up on them. */
  static final long STANDSTILL = 1_000_000_000L;

  /**
   * An operation near the head of its lane.
   *
   * @param called when its group began
   * @param started when its kernel began, or 0
   */
  public record Head(Operation op, long index, long called, Kernel.State state, long started) {
    /** The key of its lane. */
    public int lane() {
      return CallSequence.key(op);
    }
  }

  private final Comms comms;
  private final Timing timing;
  private final LongMap<Enqueued> open = new LongMap<>();
  private final KernelTracker.Listener listener = this::settled;
  private KernelTracker tracker = new KernelTracker();
  private long lastReport;

  /** The heads as they were when the rank gave up or ended; an abort lets every kernel return. */
  private List<Head> frozen;

  Gpu(Comms comms, Timing timing) {
    this.comms = comms;
    this.timing = timing;
  }

  /** Whether kernel reports were asked for and have come. Until then all work looks queued. */
  public boolean seen() {
    return tracker.enabled() && tracker.reporting();
  }

  /** Whether kernel reports were asked for. */
  public boolean asked() {
    return tracker.enabled();
  }

  /** When a kernel last began or ended, or 0. */
  public long lastReport() {
    return lastReport;
  }

  /** Whether a kernel of the communicator is running, even if it is not known which. */
  public boolean busy(long comm) {
    return tracker.busy(comm);
  }

  /**
   * In the order of their calls: the operations that are running, those that have only just ended,
   * and each lane's first that has not begun.
   */
  public List<Head> heads() {
    if (frozen != null || open.isEmpty()) {
      return frozen == null ? List.of() : frozen;
    }
    List<Head> heads = new ArrayList<>();
    Set<Long> blocked = new HashSet<>();
    for (Enqueued entry : open.values()) {
      long lane = entry.op().comm() * 31 + CallSequence.key(entry.op());
      if (entry.index() < 0 || blocked.contains(lane)) {
        continue;
      }
      Kernel kernel = tracker.kernel(entry.op().id());
      if (kernel.state() == Kernel.State.QUEUED) {
        blocked.add(lane);
      }
      if (kernel.state() != Kernel.State.UNKNOWN) {
        heads.add(
            new Head(
                entry.op(), entry.index(), entry.called(), kernel.state(), kernel.startTime()));
      }
    }
    return heads;
  }

  void called(Operation op, long index, long called) {
    frozen = null;
    if (tracker.enabled()) {
      if (!op.captured() && !open.containsKey(op.id())) {
        open.put(op.id(), new Enqueued(op, index, called));
      }
      tracker.accept(op, listener);
    }
  }

  void stopped(long span, long time) {
    tracker.stopped(span, time, listener);
  }

  /** Takes any other event. */
  void accept(Event event) {
    if (tracker.enabled() && frozen == null) {
      watch(event);
    }
    tracker.accept(event, listener);
  }

  private void watch(Event event) {
    if (event instanceof SpanStart span && span.detail() instanceof SpanDetail.KernelCh
        || event instanceof SpanState state && state.state() == SpanState.KERNEL_CH_STOP) {
      lastReport = event.time();
    } else if (event instanceof RankEnd) {
      frozen = heads();
    } else if (event instanceof CommEnd end && givesUp(end)) {
      List<Head> heads = heads();
      if (heads.stream().anyMatch(head -> end.time() - head.called() >= STANDSTILL)) {
        frozen = heads;
      }
    }
  }

  private boolean givesUp(CommEnd end) {
    return !end.how().waitsForWork() && end.time() - lastReport >= STANDSTILL;
  }

  private void settled(long id, long commId, Kernel kernel) {
    Enqueued entry = open.remove(id);
    if (entry == null) {
      return;
    }
    if (frozen == null && kernel.state() == Kernel.State.FINISHED) {
      entry.finish(comms);
    }
    timing.settled(entry.op(), kernel);
  }

  void write(StateOutput out) throws IOException {
    tracker.write(out.data());
    out.number(lastReport);
    out.number(open.size());
    Operation previous = null;
    for (Enqueued entry : open.values()) {
      entry.write(out, previous);
      previous = entry.op();
    }
    out.flag(frozen != null);
    if (frozen != null) {
      out.number(frozen.size());
      for (Head head : frozen) {
        new Enqueued(head.op(), head.index(), head.called()).write(out, null);
        out.constant(head.state());
        out.number(head.started());
      }
    }
  }

  void read(StateInput in) throws IOException {
    try {
      tracker = KernelTracker.read(in.data());
    } catch (EOFException | UTFDataFormatException unexplained) {
      throw in.damaged("its kernels cannot be read");
    }
    lastReport = in.number();
    Operation previous = null;
    for (int left = in.size(MAX_OPEN); left > 0; left--) {
      Enqueued entry = Enqueued.read(in, previous);
      previous = entry.op();
      open.put(previous.id(), entry);
    }
    if (in.flag()) {
      frozen = new ArrayList<>();
      for (int left = in.size(MAX_OPEN); left > 0; left--) {
        Enqueued entry = Enqueued.read(in, null);
        frozen.add(
            new Head(entry.op(), entry.index(), entry.called(), in.constant(STATES), in.number()));
      }
    }
  }
}

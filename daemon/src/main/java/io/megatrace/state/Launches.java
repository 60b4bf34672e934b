package io.megatrace.state;

import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.ProgressTracker;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** How far a rank's GPU has got with its launches, by the library's marks on the stream. */
public final class Launches {
  /** The library repeats a standstill every second, so after this long it has stopped looking. */
  static final long LOOK_LASTS = 3_000_000_000L;

  private record Sequence(long comm, int key) {}

  private final Comms comms;
  private final Timing timing;
  private final ProgressTracker<Enqueued> tracker =
      new ProgressTracker<>(Enqueued::op, this::settled);
  private GpuStatus status;
  private long movedAt;
  private long lookedAt;

  /** Set when the rank gives up on a standstill, since an abort lets every kernel return. */
  private boolean frozen;

  Launches(Comms comms, Timing timing) {
    this.comms = comms;
    this.timing = timing;
  }

  /** Whether the library sees the GPU, or why not; empty if it was not asked to. */
  public Optional<GpuStatus> status() {
    return Optional.ofNullable(status);
  }

  /** Whether launches get marks, or did until the rank gave up. */
  public boolean seen() {
    return frozen || status != null && status.sight() == GpuStatus.Sight.SEEN;
  }

  /** When the GPU was last seen to reach or end a launch, or 0. */
  public long movedAt() {
    return movedAt;
  }

  /** Whether the rank gave up where {@link #positions} says, so that they need no further look. */
  boolean frozen() {
    return frozen;
  }

  /** For each communicator on which the GPU stands still, the first report that said so. */
  public List<GpuProgress> positions() {
    return tracker.positions();
  }

  /** The operations that the GPU is in, and each sequence's first that it has not reached. */
  public List<Gpu.Head> heads() {
    List<Gpu.Head> heads = new ArrayList<>();
    Set<Sequence> blocked = new HashSet<>();
    tracker.forEach(
        (entry, state, launch) -> {
          Operation op = entry.op();
          if (entry.index() < 0 || state == Kernel.State.UNKNOWN) {
            return;
          }
          if (launch != null || blocked.add(new Sequence(op.comm(), CallSequence.key(op)))) {
            long started = launch == null ? 0 : launch.reachedBy();
            heads.add(new Gpu.Head(op, entry.index(), entry.called(), state, started));
          }
        });
    return heads;
  }

  /** See {@link NodeState.Rank#lookedAt}, which a reader must use instead. */
  long lookedAt() {
    return lookedAt;
  }

  void called(Operation op, long index, long called) {
    if (frozen) {
      frozen = false;
      tracker.giveUp();
    }
    if (seen() && ProgressTracker.covers(op)) {
      tracker.add(new Enqueued(op, index, called));
    }
  }

  /** Takes any event but an operation. */
  void accept(Event event) {
    if (event instanceof GpuStatus latest) {
      status = latest;
    }
    if (frozen || status == null) {
      return;
    }
    if (event instanceof GpuProgress report) {
      follow(report);
    } else if (event instanceof CommEnd end) {
      ended(end);
    } else if (event instanceof Loss) {
      tracker.forgetPositions();
    } else if (event instanceof GpuStatus && !seen()) {
      tracker.giveUp();
    }
  }

  private void follow(GpuProgress report) {
    frozen = report.state() == GpuProgress.State.LOST && report.error() == 0 && standsStill(report);
    if (!frozen) {
      boolean done = report.state() == GpuProgress.State.DONE;
      movedAt = Math.max(movedAt, done ? report.time() : report.reachedBy());
      lookedAt = report.time();
      tracker.accept(report);
    }
  }

  private void ended(CommEnd end) {
    if (!end.how().waitsForWork()) {
      frozen = end.how() != CommEnd.How.FREED && standsStill(end);
      if (!frozen) {
        tracker.giveUp(end.comm());
      }
    }
  }

  private boolean standsStill(Event at) {
    return at.time() - movedAt >= Gpu.STANDSTILL
        && at.time() - lookedAt < LOOK_LASTS
        && positions().stream().anyMatch(first -> at.time() - first.time() >= Gpu.STANDSTILL);
  }

  private void settled(Enqueued entry, Kernel.State state, GpuProgress launch) {
    boolean finished = state == Kernel.State.FINISHED;
    if (finished) {
      entry.finish(comms);
    }
    timing.marked(entry.op(), finished && launch != null && launch.timed() ? launch : null);
  }

  void write(StateOutput out) {
    out.flag(status != null);
    if (status == null) {
      return;
    }
    EventCodec.write(out, status);
    out.number(movedAt);
    out.flag(frozen);
    List<Enqueued> open = new ArrayList<>();
    tracker.forEach((entry, state, launch) -> open.add(entry));
    out.number(open.size());
    Operation previous = null;
    for (Enqueued entry : open) {
      entry.write(out, previous);
      previous = entry.op();
    }
    out.number(positions().size());
    positions().forEach(position -> EventCodec.write(out, position));
  }

  void read(StateInput in, long lastLook) throws IOException {
    if (!in.flag()) {
      return;
    }
    status = EventCodec.readStatus(in);
    movedAt = in.number();
    lookedAt = lastLook;
    frozen = in.flag();
    Operation previous = null;
    for (int left = in.size(ProgressTracker.CAPACITY); left > 0; left--) {
      Enqueued entry = Enqueued.read(in, previous);
      previous = entry.op();
      tracker.add(entry);
    }
    for (int left = in.size(2 * ProgressTracker.CAPACITY); left > 0; left--) {
      tracker.restore(EventCodec.readPosition(in));
    }
  }
}

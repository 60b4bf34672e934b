package io.megatrace.operation;

import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuProgress.State;
import io.megatrace.event.Operation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Follows one rank's operations through the GPU, by the library's marks on the stream. It holds
 * each operation until a {@link GpuProgress} shows it done, or until its user gives it up.
 *
 * @param <T> what the user keeps of an operation
 */
public final class ProgressTracker<T> {
  /** The most operations held. CUDA lets a host run about a thousand launches ahead of its GPU. */
  public static final int CAPACITY = 1 << 14;

  /** Hears how far an operation has got. */
  @FunctionalInterface
  public interface Listener<T> {
    /**
     * Takes one operation.
     *
     * @param launch the report that the GPU is inside its launch or done with it; else null
     */
    void accept(T item, Kernel.State state, GpuProgress launch);
  }

  /** A communicator's unfinished operations in the order of their calls, and its GPU's place. */
  private static final class Backlog<T> {
    final ArrayDeque<T> open = new ArrayDeque<>();
    GpuProgress position;
  }

  private final Map<Long, Backlog<T>> backlogs = new TreeMap<>();
  private final Function<T, Operation> operation;
  private final Listener<T> listener;
  private int held;

  /** A tracker that tells {@code listener} the last word on each operation. */
  public ProgressTracker(Function<T, Operation> operation, Listener<T> listener) {
    this.operation = operation;
    this.listener = listener;
  }

  /** Whether marks can cover the operation. Of a replay that NCCL reports they name nothing. */
  public static boolean covers(Operation op) {
    return !op.captured() && (op.is(Operation.PRELOAD) || !op.is(Operation.REPLAY));
  }

  /** Takes the rank's next operation, which marks must {@link #covers cover}. */
  public void add(T item) {
    if (held == CAPACITY) {
      thin();
    }
    backlog(operation.apply(item).comm()).open.add(item);
    held++;
  }

  /** Takes the rank's next report. */
  public void accept(GpuProgress report) {
    if (report.state() == State.LOST) {
      giveUp(report.comm());
      return;
    }
    Backlog<T> backlog = backlog(report.comm());
    boolean done = report.state() == State.DONE;
    int earlier = provesEarlierDone(report) ? place(backlog, report.first()) : -1;
    finish(backlog, Math.max(0, earlier), null);
    if (done) {
      finish(backlog, place(backlog, report.last()) + 1, earlier < 0 ? null : report);
    }
    if (done || report.state() == State.INSIDE && report.is(GpuProgress.OPEN_ENDED)) {
      backlog.position = null;
    } else if (!repeats(report, backlog.position)) {
      backlog.position = report;
    }
    if (backlog.open.isEmpty() && (backlog.position == null || backlogs.size() > CAPACITY)) {
      backlogs.remove(report.comm());
    }
  }

  /** Puts back one of the {@link #positions} of a tracker that was saved. */
  public void restore(GpuProgress position) {
    backlog(position.comm()).position = position;
  }

  /** Settles a communicator's operations as they stand. */
  public void giveUp(long comm) {
    Backlog<T> backlog = backlogs.remove(comm);
    if (backlog != null) {
      held -= backlog.open.size();
      visit(backlog, listener);
    }
  }

  /** Settles every operation as it stands. */
  public void giveUp() {
    List.copyOf(backlogs.keySet()).forEach(this::giveUp);
  }

  /** Forgets where the GPU stood, because later reports may be missing. */
  public void forgetPositions() {
    backlogs.values().removeIf(backlog -> backlog.open.isEmpty());
    backlogs.values().forEach(backlog -> backlog.position = null);
  }

  /** For each communicator on which the GPU stands still, the first report that said so. */
  public List<GpuProgress> positions() {
    return backlogs.values().stream().map(each -> each.position).filter(Objects::nonNull).toList();
  }

  /** Shows each operation that it holds, with how far it has got, a communicator at a time. */
  public void forEach(Listener<T> visitor) {
    backlogs.values().forEach(backlog -> visit(backlog, visitor));
  }

  private Backlog<T> backlog(long comm) {
    return backlogs.computeIfAbsent(comm, id -> new Backlog<>());
  }

  private static boolean provesEarlierDone(GpuProgress report) {
    return report.state() == State.INSIDE || report.state() == State.DONE || report.exact();
  }

  private static boolean repeats(GpuProgress report, GpuProgress known) {
    return known != null
        && known.state() == report.state()
        && known.last() == report.last()
        && known.reachedBy() == report.reachedBy();
  }

  /** How many operations precede this one, or -1. Ids of different threads have no order. */
  private int place(Backlog<T> backlog, long id) {
    Iterator<T> items = backlog.open.iterator();
    for (int place = 0; id != 0 && items.hasNext(); place++) {
      if (operation.apply(items.next()).id() == id) {
        return place;
      }
    }
    return -1;
  }

  private void finish(Backlog<T> backlog, int count, GpuProgress launch) {
    held -= count;
    for (int i = 0; i < count; i++) {
      listener.accept(backlog.open.remove(), Kernel.State.FINISHED, launch);
    }
  }

  private void visit(Backlog<T> backlog, Listener<T> visitor) {
    GpuProgress at = backlog.position;
    int first = at == null || at.state() == State.BUSY ? -1 : place(backlog, at.first());
    int last = first < 0 ? -1 : Math.max(first, place(backlog, at.last()));
    int place = 0;
    for (T item : backlog.open) {
      if (first < 0 || place < first) {
        visitor.accept(item, Kernel.State.UNKNOWN, null);
      } else if (place > last || at.state() == State.WAITING) {
        visitor.accept(item, Kernel.State.QUEUED, null);
      } else {
        visitor.accept(item, at.exact() ? Kernel.State.RUNNING : Kernel.State.UNKNOWN, at);
      }
      place++;
    }
  }

  /** A stuck operation is among the oldest and the next report is about a new one, so both stay. */
  private void thin() {
    for (Backlog<T> backlog : backlogs.values()) {
      List<T> all = new ArrayList<>(backlog.open);
      List<T> middle = all.subList(all.size() / 4, all.size() - all.size() / 4);
      middle.forEach(item -> listener.accept(item, Kernel.State.UNKNOWN, null));
      held -= middle.size();
      middle.clear();
      backlog.open.clear();
      backlog.open.addAll(all);
    }
    backlogs.values().removeIf(backlog -> backlog.open.isEmpty());
  }
}

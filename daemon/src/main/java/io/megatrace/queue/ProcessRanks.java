package io.megatrace.queue;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.record.Column;
import io.megatrace.record.ControlLayout;
import io.megatrace.record.EventBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A process's ranks: gives each its number, and routes events to them. */
final class ProcessRanks {
  /**
   * The library updates a rank in nanoseconds. After this many polls it must have stopped halfway.
   */
  private static final int PATIENCE = 100;

  /** So many rows stay in the processor's first cache from one consumer to the next. */
  private static final int BATCH_ROWS = 128;

  private final Manifest manifest;
  private final List<RankInfo> announced = new ArrayList<>();
  private EventQueue.Sink sink;
  private int generation;
  private int unsteadyPolls;

  private long newest;

  /**
   * One rank's rows from all lanes, in order. Threads take turns too often to hand on each turn.
   */
  private final EventBatch merged = new EventBatch();

  private int mergedSeat;

  ProcessRanks(Manifest manifest) {
    this.manifest = manifest;
  }

  /** Whether a launcher or a communicator has given the process a number. */
  boolean numbered(ControlLayout control) {
    return manifest.rank() != Event.UNKNOWN
        || control.generation() != 0
            && control.identity(true).orElseThrow().seats().get(0).size() != 0;
  }

  /** The time of the last event delivered. */
  long newest() {
    return newest;
  }

  boolean announced() {
    return !announced.isEmpty();
  }

  /** Sends what has changed to the sink, which later events go to. False if it is changing now. */
  boolean announce(ControlLayout control, boolean writerAlive, EventQueue.Sink target) {
    sink = target;
    if (announced() && generation == control.generation()) {
      return true;
    }
    Optional<ControlLayout.Identity> identity =
        control.identity(!writerAlive || unsteadyPolls > PATIENCE);
    if (identity.isEmpty()) {
      unsteadyPolls++;
      return false;
    }
    unsteadyPolls = 0;
    generation = identity.get().generation();
    for (int seat = 0; seat < identity.get().seats().size(); seat++) {
      RankInfo info = describe(control, identity.get(), seat);
      if (seat == announced.size()) {
        announced.add(null);
      }
      if (!info.equals(announced.set(seat, info))) {
        sink.accept(seat, EventBatch.of(info));
      }
    }
    return true;
  }

  /** Takes a rank's next rows. The sink has them by the next {@link #flush}. */
  void deliver(int seat, EventBatch rows, int from, int to) {
    int known = seat < announced.size() ? seat : 0;
    if (known != mergedSeat) {
      flush();
      mergedSeat = known;
    }
    for (int next = from; next < to; ) {
      int end = Math.min(to, next + BATCH_ROWS - merged.size());
      merged.addRows(rows, next, end);
      next = end;
      if (merged.size() == BATCH_ROWS) {
        flush();
      }
    }
    newest = rows.get(to - 1, Column.TIME);
  }

  void flush() {
    if (merged.size() > 0) {
      sink.accept(mergedSeat, merged);
      merged.truncate(0);
    }
  }

  /**
   * Nobody knows whose records they were, so the first rank has the counts and all have the gap.
   */
  void lose(Loss loss) {
    flush();
    for (int seat = 0; seat < announced.size(); seat++) {
      sink.accept(
          seat, EventBatch.of(seat == 0 ? loss : new Loss(loss.time(), 0, 0, loss.cause())));
    }
  }

  void end(RankEnd end) {
    for (int seat = 0; seat < announced.size(); seat++) {
      sink.accept(seat, EventBatch.of(end));
    }
  }

  /**
   * The launcher's number holds unless the process is several ranks, or is in a communicator larger
   * than the launcher's world: then something that the launcher started has started the ranks.
   */
  private RankInfo describe(ControlLayout control, ControlLayout.Identity identity, int index) {
    ControlLayout.Seat seat = identity.seats().get(index);
    boolean outgrown = manifest.worldSize() != Event.UNKNOWN && seat.size() > manifest.worldSize();
    boolean fromLauncher =
        manifest.rank() != Event.UNKNOWN && identity.seats().size() == 1 && !outgrown;
    int rank = fromLauncher ? manifest.rank() : Math.max(seat.rank(), 0);
    int size = fromLauncher ? manifest.worldSize() : seat.size();
    Gpus.Card gpu =
        seat.gpuPci().isEmpty()
            ? Gpus.local().find(seat.device(), manifest.pid(), manifest.settings())
            : new Gpus.Card(seat.gpuPci(), seat.gpuUuid(), "");
    return new RankInfo(
        control.startedAt(),
        control.process(),
        index,
        rank,
        size > 0 ? size : Event.UNKNOWN,
        fromLauncher,
        seat.world(),
        manifest.host(),
        manifest.settings().variable("MY_POD_IP").orElseGet(HostAddress::get),
        manifest.pid(),
        gpu.pci(),
        gpu.uuid(),
        identity.mask(),
        identity.ncclVersion(),
        identity.profilerInterface(),
        identity.traits(),
        identity.withheld());
  }
}

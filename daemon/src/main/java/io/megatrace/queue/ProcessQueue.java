package io.megatrace.queue;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankEnd;
import io.megatrace.record.ControlLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;

/** One process's queue: merges its lanes in the order of their ticks, and sees the process end. */
final class ProcessQueue implements EventQueue {
  /** A forked child can keep a dead writer's lock. By then its other threads have ended too. */
  private static final long DYING_NANOS = 300_000_000;

  private static final long CHECK_NANOS = Duration.ofMillis(50).toNanos();
  private static final long LONGEST_HOLD_NANOS = Duration.ofMillis(200).toNanos();
  private static final long LONGEST_UNNUMBERED_NANOS = Duration.ofMinutes(1).toNanos();

  private final Path path;
  private final Manifest manifest;
  private final ProcessRanks seats;
  private final long process;
  private final long openedAt = System.nanoTime();
  private final long holdNanos;
  private final LaneReader[] lanes = new LaneReader[ControlLayout.LANES];
  private final boolean[] mustWaitFor = new boolean[ControlLayout.LANES];
  private ControlFile file;
  private ControlLayout control;
  private int laneCount;
  private boolean alive = true;
  private boolean ended;
  private boolean closed;
  private long checkedAt = openedAt - CHECK_NANOS;
  private long aliveAt;

  private ProcessQueue(Path path, ControlFile file) throws QueueException {
    this.path = path;
    this.file = file;
    control = file.layout();
    process = control.process();
    aliveAt = control.aliveAt();
    manifest = Manifest.of(control);
    seats = new ProcessRanks(manifest);
    holdNanos =
        Math.min(
            LONGEST_HOLD_NANOS,
            Duration.ofMillis(manifest.settings().windowMillis()).toNanos() / 8);
  }

  static ProcessQueue open(Path path) throws IOException {
    ControlFile file = ControlFile.open(path);
    try {
      return new ProcessQueue(path, file);
    } catch (QueueException e) {
      file.close();
      throw e;
    }
  }

  @Override
  public long process() {
    return process;
  }

  @Override
  public JobSettings settings() {
    return manifest.settings();
  }

  @Override
  public int poll(int limit, Sink sink) throws QueueException {
    checkWriter();
    if (awaitsNumber()) {
      return 0;
    }
    int count = 0;
    int step;
    do {
      fillLanes();
      // After the reading, so that a rank is known before any record that was written for it.
      if (!seats.announce(control, alive, sink)) {
        return count;
      }
      step = merge(limit - count);
      seats.flush();
      count += step;
    } while (step > 0 && count < limit);
    if (!alive && !ended && Arrays.stream(lanes, 0, laneCount).allMatch(LaneReader::drained)) {
      ended = true;
      seats.end(ending());
    }
    return count;
  }

  @Override
  public boolean finished() {
    return ended;
  }

  @Override
  public long aliveAt() {
    return aliveAt;
  }

  @Override
  public long ranAt() {
    return control.aliveAt();
  }

  @Override
  public double fill() {
    long segments = 0;
    for (int lane = 0; !closed && lane < ControlLayout.LANES; lane++) {
      segments += Math.max(0, control.current(lane) - control.oldest(lane));
    }
    return shareOfRing(segments);
  }

  @Override
  public double releasable() {
    long segments = 0;
    for (int lane = 0; !closed && lane < laneCount; lane++) {
      segments += lanes[lane].releasable();
    }
    return shareOfRing(segments);
  }

  /** Spares and quiet lanes may take up to half the ring, so a small one is full sooner. */
  private double shareOfRing(long segments) {
    return closed
        ? 0
        : Math.min(1, (double) segments / Math.max(1, control.ringSegments() - 2L * laneCount + 1));
  }

  @Override
  public byte[] position() {
    return new QueuePosition(
            ended, Arrays.stream(lanes, 0, laneCount).map(LaneReader::position).toList())
        .encode();
  }

  @Override
  public void seek(byte[] position) throws QueueException {
    QueuePosition saved = QueuePosition.decode(position);
    ended = saved.ended();
    for (laneCount = 0; laneCount < saved.lanes().size(); laneCount++) {
      lanes[laneCount] = new LaneReader(path, laneCount, control, saved.lanes().get(laneCount));
    }
  }

  @Override
  public void release(byte[] position) throws IOException {
    List<LanePosition> saved = QueuePosition.decode(position).lanes();
    for (int lane = 0; !closed && lane < Math.min(saved.size(), laneCount); lane++) {
      lanes[lane].release(saved.get(lane));
    }
  }

  /** It is renamed first, so that a daemon killed here leaves no half of a queue. */
  @Override
  public void remove() throws IOException {
    close();
    try {
      Trees.delete(
          Files.move(path, path.resolveSibling(QueueDirectory.REMOVED + path.getFileName())));
    } catch (NoSuchFileException deletedAlready) {
      return;
    }
  }

  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      Arrays.stream(lanes, 0, laneCount).forEach(LaneReader::close);
      file.close();
    }
  }

  /** A writer that makes its queue anew lets go of the old file last, so look in that order. */
  private void checkWriter() throws QueueException {
    if (!alive) {
      return;
    }
    Instant now = Instant.now();
    long unixNanos = now.getEpochSecond() * 1_000_000_000 + now.getNano();
    if (System.nanoTime() - checkedAt < CHECK_NANOS) {
      // The kernel's mark costs nothing to read, and tells which rank of a host died first.
      aliveAt = control.lives() ? unixNanos : aliveAt;
      return;
    }
    checkedAt = System.nanoTime();
    if (file.hasWriter() && !control.died()) {
      aliveAt = unixNanos;
    } else if (file.hasWriter() && Math.abs(unixNanos - control.aliveAt()) < DYING_NANOS) {
      return;
    } else if (file.replaced()) {
      reattach();
    } else {
      alive = false;
      aliveAt = Math.max(aliveAt, control.aliveAt());
    }
  }

  private void reattach() throws QueueException {
    try {
      ControlFile old = file;
      file = ControlFile.open(path);
      control = file.layout();
      Arrays.stream(lanes, 0, laneCount).forEach(lane -> lane.reattach(control));
      old.close();
    } catch (QueueException e) {
      throw e;
    } catch (IOException tryAgainLater) {
      return;
    }
  }

  /** With no launcher, what precedes the first communicator waits for it to number the rank. */
  private boolean awaitsNumber() {
    if (seats.announced() || !alive || seats.numbered(control)) {
      return false;
    }
    for (int lane = 0; lane < ControlLayout.LANES; lane++) {
      if (control.written(lane).operations() > 0) {
        return false;
      }
    }
    return fill() < 0.25 && System.nanoTime() - openedAt < LONGEST_UNNUMBERED_NANOS;
  }

  /**
   * A parent is published before its child. So once a child has been read, its parent is in a batch
   * or in a lane that is behind, and the merge stops when such a lane runs dry.
   */
  private void fillLanes() throws QueueException {
    addLanes();
    for (int lane = 0; lane < laneCount; lane++) {
      mustWaitFor[lane] = lanes[lane].fill(alive, holdNanos);
    }
    addLanes();
    for (int lane = 0; lane < laneCount; lane++) {
      mustWaitFor[lane] &= lanes[lane].behind();
    }
  }

  private void addLanes() {
    for (int lane = laneCount; lane < ControlLayout.LANES; lane++) {
      if (control.written(lane).total() > 0 || control.dropped(lane).total() > 0) {
        for (; laneCount <= lane; laneCount++) {
          lanes[laneCount] = new LaneReader(path, laneCount, control, LanePosition.START);
          mustWaitFor[laneCount] = true;
        }
      }
    }
  }

  private int merge(int limit) {
    int count = 0;
    while (count < limit) {
      LaneReader earliest = null;
      long second = Long.MAX_VALUE;
      for (int index = 0; index < laneCount; index++) {
        LaneReader lane = lanes[index];
        if (!lane.hasNext()) {
          if (mustWaitFor[index]) {
            return count;
          }
        } else if (earliest == null || lane.nextTicks() < earliest.nextTicks()) {
          second = earliest == null ? second : earliest.nextTicks();
          earliest = lane;
        } else {
          second = Math.min(second, lane.nextTicks());
        }
      }
      if (earliest == null) {
        break;
      }
      count += earliest.deliver(seats, second, limit - count);
    }
    return count;
  }

  private RankEnd ending() {
    if (control.exitedAt() != 0) {
      return new RankEnd(
          Math.max(control.exitedAt(), seats.newest()), RankEnd.How.EXITED, control.exitStatus());
    }
    return new RankEnd(Math.max(aliveAt, seats.newest()), RankEnd.How.KILLED, Event.UNKNOWN);
  }
}

package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.RankInfo;
import io.megatrace.queue.EventQueue;
import io.megatrace.queue.QueueException;
import io.megatrace.record.Column;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Checkpoint.SavedSeat;
import io.megatrace.store.file.FolderWatch;
import io.megatrace.store.logdir.RankFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * One attempt at moving a process's records from its queue to the disk, starting from the last
 * checkpoint. After any failure it is thrown away and another is made, so a full disk and a killed
 * daemon are put right by the same code.
 */
final class QueueSession implements EventQueue.Sink {
  /** Enough for a rank's buffers to be worth bringing into the cache. */
  private static final int BATCH = 16_384;

  /** Less, since its events wait in memory until the rank has its run. */
  private static final int FIRST_BATCH = 4096;

  private static final double CROWDED = 0.25;

  /** The position in a queue that was abandoned. */
  private static final byte[] NOWHERE = {};

  /**
   * Each release costs a checkpoint, so a crowded ring that is still being read waits this long.
   */
  private static final long RELEASE_INTERVAL = TimeUnit.MILLISECONDS.toNanos(20);

  /** While it has a backlog, it also waits until a release would free this much of it. */
  private static final double WORTH_RELEASING = 0.125;

  private final Environment environment;
  private final DaemonClock clock;
  private final EventQueue queue;
  private final JobSettings settings;
  private final CheckpointFile checkpoints;
  private final ProcessMessages messages;
  private final CutFiles cuts;
  private final FolderWatch folders;
  private final List<RankRecorder> seats = new ArrayList<>();
  private final byte[] start;
  private final int batch;
  private final long flushAfter;
  private RankRecorder current;
  private int currentNumber;
  private long unflushed;
  private long unflushedSince;
  private long flushedAt;
  private long lastEventTime;

  private long aliveAt;
  private long longestDelay;
  private long oldestUnflushed;
  private boolean finished;
  private boolean abandoned;
  private boolean pending;
  private boolean flushed;
  private boolean behind;
  private boolean flushedBehind;

  QueueSession(
      Environment environment,
      EventQueue queue,
      CheckpointFile checkpoints,
      ProcessMessages messages,
      CutFiles cuts,
      FolderWatch folders) {
    this.environment = environment;
    this.queue = queue;
    this.checkpoints = checkpoints;
    this.messages = messages;
    this.cuts = cuts;
    this.folders = folders;
    clock = environment.clock();
    settings = queue.settings();
    start = queue.position();
    batch = Math.min(BATCH, RankFiles.batchLimit(settings));
    flushAfter = TimeUnit.MILLISECONDS.toNanos(settings.windowMillis()) / 2;
    flushedAt = clock.steadyNanos();
    // What is in the queue already may have waited for a whole window.
    unflushedSince = flushedAt - flushAfter;
  }

  /** Puts the queue and the files back at the last checkpoint. */
  void resume() throws IOException {
    Optional<Checkpoint> saved = checkpoints.load();
    if (saved.isPresent()) {
      finished = saved.get().finished();
      abandoned = Arrays.equals(saved.get().position(), NOWHERE);
      finished |= abandoned;
      if (!finished) {
        queue.seek(saved.get().position());
      }
      restore(saved.get());
      save(saved.get().position(), finished);
      if (!finished) {
        queue.release(saved.get().position());
      }
    }
  }

  /** Reads one batch, flushes if it is time, and returns how many records it read. */
  int step() throws IOException {
    if (finished) {
      return 0;
    }
    long polledAt = clock.steadyNanos();
    long alive = queue.aliveAt();
    int limit = seats.isEmpty() ? Math.min(FIRST_BATCH, batch) : batch;
    int read = poll(limit);
    aliveAt = read == 0 || lastEventTime == 0 ? alive : Math.min(alive, lastEventTime);
    behind = read >= limit;
    unflushed += read;
    pending |= read > 0;
    if (beginSeats() || queue.finished() || (pending && flushIsDue(read))) {
      flush();
    }
    if (!pending && read == 0) {
      unflushedSince = polledAt;
      if (flushedBehind) {
        // That full batch was the last, so no flush will say so.
        flushedBehind = false;
        cuts.caughtUp();
      }
    }
    return read;
  }

  /** Writes all that has been read, saves the place, and frees the ring up to it. */
  void flush() throws IOException {
    if (finished) {
      return;
    }
    long startedAt = clock.steadyNanos();
    byte[] position = queue.position();
    commit(position, queue.finished());
    flushedBehind = behind;
    if (!behind) {
      cuts.caughtUp();
    }
    queue.release(position);
    if (oldestUnflushed != 0) {
      longestDelay = Math.max(longestDelay, clock.unixNanos() - oldestUnflushed);
    }
    messages.flushed(rank(), unflushed);
    flushed = true;
    pending = false;
    unflushed = 0;
    oldestUnflushed = 0;
    unflushedSince = startedAt;
    flushedAt = clock.steadyNanos();
  }

  /** Keeps what was read from a queue that cannot be read further, and notes the gap. */
  void abandon() throws IOException {
    if (!seats.isEmpty() && !finished) {
      for (RankRecorder seat : seats) {
        seat.accept(
            EventBatch.of(new Loss(Math.max(lastEventTime, aliveAt), 0, 0, Loss.Cause.DAMAGED)));
      }
      beginSeats();
      commit(NOWHERE, true);
    }
    finished = true;
  }

  @Override
  public void accept(int seat, EventBatch events) {
    boolean describes = events.whole(0) instanceof RankInfo;
    if (current == null || currentNumber != seat) {
      currentNumber = seat;
      current = seat(seat, describes);
    }
    pending = true;
    if (!describes) {
      lastEventTime = events.get(events.size() - 1, Column.TIME);
      oldestUnflushed = oldestUnflushed == 0 ? events.get(0, Column.TIME) : oldestUnflushed;
    }
    try {
      current.accept(events);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  EventQueue queue() {
    return queue;
  }

  List<RankRecorder> seats() {
    return seats;
  }

  /** Whether all is on disk and nothing more will come. */
  boolean finished() {
    return finished;
  }

  /** Whether all that it has read is on disk, or at least some of it reached the disk. */
  boolean working() {
    return flushed || !pending;
  }

  /** Whether the last batch was full. */
  boolean behind() {
    return behind && !finished;
  }

  /** Whether an earlier attempt found the queue corrupt. */
  boolean abandoned() {
    return abandoned;
  }

  /** Whether something has been read since the last flush. */
  boolean pending() {
    return pending;
  }

  long aliveAt() {
    return aliveAt;
  }

  long lastEventTime() {
    return lastEventTime;
  }

  int rank() {
    return seats.isEmpty() ? Event.UNKNOWN : seats.get(0).info().rank();
  }

  /** The longest wait of a record for the disk since this was last asked. */
  long takeLongestDelay() {
    long delay = longestDelay;
    longestDelay = 0;
    return delay;
  }

  void close() {
    seats.forEach(RankRecorder::close);
    Quietly.close(queue);
  }

  private int poll(int limit) throws IOException {
    try {
      return queue.poll(limit, this);
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    } catch (QueueException failure) {
      if (failure.getCause() instanceof UncheckedIOException disk) {
        throw disk.getCause();
      }
      throw failure;
    }
  }

  private RankRecorder seat(int number, boolean describes) {
    for (RankRecorder seat : seats) {
      if (seat.info().seat() == number) {
        return seat;
      }
    }
    if (!describes) {
      throw new IllegalStateException("an event comes before its rank is described");
    }
    RankRecorder seat = new RankRecorder(environment, settings, messages, cuts);
    seats.add(seat);
    return seat;
  }

  private boolean beginSeats() throws IOException {
    if (!seats.isEmpty() && !checkpoints.known()) {
      saveFirstCheckpoint();
    }
    boolean any = false;
    for (int i = 0; i < seats.size(); i++) {
      if (!seats.get(i).begun()) {
        seats.get(i).begin();
        any = true;
      }
    }
    return any;
  }

  /**
   * A checkpoint precedes a process's first file. So files without one mean that it was deleted,
   * and they may hold what the queue no longer does.
   */
  private void saveFirstCheckpoint() throws IOException {
    for (RankRecorder seat : seats) {
      RankFiles.displace(settings, seat.info())
          .ifPresent(
              kept ->
                  messages.errorOnce(
                      seat.info().rank(),
                      "The checkpoint was deleted, so the logs begin anew; the earlier ones are in "
                          + kept));
    }
    checkpoints.save(new Checkpoint(start, false, List.of()));
  }

  private boolean flushIsDue(int read) {
    long now = clock.steadyNanos();
    // A node's ranks flush at the same moments, so that one look at the run's folder serves all.
    if (Math.floorDiv(now, flushAfter) != Math.floorDiv(unflushedSince, flushAfter)) {
      return true;
    }
    for (int i = 0; i < seats.size(); i++) {
      if (seats.get(i).files().trimDue() || seats.get(i).files().mustMove()) {
        return true;
      }
    }
    double fill = queue.fill();
    return fill > CROWDED
        && (!behind || queue.releasable() >= WORTH_RELEASING)
        && (now - flushedAt >= RELEASE_INTERVAL || (read == 0 && fill > 2 * CROWDED));
  }

  private void commit(byte[] position, boolean last) throws IOException {
    if (seats.stream().anyMatch(seat -> seat.files().mustMove())) {
      save(position, false);
      restore(checkpoints.load().orElseThrow());
    }
    save(position, last);
    finished = last;
  }

  private void save(byte[] position, boolean last) throws IOException {
    List<SavedSeat> saved = new ArrayList<>();
    for (RankRecorder seat : seats) {
      seat.verify(folders, flushAfter / 4);
      saved.add(seat.flush(aliveAt, last));
    }
    checkpoints.save(new Checkpoint(position, last, saved));
    for (RankRecorder seat : seats) {
      seat.files().trim();
    }
  }

  private void restore(Checkpoint checkpoint) throws IOException {
    seats.forEach(RankRecorder::close);
    seats.clear();
    current = null;
    for (SavedSeat saved : checkpoint.seats()) {
      aliveAt = saved.rank().aliveAt();
      seats.add(
          RankRecorder.resume(environment, settings, messages, cuts, saved, checkpoint.finished()));
    }
  }
}

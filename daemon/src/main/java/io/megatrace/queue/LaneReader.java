package io.megatrace.queue;

import io.megatrace.record.ControlLayout;
import io.megatrace.record.LaneContext;
import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import java.io.IOException;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** Reads one lane ahead into a buffer, and accounts for every record that its writer counted. */
final class LaneReader {
  private static final Pattern SHORTAGE =
      Pattern.compile("Too many open files|Cannot allocate memory|Map failed|No space left");

  private final int index;
  private final SegmentReader files;
  private final RecordDecoder decoder;
  private final RawRecord raw = new RawRecord();
  private final LaneBuffer buffer;

  private ControlLayout control;
  private LaneContext context;
  private int filesFirst;

  /**
   * Records in the buffer or delivered. After the files are opened, those up to it are passed over.
   */
  private long buffered;

  /** The count of the records before the next one in the files. */
  private long scanned;

  /** The records that the writer had counted at the last {@link SegmentReader#refresh}. */
  private long refreshedFor;

  private Tally reported;

  /** Comes after the buffer; nothing more is read until it has been delivered. */
  private Gap gap;

  private long gapTicks;
  private long heldSince;

  LaneReader(Path queue, int index, ControlLayout control, LanePosition start) {
    this.index = index;
    this.control = control;
    files = new SegmentReader(queue.resolve("lane-" + index), control.segmentSize());
    decoder = new RecordDecoder(Manifest.functionList(control), 0);
    buffer = new LaneBuffer(start);
    buffered = start.written().total();
    reported = start.dropped();
  }

  /** Goes on with the control file of a queue that was made anew. */
  void reattach(ControlLayout replacement) {
    control = replacement;
    files.close();
  }

  LanePosition position() {
    return new LanePosition(buffer.cycle(), buffer.delivered(), reported);
  }

  /** Whether the writer has published records that have not been read. */
  boolean behind() {
    return control.written(index).total() > buffered;
  }

  /** Whether every record, written or dropped, has been delivered or reported. */
  boolean drained() {
    return buffer.isEmpty()
        && gap == null
        && !behind()
        && control.dropped(index).beyond(reported).total() == 0;
  }

  boolean hasNext() {
    return buffer.hasNext() || gap != null;
  }

  long nextTicks() {
    return buffer.hasNext() ? buffer.nextTicks() : gapTicks;
  }

  /** Delivers a gap, or records as {@link LaneBuffer#deliver} does, and returns how many. */
  int deliver(ProcessRanks seats, long before, int limit) {
    return buffer.hasNext() ? buffer.deliver(seats, before, limit) : deliverGap(seats);
  }

  /**
   * Reads on if nothing is ready, and returns whether the files had what the writer had counted.
   *
   * @param holdNanos how long the newest record may wait for the one that explains it
   */
  boolean fill(boolean writerAlive, long holdNanos) throws QueueException {
    if (hasNext() || drained()) {
      return true;
    }
    // In this order: drops counted before the last record that is read came before it, too.
    Tally dropped = control.dropped(index);
    Tally written = control.written(index);
    long before = buffered;
    buffer.compact();
    boolean readable = buffered >= written.total() || readOrRecover(written.total());
    if (buffered != before) {
      heldSince = System.nanoTime();
    }
    boolean moreMayCome =
        writerAlive && !buffer.isEmpty() && System.nanoTime() - heldSince < holdNanos;
    if (gap == null && (buffer.isFull() || moreMayCome)) {
      buffer.releaseSettled();
    } else {
      buffer.releaseAll();
    }
    boolean gone = !readable && !writerAlive;
    if (gap == null && buffer.isEmpty() && (gone || buffered >= written.total())) {
      // A gap stands at its end, after all that it could concern.
      long ticks = gone ? Long.MAX_VALUE : control.droppedAt(index);
      noteGap(gone ? written : Tally.NONE, dropped, control.aliveAt(), ticks);
    }
    return readable;
  }

  /** How many segments lie before the next record to deliver. */
  int releasable() {
    return Math.max(0, buffer.cycle() - control.oldest(index));
  }

  void release(LanePosition saved) throws IOException {
    int from = control.oldest(index);
    int to = Math.min(saved.cycle(), control.current(index));
    if (from < to) {
      files.delete(Math.max(from, to - ringSegments()), to);
      control.release(index, to);
    }
  }

  void close() {
    files.close();
  }

  private int ringSegments() {
    return (int) Math.min(control.ringSegments(), 1 << 20);
  }

  private int deliverGap(ProcessRanks seats) {
    gap.deliver(seats);
    buffer.passOver(gap.vanished());
    reported = reported.plus(gap.dropped());
    gap = null;
    return 1;
  }

  /** Counts what should have come before this point and did not. */
  private void noteGap(Tally written, Tally dropped, long time, long ticks) throws QueueException {
    boolean vanishes = written.total() > buffered;
    if (!vanishes && dropped.beyond(reported).total() == 0) {
      return;
    }
    Tally vanished =
        vanishes ? written.beyond(buffer.delivered().plus(buffer.waiting())) : Tally.NONE;
    try {
      gap = Gap.of(control, index, vanished, reported, dropped, time);
    } catch (MalformedRecordException e) {
      throw corrupt(e);
    }
    gapTicks = ticks;
    buffered = Math.max(buffered, written.total());
  }

  /**
   * A tailer can miss a new segment, or trip over a deletion or a lack of descriptors, so a failure
   * gets a second try from the files. Only one that persists with the files there is corruption.
   */
  private boolean readOrRecover(long target) throws QueueException {
    Throwable failure = null;
    for (int attempt = 0; attempt < 2; attempt++) {
      try {
        if (!(files.isOpen() && filesFirst == control.first(index)) && !open()) {
          return false;
        }
        read(target);
        return true;
      } catch (QueueException e) {
        throw e;
      } catch (IOException | RuntimeException | AssertionError | InternalError e) {
        failure = e;
        files.close();
      }
    }
    if (!buffer.isEmpty()) {
      buffer.releaseAll(); // what came before the damage goes out first
      return true;
    }
    if (isShortage(failure)) {
      return true;
    }
    if (files.exists()) {
      throw corrupt(failure);
    }
    return false;
  }

  private boolean open() throws IOException {
    files.close();
    filesFirst = control.first(index);
    int newest = control.current(index);
    int start =
        Math.max(
            Math.max(buffer.cycle(), newest - ringSegments()),
            Math.max(filesFirst, control.released(index)));
    if (start > newest || !files.exists()) {
      return false;
    }
    while (start < newest && !files.hasSegment(start)) {
      start++;
    }
    context = null;
    raw.clear();
    files.open(start);
    return true;
  }

  private void read(long target) throws IOException {
    while (buffered < target && gap == null && !buffer.isFull()) {
      if (buffered >= refreshedFor) {
        files.refresh();
        refreshedFor = target;
      }
      if (!files.read(raw)) {
        throw new MalformedRecordException(
            "it ends after " + buffered + " of " + target + " records");
      }
      if (raw.letter() == LaneContext.LETTER) {
        context = LaneContext.of(raw);
        scanned = context.written().total();
        noteGap(context.written(), context.dropped(), context.unixNanos(), context.ticks());
      } else if (context == null) {
        throw new MalformedRecordException("a segment does not open with its context");
      } else {
        take();
      }
    }
  }

  /** A record that was read before is decoded again, since the next ones may lean on it. */
  private void take() throws MalformedRecordException {
    decoder.decode(raw, context, buffer.rows());
    if (scanned++ < buffered) {
      buffer.discard();
    } else {
      buffer.keep(raw, files.cycle());
      buffered++;
    }
  }

  /**
   * Whether the daemon lacked descriptors or memory. Java tells only in the message.
   *
   * @throws LinkageError if that is behind it, which neither passes nor is the queue's fault
   */
  private static boolean isShortage(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof LinkageError lasting) {
        throw lasting;
      }
      if (SHORTAGE.matcher(String.valueOf(cause.getMessage())).find()) {
        return true;
      }
    }
    return false;
  }

  private QueueException corrupt(Throwable cause) {
    String reason = cause instanceof IOException ? cause.getMessage() : cause.toString();
    return new QueueException(files.directory().getFileName() + " is corrupt: " + reason, cause);
  }
}

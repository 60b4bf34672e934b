package io.megatrace.store.history;

import io.megatrace.codec.ByteSink;
import io.megatrace.event.Event;
import io.megatrace.record.EventBatch;
import io.megatrace.store.file.AppendFile;
import io.megatrace.store.file.AtomicFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Writes every event of one rank into a folder of segments. Only the times of returns, spans and
 * marks lose anything: they keep their microsecond.
 */
public final class HistoryWriter implements Closeable {
  /**
   * A place between two flushes, from which a new writer can go on.
   *
   * @param length the bytes of {@code segment} that count
   * @param context the events that the next segment would open with
   */
  public record Position(
      int segment, long length, long events, long operations, List<Event> context) {
    /** Before the first event. */
    public static final Position START = new Position(Segments.FIRST, 0, 0, 0, List.of());
  }

  private final Path folder;
  private final long segmentBytes;
  private final Context context = new Context();
  private final NavigableMap<Integer, Long> closedSegments = new TreeMap<>();
  private final ByteSink pending = new ByteSink();
  private EventEncoder encoder = new EventEncoder();
  private Block.Kind nextKind = Block.Kind.FRESH_EVENTS;
  private AppendFile file;
  private int segment;
  private long closedBytes;
  private long openingBytes;
  private long events;
  private long operations;
  private boolean needsSegment;

  /** What the segment's length was before someone cut it, so that the next writer leaves it too. */
  private long uncutLength;

  /** Goes on from a position, and deletes whatever was written after it. */
  public HistoryWriter(Path folder, long segmentBytes, Position from) throws IOException {
    this.folder = folder;
    this.segmentBytes = segmentBytes;
    segment = from.segment();
    events = from.events();
    operations = from.operations();
    from.context().forEach(context::accept);
    for (int number : Segments.list(folder).descendingSet()) {
      if (number > segment) {
        Files.delete(Segments.path(folder, number));
      } else if (number < segment) {
        closed(number, Files.size(Segments.path(folder, number)));
      }
    }
    file = new AppendFile(Segments.path(folder, segment), from.length());
    try (AppendFile current = file) {
      current.cut();
    }
    uncutLength = from.length();
    needsSegment =
        file.length() == 0
            || file.length() < from.length()
            || isFull()
            || versionOnDisk() != Block.VERSION;
  }

  /** Takes the rank's next events. */
  public void append(EventBatch batch) throws IOException {
    for (int row = 0; row < batch.size(); row++) {
      if (needsSegment) {
        beginSegment();
      }
      encoder.encode(batch, row);
      events++;
      if (batch.isLine(row)) {
        operations++;
      } else if (batch.type(row) == EventBatch.WHOLE) {
        context.accept(batch.whole(row));
      }
      if (encoder.output().size() >= Block.TARGET_BYTES) {
        writeBlock();
      }
    }
  }

  /** Writes all that it has taken, and returns the place reached. */
  public Position flush() throws IOException {
    if (encoder.output().size() > 0) {
      writeBlock();
    }
    file.publish();
    long length = Math.max(file.length(), uncutLength);
    return new Position(segment, length, events, operations, context.events());
  }

  /** See {@link AppendFile#intact}. */
  public boolean intact() throws IOException {
    return file.intact();
  }

  /** The bytes on disk, and at most those still to be written. */
  public long bytes() {
    return closedBytes + file.length() + pending.size() + encoder.output().size();
  }

  /** The number of the segment being written. */
  public int segment() {
    return segment;
  }

  /** The number of the oldest segment that is kept. */
  public int oldestSegment() {
    return closedSegments.isEmpty() ? segment : closedSegments.firstKey();
  }

  /** Deletes the oldest segment, unless it is the one being written, and tells whether it did. */
  public boolean trim() throws IOException {
    if (closedSegments.isEmpty()) {
      return false;
    }
    Files.deleteIfExists(Segments.path(folder, closedSegments.firstKey()));
    closedBytes -= closedSegments.pollFirstEntry().getValue();
    return true;
  }

  /** Gives back the descriptor. What was not flushed is dropped. */
  @Override
  public void close() throws IOException {
    file.close();
  }

  private void beginSegment() throws IOException {
    file.close();
    if (file.length() > 0) {
      closed(segment, file.length());
    }
    if (events > 0) {
      file = new AppendFile(Segments.path(folder, ++segment), 0);
      file.cut();
    }
    encoder = new EventEncoder();
    Block.writeFileHeader(pending);
    if (events > 0) {
      ByteSink origin = new ByteSink();
      origin.numbers(events, operations);
      Block.write(Block.Kind.ORIGIN, origin.bytes(), origin.size(), pending);
      EventList.write(context.events(), encoder, pending);
    }
    openingBytes = pending.size();
    uncutLength = 0;
    nextKind = Block.Kind.EVENTS;
    needsSegment = false;
  }

  private void writeBlock() throws IOException {
    // A block depends on those before it, so it must not start a file that was deleted meanwhile.
    if (!file.isOpen() && AtomicFiles.sizeOrZero(file.path()) < file.length()) {
      throw new NoSuchFileException(file.path().toString());
    }
    ByteSink fields = encoder.output();
    Block.write(nextKind, fields.bytes(), fields.size(), pending);
    file.write(pending.bytes(), 0, pending.size());
    fields.clear();
    pending.clear();
    nextKind = Block.Kind.EVENTS;
    needsSegment = isFull();
  }

  /** The segment's version, or 0 if it cannot be read. */
  private int versionOnDisk() {
    try (InputStream in = Files.newInputStream(file.path())) {
      return Block.readFileHeader(in);
    } catch (IOException unreadable) {
      return 0;
    }
  }

  private boolean isFull() {
    return file.length() - openingBytes >= segmentBytes;
  }

  private void closed(int number, long length) {
    closedSegments.put(number, length);
    closedBytes += length;
  }
}

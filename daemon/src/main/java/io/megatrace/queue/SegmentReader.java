package io.megatrace.queue;

import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.RawRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.queue.ExcerptTailer;
import net.openhft.chronicle.queue.RollCycles;
import net.openhft.chronicle.queue.impl.single.SingleChronicleQueue;
import net.openhft.chronicle.queue.impl.single.SingleChronicleQueueBuilder;
import net.openhft.chronicle.wire.DocumentContext;

/**
 * One lane's Chronicle queue. Chronicle's tailer finds, maps and rolls the segments. Within one,
 * plain documents are copied from its bytes in bulk, since opening each costs more than decoding
 * it.
 */
final class SegmentReader {
  private static final DateTimeFormatter SEGMENT_NAME =
      DateTimeFormatter.ofPattern("yyyyMMdd-HHmm'V.cq4'").withZone(ZoneOffset.UTC);
  private static final long CYCLE_SECONDS = 300;
  private static final int LARGEST_PAYLOAD = RawRecord.LARGEST - RawRecord.PAYLOAD;
  private static final int ALIGNMENT = 4;

  private final Path directory;
  private final int segmentSize;
  private SingleChronicleQueue queue;
  private ExcerptTailer tailer;
  private int cycle;

  /** The tailer's view of its segment, or null until it has read a document there. */
  private Bytes<?> view;

  // Places in that segment: of the next document, and of what the record's array holds.
  private int next;
  private int windowStart;
  private int windowEnd;

  SegmentReader(Path directory, int segmentSize) {
    this.directory = directory;
    this.segmentSize = segmentSize;
  }

  Path directory() {
    return directory;
  }

  boolean isOpen() {
    return tailer != null;
  }

  /** Whether the lane is on disk. Chronicle would create what is missing, so ask first. */
  boolean exists() {
    return Files.exists(directory.resolve("metadata.cq4t"));
  }

  boolean hasSegment(int cycle) {
    return Files.exists(segment(cycle));
  }

  /** Goes to the start of a segment. */
  void open(int cycle) throws IOException {
    close();
    Ownership.checkTree(directory, 1);
    queue =
        SingleChronicleQueueBuilder.binary(directory)
            .rollCycle(RollCycles.FIVE_MINUTELY)
            .blockSize(segmentSize)
            .timeoutMS(1000)
            .build();
    queue.refreshDirectoryListing();
    tailer = queue.createTailer();
    tailer.singleThreadedCheckDisabled(true);
    if (!tailer.moveToCycle(cycle)) {
      throw new MalformedRecordException(
          "segment " + segment(cycle).getFileName() + " cannot be read");
    }
  }

  /** Call it before reading records that the writer has counted since the last call. */
  void refresh() {
    windowEnd = next;
  }

  /**
   * Loads the next record, which the writer must have counted, and returns whether there was one.
   */
  boolean read(RawRecord into) throws MalformedRecordException {
    if (into.loadSecond()) {
      return true;
    }
    if (view != null) {
      if (readFromWindow(into) || (slideWindow(into) && readFromWindow(into))) {
        return true;
      }
      view.readLimitToCapacity().readPosition(next);
      view = null;
    }
    return readWithTailer(into);
  }

  private boolean readFromWindow(RawRecord into) throws MalformedRecordException {
    int left = windowEnd - next - RawRecord.PAYLOAD;
    // Metadata, an unfinished document and the end of a segment all have high bits set.
    int length = left > 0 ? into.headerAt(next - windowStart) : 0;
    if (length <= 0 || length > Math.min(left, LARGEST_PAYLOAD) || length % ALIGNMENT != 0) {
      return false;
    }
    into.loaded(next - windowStart, length + RawRecord.PAYLOAD);
    next += length + RawRecord.PAYLOAD;
    return true;
  }

  /** The copy may hold half of a record that is being written, but that one is not yet counted. */
  private boolean slideWindow(RawRecord into) {
    int length = Math.min(RawRecord.WINDOW, segmentSize - next);
    if (length <= 0) {
      return false;
    }
    view.bytesStore().read(next, into.bytes(), 0, length);
    windowStart = next;
    windowEnd = next + length;
    return true;
  }

  private boolean readWithTailer(RawRecord into) throws MalformedRecordException {
    try (DocumentContext document = tailer.readingDocument()) {
      if (!document.isPresent()) {
        return false;
      }
      cycle = tailer.cycle();
      Bytes<?> bytes = document.wire().bytes();
      long length = bytes.readRemaining();
      if (length > LARGEST_PAYLOAD) {
        throw new MalformedRecordException("a record claims " + length + " bytes");
      }
      bytes.read(into.bytes(), RawRecord.PAYLOAD, (int) length);
      into.loaded((int) length + RawRecord.PAYLOAD);
      long end = bytes.readPosition();
      if (end < segmentSize && end % ALIGNMENT == 0 && bytes.bytesStore().start() == 0) {
        view = bytes;
        next = (int) end;
        refresh();
      }
      return true;
    }
  }

  /** The segment of the last record read. */
  int cycle() {
    return cycle;
  }

  /** Deletes the segments from one cycle up to another. */
  void delete(int from, int to) throws IOException {
    for (int cycle = from; cycle < to; cycle++) {
      Files.deleteIfExists(segment(cycle));
    }
    if (queue != null && from < to) {
      queue.refreshDirectoryListing();
    }
  }

  void close() {
    SingleChronicleQueue closing = queue;
    queue = null;
    tailer = null;
    view = null;
    if (closing != null) {
      closing.close();
    }
  }

  private Path segment(int cycle) {
    return directory.resolve(SEGMENT_NAME.format(Instant.ofEpochSecond(cycle * CYCLE_SECONDS)));
  }
}

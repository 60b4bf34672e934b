package io.megatrace.tail;

import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.RawRecord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.queue.ExcerptTailer;
import net.openhft.chronicle.queue.RollCycles;
import net.openhft.chronicle.queue.impl.single.SingleChronicleQueue;
import net.openhft.chronicle.queue.impl.single.SingleChronicleQueueBuilder;
import net.openhft.chronicle.wire.DocumentContext;

/** One lane's Chronicle queue, read with Chronicle's tailer. */
final class LaneFiles {
  private static final DateTimeFormatter SEGMENT_NAME =
      DateTimeFormatter.ofPattern("yyyyMMdd-HHmm'V.cq4'").withZone(ZoneOffset.UTC);
  private static final long CYCLE_SECONDS = 300;

  static {
    // No usage reports, no banner, and no thread that watches the disk.
    for (String feature : List.of("analytics", "announcer", "disk.monitor")) {
      System.setProperty("chronicle." + feature + ".disable", "true");
    }
  }

  private final Path directory;
  private final int segmentSize;
  private SingleChronicleQueue queue;
  private ExcerptTailer tailer;

  LaneFiles(Path directory, int segmentSize) {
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

  /** Copies the next record, and returns whether there was one. */
  boolean read(RawRecord into) throws MalformedRecordException {
    try (DocumentContext document = tailer.readingDocument()) {
      if (!document.isPresent()) {
        return false;
      }
      Bytes<?> bytes = document.wire().bytes();
      long length = bytes.readRemaining();
      if (length > RawRecord.LARGEST - RawRecord.PAYLOAD) {
        throw new MalformedRecordException("a record claims " + length + " bytes");
      }
      bytes.read(into.bytes(), RawRecord.PAYLOAD, (int) length);
      into.loaded((int) length + RawRecord.PAYLOAD);
      return true;
    }
  }

  /** The segment being read. */
  int cycle() {
    return tailer.cycle();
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
    if (closing != null) {
      closing.close();
    }
  }

  private Path segment(int cycle) {
    return directory.resolve(SEGMENT_NAME.format(Instant.ofEpochSecond(cycle * CYCLE_SECONDS)));
  }
}

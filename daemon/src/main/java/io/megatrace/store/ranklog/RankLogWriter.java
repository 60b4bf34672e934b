package io.megatrace.store.ranklog;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.store.file.AppendFile;
import io.megatrace.store.file.AtomicFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes {@code rank_<r>.log}, one line an operation, and rotates it to {@code .1}. */
public final class RankLogWriter implements Closeable {
  private static final int SPILL_BYTES = 128 << 10;

  /**
   * A place between two flushes, from which a new writer can go on.
   *
   * @param saveCount the number that the next line carries
   * @param full whether the next line starts a new file. The older file is deleted first, so if one
   *     is found later, the rotation has happened.
   */
  public record Position(long length, long saveCount, boolean full) {
    /** Before the first line. */
    public static final Position START = new Position(0, 1, false);
  }

  private final JobSettings settings;
  private final boolean wanted;
  private final long rotateAt;
  private final LineBuffer buffer = new LineBuffer();
  private RankInfo rank;
  private LineFormatter formatter;
  private AppendFile file;
  private long olderBytes;
  private long saveCount;
  private boolean full;
  private boolean wroteLines;

  /** Goes on from a position. Lines that were written after it are kept if they come again. */
  public RankLogWriter(Path path, JobSettings settings, RankInfo rank, long rotateAt, Position from)
      throws IOException {
    this.settings = settings;
    wanted = settings.textLog();
    this.rotateAt = rotateAt;
    this.rank = rank;
    formatter = new LineFormatter(settings, rank);
    olderBytes = AtomicFiles.sizeOrZero(older(path));
    boolean rotated = from.full() && (olderBytes > 0 || begunSince(from, path));
    file = new AppendFile(path, rotated ? 0 : from.length());
    full = from.full() && !rotated;
    saveCount = from.saveCount();
  }

  /** Where a log's older lines are. */
  public static Path older(Path log) {
    return log.resolveSibling(log.getFileName() + ".1");
  }

  /** Tells a rotation whose older file someone has deleted, by the first line's number. */
  private static boolean begunSince(Position from, Path log) throws IOException {
    long size = AtomicFiles.sizeOrZero(log);
    if (size == 0 || size == from.length()) {
      return size == 0;
    }
    try (InputStream in = Files.newInputStream(log)) {
      String start = new String(in.readNBytes(LineFormatter.MAX_LINE), StandardCharsets.UTF_8);
      return start
          .lines()
          .limit(1)
          .anyMatch(line -> line.contains(LineFormatter.saveField(from.saveCount())));
    }
  }

  /**
   * Takes the rank's next events: a line for each operation that ran, as the latest RankInfo has
   * it.
   */
  public void append(EventBatch batch) throws IOException {
    for (int row = 0; row < batch.size(); row++) {
      if (wanted && batch.isLine(row)) {
        formatter.format(batch, row, saveCount, buffer);
        if (buffer.size() >= SPILL_BYTES) {
          spill();
        }
      } else if (batch.whole(row) instanceof RankInfo latest) {
        rank = latest;
        formatter = new LineFormatter(settings, rank);
      }
    }
  }

  /** The latest description of the rank. */
  public RankInfo rank() {
    return rank;
  }

  /** Writes all that it has taken, and returns the place reached. */
  public Position flush() throws IOException {
    if (buffer.size() > 0 || (wanted && file.length() == 0 && !file.isOpen())) {
      spill();
    }
    file.publish();
    // Lines that a killed writer left must be repeated byte for byte, so their number stays.
    if (!file.hasSurplus()) {
      saveCount += wroteLines ? 1 : 0;
      wroteLines = false;
      if (!full && file.length() >= rotateAt) {
        dropOlder();
        full = true;
      }
    }
    return new Position(file.length(), saveCount, full);
  }

  /** See {@link AppendFile#intact}. */
  public boolean intact() throws IOException {
    return !wanted || file.intact();
  }

  /** Drops the lines of a killed writer that have not come again. */
  public void cut() throws IOException {
    file.cut();
  }

  /** The bytes of both files, with those still to be written. */
  public long bytes() {
    return olderBytes + file.length() + buffer.size();
  }

  /** Whether there is a file of older lines. */
  public boolean hasOlder() {
    return olderBytes > 0;
  }

  /** Deletes the file of older lines. Only after the position of a flush has been saved. */
  public void dropOlder() throws IOException {
    Files.deleteIfExists(older(file.path()));
    olderBytes = 0;
  }

  /** Gives back the descriptor. What was not flushed is dropped. */
  @Override
  public void close() throws IOException {
    file.close();
  }

  private void spill() throws IOException {
    if (full) {
      file.close();
      olderBytes = AtomicFiles.sizeOrZero(file.path());
      AtomicFiles.renameIfExists(file.path(), older(file.path()));
      file = new AppendFile(file.path(), 0);
      full = false;
    }
    file.write(buffer.bytes(), 0, buffer.size());
    wroteLines |= buffer.size() > 0;
    buffer.clear();
  }
}

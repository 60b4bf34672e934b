package io.megatrace.store.ranklog;

import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/**
 * Reads one rank's whole lines, the rotated file first, while a daemon writes and rotates them. It
 * holds no descriptor between calls, so there may be one for each of thousands of ranks.
 */
public final class LogCursor implements LineSource {
  private static final int FINGERPRINT_BYTES = 512;

  private final Path log;
  private final int chunkBytes;
  private String chunk = "";
  private int at;
  private long offset;
  private boolean skipping;
  private long skipped;

  /** How the file being read begins. Unlike its inode, no later file shares that. */
  private byte[] fingerprint = new byte[0];

  /** Starts at the oldest line, and reads about {@code chunkBytes} at a time. */
  public LogCursor(Path log, int chunkBytes) {
    this.log = log;
    this.chunkBytes = Math.max(chunkBytes, LineFormatter.MAX_LINE);
  }

  /** Skips to the last {@code lines} lines, unless the newer file holds no more than that. */
  @Override
  public void skipToLast(long lines) throws IOException {
    try (FileChannel file = FileChannel.open(log)) {
      long start = startOfLast(file, lines);
      if (start > 0) {
        fingerprint = read(file, 0, FINGERPRINT_BYTES);
        offset = start;
      }
    } catch (NoSuchFileException notYet) {
      offset = 0;
    }
  }

  @Override
  public String next() throws IOException {
    while (at == chunk.length()) {
      if (!refill()) {
        return null;
      }
    }
    int end = chunk.indexOf('\n', at);
    String line = chunk.substring(at, end > at && chunk.charAt(end - 1) == '\r' ? end - 1 : end);
    at = end + 1;
    return line;
  }

  /** A whole log begins with the first flush. */
  @Override
  public boolean trimmed() throws IOException {
    String first = new LogCursor(log, 0).next();
    return first != null && !first.contains(LineFormatter.saveField(1));
  }

  /** Lines are passed over if they are too long to be a rank log's. */
  @Override
  public Optional<String> leftOut() {
    return skipped == 0
        ? Optional.empty()
        : Optional.of("left out " + Text.count(skipped, "overlong line"));
  }

  private long startOfLast(FileChannel file, long lines) throws IOException {
    long ends = 0;
    for (long end = file.size(); end > 0; end -= chunkBytes) {
      long start = Math.max(0, end - chunkBytes);
      byte[] bytes = read(file, start, (int) (end - start));
      for (int i = bytes.length - 1; i >= 0; i--) {
        if (bytes[i] == '\n' && ends++ == lines) {
          return start + i + 1;
        }
      }
    }
    return 0;
  }

  private boolean refill() throws IOException {
    // The log is opened first: if it is rotated in between, both are the same file.
    try (FileChannel current = open(log)) {
      if (offset > 0 && isSameFile(current)) {
        return take(current);
      }
      try (FileChannel older = open(RankLogWriter.older(log))) {
        if (older != null && !isSameFile(older)) {
          restart();
        }
        if (older != null && take(older)) {
          return true;
        }
      }
      if (current == null || current.size() == 0 || (offset > 0 && isSameFile(current))) {
        return false;
      }
      restart();
      return take(current);
    }
  }

  private void restart() {
    offset = 0;
    skipping = false;
    fingerprint = new byte[0];
  }

  private boolean isSameFile(FileChannel file) throws IOException {
    return file != null && Arrays.equals(fingerprint, read(file, 0, fingerprint.length));
  }

  private boolean take(FileChannel file) throws IOException {
    byte[] bytes =
        read(file, offset, (int) Math.max(0, Math.min(chunkBytes, file.size() - offset)));
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    int whole = text.lastIndexOf('\n') + 1;
    int consumed = whole == 0 && bytes.length == chunkBytes ? chunkBytes : whole;
    if (offset == 0) {
      fingerprint = Arrays.copyOf(bytes, Math.min(consumed, FINGERPRINT_BYTES));
    }
    offset += consumed;
    chunk = text.substring(0, whole);
    at = skipping ? chunk.indexOf('\n') + 1 : 0;
    if (consumed > 0) {
      skipped += whole == 0 && !skipping ? 1 : 0;
      skipping = whole == 0;
    }
    return consumed > 0;
  }

  private static FileChannel open(Path file) throws IOException {
    try {
      return Files.isRegularFile(file) ? FileChannel.open(file) : null;
    } catch (NoSuchFileException rotatedMeanwhile) {
      return null;
    }
  }

  private static byte[] read(FileChannel file, long from, int count) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(count);
    int read = 0;
    while (buffer.hasRemaining() && read >= 0) {
      read = file.read(buffer, from + buffer.position());
    }
    return buffer.hasRemaining()
        ? Arrays.copyOf(buffer.array(), buffer.position())
        : buffer.array();
  }
}

package io.megatrace.textlog;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.Closeable;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PushbackInputStream;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.LongConsumer;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ReaderInputStream;

/** A file's lines as bytes, whatever its compression, encoding and line ends. */
final class TextFile implements Closeable {
  /** The longest line, in bytes. */
  static final int MAX_LINE = 1 << 20;

  private static final int BLOCK = 1 << 16;
  private static final int MAGIC = 4;
  private static final int TAR_MAGIC_END = 265;
  private static final char NO_BREAK_SPACE = 0xa0;
  private static final byte NO_BREAK_SPACE_LEAD = (byte) 0xc2;

  /** How a log in UTF-16 begins, as PowerShell's redirection writes it: a mark, or the bracket. */
  private static final ByteOrderMark[] UTF_16 = {
    ByteOrderMark.UTF_16LE,
    ByteOrderMark.UTF_16BE,
    new ByteOrderMark("UTF-16LE", '[', 0),
    new ByteOrderMark("UTF-16BE", 0, '[')
  };

  /** A line is longer than {@link #MAX_LINE}. */
  static final class LineTooLong extends IOException {
    private static final long serialVersionUID = 1;

    LineTooLong(long line) {
      super("line " + line + " is longer than the limit of 1 MiB");
    }
  }

  /** The file is compressed in a way that is known, but cannot be read. */
  static final class Packed extends IOException {
    private static final long serialVersionUID = 1;

    Packed(String program) {
      super("it is packed with " + program + ", so unpack it first");
    }
  }

  /** Holds the current line, from {@link #from} to {@link #to}. */
  byte[] bytes = new byte[BLOCK];

  int from;
  int to;

  /** Whether the current line has its line end. */
  boolean terminated;

  private final InputStream in;
  private int next;
  private int filled;
  private long lineEnds;
  private boolean afterReturn;

  private TextFile(InputStream in) {
    this.in = in;
  }

  /** Opens the file; {@code onRead} is told of each run of bytes taken from the disk. */
  static TextFile open(Path file, LongConsumer onRead) throws IOException {
    InputStream raw = Files.newInputStream(file);
    try {
      return new TextFile(decoded(unlessTar(unpacked(counted(raw, onRead)))));
    } catch (IOException e) {
      raw.close();
      throw e;
    }
  }

  /** Moves to the next line, which may be empty. */
  boolean next() throws IOException {
    from = next;
    int at = from;
    while (true) {
      at = lineEnd(at);
      if (at - from > MAX_LINE) {
        throw new LineTooLong(lineEnds + 1);
      }
      if (at < filled) {
        lineEnds += afterReturn && at == from && bytes[at] == '\n' ? 0 : 1;
        afterReturn = bytes[at] == '\r';
        to = at;
        next = at + 1;
        terminated = true;
        return true;
      }
      at -= from;
      if (!fill()) {
        to = filled;
        next = filled;
        terminated = false;
        return to > from;
      }
    }
  }

  /** The current line's number, from 1. */
  long line() {
    return terminated ? lineEnds : lineEnds + 1;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  /** Finds it, and on the way makes spaces of the no-break ones that pasting from a page leaves. */
  private int lineEnd(int start) {
    int at = Bytes.lineEndOr(NO_BREAK_SPACE, bytes, start, filled);
    while (at < filled && bytes[at] == (byte) NO_BREAK_SPACE) {
      if (at > from && bytes[at - 1] == NO_BREAK_SPACE_LEAD) {
        Arrays.fill(bytes, at - 1, at + 1, (byte) ' ');
      }
      at = Bytes.lineEndOr(NO_BREAK_SPACE, bytes, at + 1, filled);
    }
    return at;
  }

  private boolean fill() throws IOException {
    System.arraycopy(bytes, from, bytes, 0, filled - from);
    filled -= from;
    from = 0;
    if (filled == bytes.length - Bytes.SLACK) {
      bytes = Arrays.copyOf(bytes, bytes.length * 2);
    }
    int read = in.read(bytes, filled, bytes.length - Bytes.SLACK - filled);
    filled += Math.max(read, 0);
    return read >= 0;
  }

  private static InputStream counted(InputStream in, LongConsumer onRead) {
    return new FilterInputStream(in) {
      @Override
      public int read(byte[] buffer, int offset, int length) throws IOException {
        int read = super.read(buffer, offset, length);
        onRead.accept(Math.max(read, 0));
        return read;
      }
    };
  }

  private static InputStream unpacked(InputStream raw) throws IOException {
    PushbackInputStream in = new PushbackInputStream(raw, MAGIC);
    byte[] magic = peek(in);
    if (startsWith(magic, 0x1f, 0x8b)) {
      return new GZIPInputStream(in, BLOCK);
    }
    if (startsWith(magic, 'B', 'Z', 'h')) {
      throw new Packed("bzip2");
    }
    return switch (HexFormat.of().formatHex(magic)) {
      // The second is a frame to be skipped, with which pzstd begins.
      case "28b52ffd", "502a4d18" -> new ZstdInputStreamNoFinalizer(in);
      case "fd377a58" -> throw new Packed("xz");
      case "504b0304" -> throw new Packed("zip");
      case "04224d18" -> throw new Packed("lz4");
      default -> in;
    };
  }

  /** Read as text, a tar file would mix the logs in it with their binary neighbours. */
  private static InputStream unlessTar(InputStream raw) throws IOException {
    PushbackInputStream in = new PushbackInputStream(raw, TAR_MAGIC_END);
    byte[] head = in.readNBytes(TAR_MAGIC_END);
    in.unread(head);
    if (TarArchiveInputStream.matches(head, head.length)) {
      throw new Packed("tar");
    }
    return in;
  }

  /** The text in UTF-8, without a byte-order mark. */
  private static InputStream decoded(InputStream raw) throws IOException {
    BOMInputStream in =
        BOMInputStream.builder()
            .setInputStream(raw)
            .setByteOrderMarks(UTF_16)
            .setInclude(true)
            .get();
    InputStream utf8 = in;
    if (in.hasBOM()) {
      Reader text = new InputStreamReader(in, in.getBOMCharsetName());
      utf8 = ReaderInputStream.builder().setReader(text).setCharset(StandardCharsets.UTF_8).get();
    }
    return BOMInputStream.builder().setInputStream(utf8).get();
  }

  private static byte[] peek(PushbackInputStream in) throws IOException {
    byte[] magic = in.readNBytes(MAGIC);
    in.unread(magic);
    return magic;
  }

  private static boolean startsWith(byte[] bytes, int... expected) {
    for (int i = 0; i < expected.length; i++) {
      if (i >= bytes.length || bytes[i] != (byte) expected[i]) {
        return false;
      }
    }
    return true;
  }
}

package io.megatrace.textlog;

import io.megatrace.event.OpKind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/** Consecutive lines of one rank from one file, packed into about a tenth of their text's size. */
final class Part {
  private static final int CHUNK = 1 << 14;
  private static final int LONGEST_LINE = 64;
  private static final OpKind[] KINDS = OpKind.values();

  final LogLine first = new LogLine();
  final LogLine last = new LogLine();
  final LineOrigin origin;
  long lines;

  /** Whether half a line followed the last whole one. */
  boolean torn;

  private final Spool spool;
  private final List<Spool.Chunk> chunks = new ArrayList<>();

  /** The line before each chunk, and before the pending bytes. */
  private final List<LogLine> befores = new ArrayList<>(List.of(new LogLine()));

  private byte[] pending = new byte[4 * LONGEST_LINE];
  private int used;

  Part(Spool spool, LineOrigin origin) {
    this.spool = spool;
    this.origin = origin;
  }

  void add(LogLine line) throws IOException {
    if (lines++ == 0) {
      first.copy(line);
    }
    put(line.time - last.time);
    put(line.flush - last.flush);
    put(line.opCount - last.opCount);
    put((long) line.lane * KINDS.length + line.kind.ordinal());
    put(line.count - last.count);
    put(line.peer);
    last.copy(line);
    torn = false;
    if (used + LONGEST_LINE > CHUNK) {
      store();
    } else if (used + LONGEST_LINE > pending.length) {
      pending = Arrays.copyOf(pending, pending.length * 2);
    }
  }

  /** Whether an unsealed part has this call where its time puts it. */
  boolean contains(LogLine line) throws IOException {
    int chunk = chunks.size();
    while (chunk > 0 && befores.get(chunk).time >= line.time) {
      chunk--;
    }
    byte[] bytes = chunk == chunks.size() ? Arrays.copyOf(pending, used) : chunks.get(chunk).read();
    Cursor cursor = new Cursor(List.of(() -> bytes));
    cursor.copy(befores.get(chunk));
    while (cursor.next()) {
      if (cursor.sameCall(line)) {
        return true;
      }
    }
    return false;
  }

  /** Steps through a sealed part. */
  Cursor cursor() {
    return new Cursor(chunks);
  }

  /** No more lines follow. */
  void seal() throws IOException {
    if (used > 0) {
      store();
    }
    pending = null;
    befores.clear();
  }

  private void store() throws IOException {
    chunks.add(spool.store(pending, used));
    used = 0;
    LogLine before = new LogLine();
    before.copy(last);
    befores.add(before);
  }

  private void put(long value) {
    long rest = value << 1 ^ value >> 63;
    while (rest >>> 7 != 0) {
      pending[used++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    pending[used++] = (byte) rest;
  }

  /** Its fields are those of the current line. */
  static final class Cursor extends LogLine {
    private final Iterator<Spool.Chunk> unread;
    private byte[] bytes = {};
    private int at;

    private Cursor(List<Spool.Chunk> chunks) {
      unread = chunks.iterator();
    }

    boolean next() throws IOException {
      while (at == bytes.length) {
        if (!unread.hasNext()) {
          return false;
        }
        bytes = unread.next().read();
        at = 0;
      }
      time += take();
      flush += take();
      opCount += take();
      int laneAndKind = (int) take();
      lane = laneAndKind / KINDS.length;
      kind = KINDS[laneAndKind % KINDS.length];
      count += take();
      peer = (int) take();
      return true;
    }

    private long take() {
      long value = 0;
      for (int shift = 0; ; shift += 7) {
        byte piece = bytes[at++];
        value |= (piece & 0x7fL) << shift;
        if (piece >= 0) {
          return value >>> 1 ^ -(value & 1);
        }
      }
    }
  }
}

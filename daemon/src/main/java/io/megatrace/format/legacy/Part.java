package io.megatrace.format.legacy;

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

  final Line first = new Line();
  final Line last = new Line();
  final Origin origin;
  long lines;

  /** Whether half a line followed the last whole one. */
  boolean torn;

  private final Spool spool;
  private final List<Spool.Chunk> chunks = new ArrayList<>();
  private byte[] pending = new byte[4 * LONGEST_LINE];
  private int used;

  Part(Spool spool, Origin origin) {
    this.spool = spool;
    this.origin = origin;
  }

  void add(Line line) throws IOException {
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

  /** No more lines follow. */
  void seal() throws IOException {
    if (used > 0) {
      store();
    }
    pending = null;
  }

  private void store() throws IOException {
    chunks.add(spool.store(pending, used));
    used = 0;
  }

  private void put(long value) {
    long rest = value << 1 ^ value >> 63;
    while (rest >>> 7 != 0) {
      pending[used++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    pending[used++] = (byte) rest;
  }

  /** Steps through a sealed part; its fields are those of the current line. */
  final class Cursor extends Line {
    private final Iterator<Spool.Chunk> unread = chunks.iterator();
    private byte[] bytes = {};
    private int at;

    boolean next() throws IOException {
      if (at == bytes.length) {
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

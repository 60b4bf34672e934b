package io.megatrace.textlog;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.OpKind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Consecutive lines of one rank from one file, packed into about a tenth of their text's size. */
final class LogPart {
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

  private ByteSink pending = new ByteSink();

  LogPart(Spool spool, LineOrigin origin) {
    this.spool = spool;
    this.origin = origin;
  }

  void add(LogLine line) throws IOException {
    if (lines++ == 0) {
      first.copy(line);
    }
    pending.number(line.time - last.time);
    pending.number(line.flush - last.flush);
    pending.number(line.opCount - last.opCount);
    pending.number((long) line.lane * KINDS.length + line.kind.ordinal());
    pending.number(line.count - last.count);
    pending.number(line.peer);
    last.copy(line);
    torn = false;
    if (pending.size() + LONGEST_LINE > CHUNK) {
      store();
    }
  }

  /** Whether an unsealed part has this call where its time puts it. */
  boolean contains(LogLine line) throws IOException {
    int chunk = chunks.size();
    while (chunk > 0 && befores.get(chunk).time >= line.time) {
      chunk--;
    }
    byte[] bytes = chunk == chunks.size() ? pending.toByteArray() : chunks.get(chunk).read();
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
    if (pending.size() > 0) {
      store();
    }
    pending = null;
    befores.clear();
  }

  private void store() throws IOException {
    chunks.add(spool.store(pending.bytes(), pending.size()));
    pending.clear();
    LogLine before = new LogLine();
    before.copy(last);
    befores.add(before);
  }

  /** Its fields are those of the current line. */
  static final class Cursor extends LogLine {
    private static final String NAME = "the temporary copy of a log";

    private final Iterator<Spool.Chunk> unread;
    private ByteSource in = new ByteSource(NAME, new byte[0]);

    private Cursor(List<Spool.Chunk> chunks) {
      unread = chunks.iterator();
    }

    boolean next() throws IOException {
      while (in.available() == 0) {
        if (!unread.hasNext()) {
          return false;
        }
        in = new ByteSource(NAME, unread.next().read());
      }
      time += in.number();
      flush += in.number();
      opCount += in.number();
      int laneAndKind = (int) in.number();
      lane = laneAndKind / KINDS.length;
      kind = KINDS[laneAndKind % KINDS.length];
      count += in.number();
      peer = (int) in.number();
      return true;
    }
  }
}

package io.megatrace.textlog;

import io.megatrace.textlog.LineParser.Field;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Stores the lines that one file has for one rank, and keeps torn ones and cut numbers out. */
final class PartWriter {
  static final int MAX_PARTS = 64;
  private static final int SEEN_SLOTS = 256;
  private static final int WHOLE_HASH_LENGTH = 20;

  private final RankLog log;
  private final Spool spool;
  private final String fileName;
  private final Map<Long, LogLine> newestByStream = new HashMap<>();

  /** Digests of values that whole lines ended with. */
  private final long[] seen = new long[SEEN_SLOTS];

  private LogPart part;
  private int parts;
  private int previousFields;
  private boolean hasPeers;
  private boolean disordered;

  /** The entries of {@link #newestByStream} by lane, which spares each line a look-up. */
  private LogLine[] newest = {};

  PartWriter(RankLog log, Spool spool, String fileName) {
    this.log = log;
    this.spool = spool;
    this.fileName = fileName;
  }

  /** Takes the parsed line, unless it was torn. */
  void add(LineParser line, boolean terminated) throws IOException {
    int fields = line.fields & ~Field.PEER.bit();
    boolean lacksFields = (previousFields & ~fields) != 0;
    boolean cut = line.atCutLength && (fields & Field.STREAM.bit()) != 0;
    if (!cut) {
      previousFields = fields;
    }
    if (part != null && !cut && (lacksFields || !terminated && !endsWhole(line))) {
      tear();
      return;
    }
    if (part == null || startsAgain(line)) {
      disordered |= parts == MAX_PARTS;
      if (!disordered) {
        startPart(line);
      }
    }
    line.lane = log.laneOf(line, cut && (line.open == Field.HASH || line.hashDigest == 0));
    if (cut && lostDigits(line) && line.opCount < lastOpCount(line.stream)) {
      line.opCount = lastOpCount(line.stream) + 1;
    }
    remember(line);
    hasPeers |= line.peer != LogLine.ABSENT;
    long ending = ending(line);
    seen[slot(ending)] = ending;
    part.add(line);
  }

  /** Half a line came. */
  void tear() {
    part.torn = true;
  }

  /** Whether lines had to be taken in the file's order, for want of parts. */
  boolean disordered() {
    return disordered;
  }

  void close() throws IOException {
    if (part != null && part.lines > 0) {
      part.seal();
      log.parts.add(part);
    }
  }

  private static boolean lostDigits(LineParser line) {
    return line.open == Field.OP_COUNT || line.opCount == LogLine.ABSENT;
  }

  /** A line without its line end counts only if its last value cannot have been longer. */
  private boolean endsWhole(LineParser line) {
    if (hasPeers && line.kind.pointToPoint() && line.peer == LogLine.ABSENT) {
      return false;
    }
    long ending = ending(line);
    return switch (line.open) {
      case OTHER -> true;
      case OP_COUNT -> line.opCount >= lastOpCount(line.stream);
      case HASH -> seen[slot(ending)] == ending || line.hash().length() == WHOLE_HASH_LENGTH;
      default -> seen[slot(ending)] == ending;
    };
  }

  private static long ending(LineParser line) {
    return switch (line.open) {
      case DATA -> line.shape();
      case STREAM -> Mixer.of(line.stream, 1);
      case HASH -> Mixer.of(line.hashDigest, 2);
      case PEER -> Mixer.of(line.peer, 3);
      default -> 0;
    };
  }

  private static int slot(long digest) {
    return (int) digest & SEEN_SLOTS - 1;
  }

  private long lastOpCount(long stream) {
    LogLine last = newestByStream.get(stream);
    return last == null ? LogLine.ABSENT : last.opCount;
  }

  private void remember(LineParser line) {
    if (line.lane >= newest.length) {
      newest = Arrays.copyOf(newest, 2 * line.lane + 1);
    }
    if (newest[line.lane] == null) {
      newest[line.lane] = newestByStream.computeIfAbsent(line.stream, stream -> new LogLine());
    }
    newest[line.lane].opCount = line.opCount;
  }

  /** Whether files were joined here: copies, rotated files newest first, or two runs. */
  private boolean startsAgain(LineParser line) throws IOException {
    boolean back = line.time < part.last.time && (line.time <= part.first.time || repeats(line));
    return back || line.flush == 1 && part.last.flush > 1;
  }

  /** Threads and clock steps also take time back, but not to a call that was there before. */
  private boolean repeats(LineParser line) throws IOException {
    return !disordered && line.opCount <= lastOpCount(line.stream) && part.contains(line);
  }

  private void startPart(LineParser line) throws IOException {
    close();
    parts++;
    part = new LogPart(spool, LineOrigin.of(line.prefixes(), line.pci(), fileName));
    newestByStream.clear();
    Arrays.fill(newest, null);
  }
}

package io.megatrace.textlog;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** All the lines of one rank, from however many files. */
final class RankLog {
  /** The most pairs of stream and groupHash on one rank. */
  static final int MAX_LANES = 1 << 16;

  private static final int RECENT = 32;

  /** Takes a rank's lines in order; {@code index} counts them from 0. */
  interface Visitor {
    void visit(long index, LogLine line);
  }

  /** A rank has more than {@link #MAX_LANES}. */
  static final class TooManyLanes extends IOException {
    private static final long serialVersionUID = 1;

    TooManyLanes(int rank) {
      super("rank " + rank + " passes the limit of " + MAX_LANES + " streams and communicators");
    }
  }

  private record LaneKey(long stream, long hashDigest, boolean cut) {}

  final int rank;
  final List<StreamAndHash> lanes = new ArrayList<>();
  final List<LogPart> parts = new ArrayList<>();

  private final Map<LaneKey, Integer> laneNumbers = new HashMap<>();
  private final LaneKey[] recentKeys = new LaneKey[RECENT];
  private final int[] recentLanes = new int[RECENT];

  RankLog(int rank) {
    this.rank = rank;
  }

  /** The number of the parsed line's lane, which is added if it is new. */
  int laneOf(LineParser line, boolean cut) throws TooManyLanes {
    int slot = (int) Mixer.of(line.stream, line.hashDigest) & RECENT - 1;
    LaneKey recentKey = recentKeys[slot];
    if (recentKey != null
        && recentKey.stream == line.stream
        && recentKey.hashDigest == line.hashDigest
        && recentKey.cut == cut) {
      return recentLanes[slot];
    }
    LaneKey key = new LaneKey(line.stream, line.hashDigest, cut);
    Integer known = laneNumbers.get(key);
    if (known == null) {
      if (lanes.size() == MAX_LANES) {
        throw new TooManyLanes(rank);
      }
      known = lanes.size();
      laneNumbers.put(key, known);
      lanes.add(new StreamAndHash(line.stream, line.hash(), cut));
    }
    recentKeys[slot] = key;
    recentLanes[slot] = known;
    return known;
  }

  /** Puts the parts in order of time; of two that start together, the longer comes first. */
  void sortParts() {
    parts.sort(
        Comparator.<LogPart>comparingLong(part -> part.first.time)
            .thenComparingLong(part -> part.first.flush)
            .thenComparingLong(part -> -part.lines));
  }

  long firstTime() {
    return parts.get(0).first.time;
  }

  long lastTime() {
    return lastPart().last.time;
  }

  LogPart lastPart() {
    return parts.stream().max(Comparator.comparingLong(part -> part.last.time)).orElseThrow();
  }

  /** Merges the parts by time. A line that several of them hold is visited once. */
  void forEach(Visitor visitor) throws IOException {
    forFirst(Long.MAX_VALUE, visitor);
  }

  void forFirst(long lines, Visitor visitor) throws IOException {
    List<LogPart.Cursor> open = new ArrayList<>();
    int unopened = 0;
    for (long index = 0; index < lines; index++) {
      LogPart.Cursor next = earliest(open);
      while (unopened < parts.size()
          && (next == null || parts.get(unopened).first.time <= next.time)) {
        LogPart.Cursor cursor = parts.get(unopened++).cursor();
        cursor.next();
        open.add(cursor);
        next = earliest(open);
      }
      if (next == null) {
        return;
      }
      visitor.visit(index, next);
      advancePast(next, open);
    }
  }

  private static LogPart.Cursor earliest(List<LogPart.Cursor> open) {
    LogPart.Cursor earliest = null;
    for (int i = 0; i < open.size(); i++) {
      if (earliest == null || open.get(i).time < earliest.time) {
        earliest = open.get(i);
      }
    }
    return earliest;
  }

  private static void advancePast(LogPart.Cursor visited, List<LogPart.Cursor> open)
      throws IOException {
    for (int i = open.size() - 1; i >= 0; i--) {
      LogPart.Cursor other = open.get(i);
      if (other != visited && other.sameCall(visited) && !other.next()) {
        open.remove(i);
      }
    }
    if (!visited.next()) {
      open.remove(visited);
    }
  }
}

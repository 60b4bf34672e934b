package io.megatrace.textlog;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.NavigableSet;
import java.util.TreeSet;

/** Where a rank's log lacks lines. A hole is known by the index of the line after it. */
final class MissingLines {
  /** A flush of exactly this many lines means that the original's ring had wrapped. */
  private static final int FULL_RING = 9_999;

  /** The original flushes only in a pause, so without save_count a pause stands for a flush. */
  private static final long PAUSE = 250_000_000L;

  private static final int MOST_KEPT = 1024;

  private record Flush(long index, long pause) {}

  private final NavigableSet<Long> holes = new TreeSet<>();
  private final Deque<Flush> flushStarts = new ArrayDeque<>();
  private final LogLine previous = new LogLine();

  /** From the first hole to here, holes were too many to keep. */
  private long blurredUntil = -1;

  /** Takes every line of a first pass. */
  void watch(long index, LogLine line) {
    if (index == 0 && line.flush > 1) {
      add(0);
    }
    long pause = line.time - previous.time;
    if (index == 0
        || (line.flush == LogLine.ABSENT ? pause > PAUSE : line.flush != previous.flush)) {
      flushEnds(index, line.flush != LogLine.ABSENT);
      flushStarts.add(new Flush(index, pause));
    }
    previous.copy(line);
  }

  /** The first pass is over. */
  void end(long lines) {
    flushEnds(lines, previous.flush != LogLine.ABSENT);
    flushStarts.clear();
  }

  /** A counter skipped between these lines. The original loses lines just before a flush. */
  void skipped(long after, long index) {
    if (!between(after, index)) {
      long flushStart = flushStarts.getLast().index;
      add(flushStart > after ? flushStart : index);
    }
  }

  /** Whether lines are missing after the first index and before the second. */
  boolean between(long after, long index) {
    Long next = holes.higher(after);
    return next != null && (next <= index || after < blurredUntil && index >= holes.first());
  }

  /** The index of the first line past {@code after} that follows a hole. */
  long next(long after) {
    Long next = holes.higher(after);
    return next == null ? Long.MAX_VALUE : next;
  }

  private void flushEnds(long index, boolean certain) {
    while (!flushStarts.isEmpty() && flushStarts.getFirst().index < index - FULL_RING) {
      flushStarts.removeFirst();
    }
    Flush start = flushStarts.peekFirst();
    // Steps of a regular length also put pauses a full ring apart, but with their like between.
    if (start != null
        && start.index == index - FULL_RING
        && flushStarts.stream().skip(1).allMatch(later -> later.pause < start.pause / 1.5)) {
      add(start.index);
    }
    if (certain) {
      flushStarts.clear();
    }
  }

  private void add(long index) {
    holes.add(index);
    if (holes.size() > MOST_KEPT) {
      holes.remove(holes.higher(holes.first()));
      blurredUntil = holes.higher(holes.first());
    }
  }
}

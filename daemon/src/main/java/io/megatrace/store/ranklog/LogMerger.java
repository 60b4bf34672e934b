package io.megatrace.store.ranklog;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.PriorityQueue;

/** Merges ranks' logs by the time of their lines. Each rank's own order is kept. */
public final class LogMerger {
  private static final String AFTER_TIME = "] [Rank ";
  private static final long NANOS = 1_000_000_000L;

  /** Takes merged lines. */
  public interface Sink {
    /** Takes one line, a character for each byte and without its end. */
    void line(String text) throws IOException;
  }

  private static final class Source {
    int rank;
    LineSource cursor;
    String line;
    long time;
    long arrivedAt;
  }

  private final PriorityQueue<Source> ready =
      new PriorityQueue<>(
          Comparator.comparingLong((Source source) -> source.time)
              .thenComparingInt(source -> source.rank));
  private final List<Source> waiting = new ArrayList<>();

  /** Adds a rank's log. */
  public void add(int rank, LineSource cursor) {
    Source source = new Source();
    source.rank = rank;
    source.cursor = cursor;
    waiting.add(source);
  }

  /** Hands over every line that is there. */
  public void drain(Sink sink) throws IOException {
    drain(sink, 0, 0);
  }

  /**
   * Hands over the lines whose place is certain. Ranks are flushed at different moments, so while
   * one has nothing new, the others' lines wait until they are {@code hold} old.
   *
   * @param now Unix nanoseconds
   */
  public void drain(Sink sink, long now, long hold) throws IOException {
    for (Iterator<Source> all = waiting.iterator(); all.hasNext(); ) {
      Source source = all.next();
      if (advance(source)) {
        source.arrivedAt = now;
        all.remove();
      }
    }
    while (!ready.isEmpty() && (hold == 0 || waiting.isEmpty() || isOld(ready.peek(), now, hold))) {
      Source first = ready.poll();
      sink.line(first.line);
      if (!advance(first)) {
        waiting.add(first);
      }
    }
  }

  /** A line from a clock that runs ahead of the reader's goes by when it was found. */
  private static boolean isOld(Source source, long now, long hold) {
    return now - source.time >= hold
        || (source.time > source.arrivedAt && Math.abs(now - source.arrivedAt) >= hold);
  }

  private boolean advance(Source source) throws IOException {
    source.line = source.cursor.next();
    if (source.line != null) {
      source.time = time(source.line, source.time);
      ready.add(source);
    }
    return source.line != null;
  }

  /** In both layouts the time is what precedes the rank. */
  public static long time(String line, long otherwise) {
    int end = line.indexOf(AFTER_TIME);
    int start = line.lastIndexOf('[', end) + 1;
    int point = line.indexOf('.', start);
    int decimals = end - point - 1;
    if (start == 0 || point < 0 || decimals < 1 || decimals > 9) {
      return otherwise;
    }
    try {
      long nanos = Long.parseLong(line, point + 1, end, 10);
      for (int i = decimals; i < 9; i++) {
        nanos *= 10;
      }
      return Long.parseLong(line, start, point, 10) * NANOS + nanos;
    } catch (NumberFormatException foreign) {
      return otherwise;
    }
  }
}

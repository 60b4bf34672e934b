package io.megatrace.annotate;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Annotations: marks what the application is doing, beside its NCCL calls. Nothing is recorded
 * unless {@code MEGATRACE_ANNOTATIONS} or {@code NCCL_CTRAN_ENABLE_PERFTRACE} is set and
 * libmegatrace.so is found. Threads may share a tracer. Text is cut at 1,024 bytes of UTF-8.
 */
public final class Tracer implements AutoCloseable {
  /** The peer of a point or an interval that has none. */
  public static final int NO_PEER = -1;

  private static final int OPEN_LIMIT = 4096;

  private final Interval life;

  /** Begins a source of records, such as a training loop or a library. */
  public Tracer(String name) {
    life = new Interval(Library.ON ? Library.begin(Library.TRACER, 0, name, 0, NO_PEER) : 0);
  }

  /** Whether annotations are on. */
  public static boolean enabled() {
    return Library.ON;
  }

  /** Attaches metadata. */
  public void meta(String key, Object value) {
    life.meta(key, value);
  }

  /** Begins a record. */
  public Record record(String name) {
    return new Record(life.child(Library.RECORD, name, 0, NO_PEER));
  }

  @Override
  public void close() {
    life.close();
  }

  /** Something that takes metadata. */
  public static sealed class Mark {
    /** 0 if it is off, or has ended. */
    long id;

    private Mark(long id) {
      this.id = id;
    }

    /** Attaches metadata. The value is turned into text only if annotations are on. */
    public final void meta(String key, Object value) {
      if (live()) {
        Library.meta(id, key, String.valueOf(value));
      }
    }

    final boolean live() {
      return Library.ON && id != 0;
    }

    final long child(int kind, String name, int seqNum, int peer) {
      return live() ? Library.begin(kind, id, name, seqNum, peer) : 0;
    }

    final void end() {
      if (live()) {
        Library.end(id);
        id = 0;
      }
    }
  }

  /** A span of time within a record. */
  public static final class Interval extends Mark implements AutoCloseable {
    private Interval(long id) {
      super(id);
    }

    @Override
    public void close() {
      end();
    }
  }

  /** One execution of something, such as a step. One thread uses it at a time. */
  public static final class Record extends Mark implements AutoCloseable {
    private record Open(String name, int seqNum, Interval interval) {}

    private final List<Open> open = new ArrayList<>();

    private Record(long id) {
      super(id);
    }

    /** Marks a moment. */
    public Mark point(String name) {
      return point(name, 0, NO_PEER);
    }

    /** Marks a moment that concerns another rank, or is one of a series. */
    public Mark point(String name, int seqNum, int peer) {
      return new Mark(child(Library.POINT, name, seqNum, peer));
    }

    /** Opens an interval for a try-with-resources block. */
    public Interval interval(String name) {
      return interval(name, 0, NO_PEER);
    }

    /** The same, for one that concerns another rank, or is one of a series. */
    public Interval interval(String name, int seqNum, int peer) {
      return new Interval(child(Library.INTERVAL, name, seqNum, peer));
    }

    /** Opens an interval that {@link #endInterval} finds by its key, so several may overlap. */
    public Mark beginInterval(String name, int seqNum, int peer) {
      if (!live()) {
        return new Mark(0);
      }
      if (open.size() == OPEN_LIMIT) {
        Library.warnTooMany(name);
        return new Mark(0);
      }
      Interval interval = interval(name, seqNum, peer);
      open.add(new Open(name, seqNum, interval));
      return interval;
    }

    /** Ends the newest open interval with this key. If there is none, that is a warning. */
    public void endInterval(String name, int seqNum) {
      if (!live()) {
        return;
      }
      for (int i = open.size() - 1; i >= 0; i--) {
        if (open.get(i).seqNum == seqNum && Objects.equals(open.get(i).name, name)) {
          open.remove(i).interval.close();
          return;
        }
      }
      Library.warnUnknown(name, seqNum);
    }

    /** Ends it. Intervals that are still open stay unfinished. */
    @Override
    public void close() {
      end();
    }
  }
}

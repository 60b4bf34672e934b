package io.megatrace.export.timeline;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;

/**
 * The ends of arrows, gathered rank by rank and handed back flow by flow in order of time.
 *
 * <p>Perfetto drops a flow unless its earliest slice starts it, and which rank was earliest is
 * known only when all have been read. So the points are sorted, on disk once they outgrow a batch.
 */
final class FlowPoints implements Closeable {
  static final int BATCH = 200_000;

  private static final int POINT_BYTES = 3 * Long.BYTES + 2 * Integer.BYTES;
  private static final int POINTS_A_READ = 256;

  /** The start of one slice of the flow that {@code series} and {@code sequence} name. */
  record Point(long series, long sequence, long time, int rank, int tid)
      implements Comparable<Point> {
    boolean sameFlow(Point other) {
      return other != null && series == other.series && sequence == other.sequence;
    }

    @Override
    public int compareTo(Point other) {
      if (series != other.series) {
        return Long.compare(series, other.series);
      }
      if (sequence != other.sequence) {
        return Long.compare(sequence, other.sequence);
      }
      return Long.compare(time, other.time);
    }
  }

  private final Path scratchDirectory;
  private final int batchSize;
  private final List<Point> batch = new ArrayList<>();
  private final PriorityQueue<Run> runs = new PriorityQueue<>((a, b) -> a.head.compareTo(b.head));
  private FileChannel scratch;
  private int batchTaken = -1;

  FlowPoints(Path scratchDirectory, int batchSize) {
    this.scratchDirectory = scratchDirectory;
    this.batchSize = batchSize;
  }

  void add(Point point) throws IOException {
    batch.add(point);
    if (batch.size() == batchSize) {
      spill();
    }
  }

  /** The next point in order, or null after the last. Nothing may be added once this is called. */
  Point next() throws IOException {
    if (batchTaken < 0) {
      batch.sort(null);
      batchTaken = 0;
    }
    Point held = batchTaken < batch.size() ? batch.get(batchTaken) : null;
    if (runs.isEmpty() || held != null && held.compareTo(runs.peek().head) <= 0) {
      batchTaken++;
      return held;
    }
    Run run = runs.poll();
    Point point = run.head;
    if (run.advance()) {
      runs.add(run);
    }
    return point;
  }

  private void spill() throws IOException {
    if (scratch == null) {
      scratch =
          FileChannel.open(
              Files.createTempFile(scratchDirectory, ".megatrace-flows", null),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    }
    batch.sort(null);
    ByteBuffer bytes = ByteBuffer.allocate(batch.size() * POINT_BYTES);
    for (Point point : batch) {
      bytes.putLong(point.series).putLong(point.sequence).putLong(point.time);
      bytes.putInt(point.rank).putInt(point.tid);
    }
    batch.clear();
    long start = scratch.position();
    bytes.flip();
    while (bytes.hasRemaining()) {
      scratch.write(bytes);
    }
    Run run = new Run(start, scratch.position());
    run.advance();
    runs.add(run);
  }

  @Override
  public void close() throws IOException {
    if (scratch != null) {
      scratch.close();
    }
  }

  /** One sorted batch in the scratch file. */
  private final class Run {
    private final ByteBuffer bytes = ByteBuffer.allocate(POINTS_A_READ * POINT_BYTES).limit(0);
    private final long end;
    private long position;
    private Point head;

    Run(long position, long end) {
      this.position = position;
      this.end = end;
    }

    boolean advance() throws IOException {
      if (!bytes.hasRemaining()) {
        if (position == end) {
          return false;
        }
        refill();
      }
      head =
          new Point(
              bytes.getLong(), bytes.getLong(), bytes.getLong(), bytes.getInt(), bytes.getInt());
      return true;
    }

    private void refill() throws IOException {
      bytes.clear().limit((int) Math.min(bytes.capacity(), end - position));
      while (bytes.hasRemaining()) {
        int count = scratch.read(bytes, position);
        if (count < 0) {
          throw new EOFException("the scratch file in " + scratchDirectory + " was cut short");
        }
        position += count;
      }
      bytes.flip();
    }
  }
}

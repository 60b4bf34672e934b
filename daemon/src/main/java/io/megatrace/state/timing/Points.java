package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;
import java.util.Arrays;

/** Calls, each as its lane, its sequence number and its time. When full, it forgets the oldest. */
public final class Points {
  static final int MOST_LANES = 128;

  private static final int AFTER_GAP = MOST_LANES;
  private static final int TIME_SHIFT = 8;

  /** Times lose this many bits, which leaves about a microsecond. */
  private static final int PRECISION = 10;

  private final int capacity;

  /** Two for each point: time, flag and lane in one word, then the sequence number. */
  private long[] cells;

  private int first;
  private int size;

  Points(int capacity) {
    this(capacity, Math.min(capacity, 8));
  }

  Points(int capacity, int room) {
    this.capacity = capacity;
    cells = new long[2 * room];
  }

  /** How many there are. */
  public int size() {
    return size;
  }

  /** Its place in {@link Timing#lanes}. */
  public int lane(int point) {
    return (int) word(point) & MOST_LANES - 1;
  }

  /** Its number in its lane. */
  public long sequence(int point) {
    return cells[cell(point) + 1];
  }

  /** When it was called, on its host's clock. */
  public long time(int point) {
    return word(point) >> TIME_SHIFT << PRECISION;
  }

  /** Whether the rank had called nothing for {@link Timing#GAP} or more, and nothing was lost. */
  public boolean afterGap(int point) {
    return (word(point) & AFTER_GAP) != 0;
  }

  boolean full() {
    return size == capacity;
  }

  void add(int lane, long sequence, long time, boolean afterGap) {
    add(time >> PRECISION << TIME_SHIFT | (afterGap ? AFTER_GAP : 0) | lane, sequence);
  }

  void add(Points source, int point) {
    add(source.word(point), source.sequence(point));
  }

  private void add(long word, long sequence) {
    if (full()) {
      first = first + 1 == capacity ? 0 : first + 1;
      size--;
    } else if (2 * size == cells.length) {
      cells = Arrays.copyOf(cells, 2 * Math.min(capacity, 2 * size + 1));
    }
    int cell = cell(size++);
    cells[cell] = word;
    cells[cell + 1] = sequence;
  }

  /** Takes out a lane's points. It looks no further back than the lane's first call. */
  void remove(int lane, long firstCall) {
    int from = size;
    while (from > 0 && time(from - 1) >= firstCall - Timing.LONG_GAP) {
      from--;
    }
    int kept = from;
    for (int point = from; point < size; point++) {
      if (lane(point) != lane) {
        System.arraycopy(cells, cell(point), cells, cell(kept++), 2);
      }
    }
    size = kept;
  }

  /** A copy in order of time, with each call once. */
  Points sorted() {
    int[] order = new int[size];
    Arrays.setAll(order, point -> point);
    sort(order, order.clone(), 0, size);
    Points result = new Points(size, size);
    long[] newest = new long[MOST_LANES];
    Arrays.fill(newest, -1);
    for (int point : order) {
      if (sequence(point) > newest[lane(point)]) {
        newest[lane(point)] = sequence(point);
        result.add(this, point);
      }
    }
    return result;
  }

  /** A merge sort, since the library has none for indices that does not box them. */
  private void sort(int[] order, int[] spare, int from, int to) {
    if (to - from < 2) {
      return;
    }
    int middle = (from + to) >>> 1;
    sort(spare, order, from, middle);
    sort(spare, order, middle, to);
    int left = from;
    int right = middle;
    for (int at = from; at < to; at++) {
      boolean takeLeft = right == to || left < middle && !precedes(spare[right], spare[left]);
      order[at] = spare[takeLeft ? left++ : right++];
    }
  }

  private boolean precedes(int one, int other) {
    if (time(one) != time(other)) {
      return time(one) < time(other);
    }
    return afterGap(one) != afterGap(other) ? afterGap(one) : sequence(one) < sequence(other);
  }

  private long word(int point) {
    return cells[cell(point)];
  }

  private int cell(int point) {
    int place = first + point;
    return 2 * (place < capacity ? place : place - capacity);
  }

  void write(ByteSink out, int lanes) {
    out.number(size);
    long[] sequences = new long[lanes];
    for (int point = 0; point < size; point++) {
      out.number(word(point) - (point == 0 ? 0 : word(point - 1)));
      out.number(sequence(point) - sequences[lane(point)]);
      sequences[lane(point)] = sequence(point);
    }
  }

  static Points read(ByteSource in, int capacity, int lanes) throws IOException {
    int size = in.upTo(capacity);
    Points points = new Points(capacity, Math.min(size, 1024));
    long[] sequences = new long[lanes];
    long word = 0;
    for (int point = 0; point < size; point++) {
      word += in.number();
      int lane = checkedLane(in, word, lanes);
      sequences[lane] += in.number();
      points.add(word, sequences[lane]);
    }
    return points;
  }

  /** Checks and passes over what {@link #read} would take. */
  static void skip(ByteSource in, int capacity, int lanes) throws IOException {
    long word = 0;
    for (int left = in.upTo(capacity); left > 0; left--) {
      word += in.number();
      checkedLane(in, word, lanes);
      in.number();
    }
  }

  private static int checkedLane(ByteSource in, long word, int lanes) throws IOException {
    int lane = (int) word & MOST_LANES - 1;
    if (lane >= lanes) {
      throw in.damaged("a call belongs to no lane");
    }
    return lane;
  }
}

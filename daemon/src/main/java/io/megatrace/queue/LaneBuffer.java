package io.megatrace.queue;

import io.megatrace.event.Operation;
import io.megatrace.event.SpanType;
import io.megatrace.record.Column;
import io.megatrace.record.EventBatch;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * A lane's records between reading and delivery, a row each. Two things are only known from what
 * follows a record, and are put right here: that an intercepted call was captured rather than run,
 * and the order in which sends and receives were called, when the plugin alone reports them by
 * peer.
 */
final class LaneBuffer {
  private static final int CAPACITY = 1024;

  // A row's mark: the seat of its rank, and these.
  private static final int SEAT_MASK = 0x3f;
  private static final int EMPTY = 0x40;
  private static final int OPERATION = 0x80;

  /** No position may be saved between this row and the one before it. */
  private static final int GLUED = 0x100;

  private final EventBatch rows = new EventBatch();
  private final long[] ticks = new long[CAPACITY];
  private final int[] cycles = new int[CAPACITY];
  private final short[] marks = new short[CAPACITY];
  private int next;
  private int ready;
  private int size;

  /** The first row of the sends and receives that wait to be put in order, or -1. */
  private int groupStart = -1;

  private long deliveredOperations;
  private long deliveredOthers;
  private int cycle;

  LaneBuffer(LanePosition start) {
    passOver(start.written());
    cycle = start.cycle();
  }

  /** The records that were delivered, or reported as gone. */
  Tally delivered() {
    return new Tally(deliveredOperations, deliveredOthers);
  }

  /** Counts records that will never be here as delivered. */
  void passOver(Tally records) {
    deliveredOperations += records.operations();
    deliveredOthers += records.others();
  }

  /** The segment of the last record delivered. */
  int cycle() {
    return cycle;
  }

  /** Whether a record can be delivered. */
  boolean hasNext() {
    return next < ready;
  }

  /** Whether it holds nothing, not even a record that waits for its successor. */
  boolean isEmpty() {
    return next == size;
  }

  boolean isFull() {
    return size == CAPACITY;
  }

  /** The next record's place in time among the lanes. */
  long nextTicks() {
    return ticks[next];
  }

  /** The records that it holds. */
  Tally waiting() {
    long operations = 0;
    for (int row = next; row < size; row++) {
      operations += (marks[row] & OPERATION) != 0 ? 1 : 0;
    }
    return new Tally(operations, size - next - operations);
  }

  /**
   * Delivers the next record, and those after it whose ticks are below {@code before}. Returns how
   * many; that is above {@code limit} only to finish a group that was put in order.
   */
  int deliver(ProcessRanks seats, long before, int limit) {
    int start = next;
    int most = start + Math.min(limit, ready - start);
    int end = start + 1;
    while (end < ready && (end < most && ticks[end] < before || (marks[end] & GLUED) != 0)) {
      end++;
    }
    while (next < end) {
      deliverOneRank(seats, end);
    }
    cycle = cycles[end - 1];
    return end - start;
  }

  private void deliverOneRank(ProcessRanks seats, int end) {
    int from = next;
    int target = marks[from] & (SEAT_MASK | EMPTY);
    int operations = 0;
    int to = from;
    for (; to < end && (marks[to] & (SEAT_MASK | EMPTY)) == target; to++) {
      operations += (marks[to] & OPERATION) != 0 ? 1 : 0;
    }
    next = to;
    deliveredOperations += operations;
    deliveredOthers += to - from - operations;
    if ((target & EMPTY) == 0) {
      seats.deliver(target, rows, from, to);
    }
  }

  /** Makes room, once all that was ready has been delivered. */
  void compact() {
    size -= next;
    rows.copyRows(next, next + size, rows, 0);
    rows.truncate(size);
    System.arraycopy(ticks, next, ticks, 0, size);
    System.arraycopy(cycles, next, cycles, 0, size);
    System.arraycopy(marks, next, marks, 0, size);
    groupStart = groupStart < 0 ? -1 : groupStart - next;
    next = 0;
    ready = 0;
  }

  /** Where to decode the next record. Either {@link #keep} or {@link #discard} must follow. */
  EventBatch rows() {
    return rows;
  }

  void discard() {
    rows.truncate(size);
  }

  /** Takes in the row that this record, of that segment, was decoded to. */
  void keep(RawRecord raw, int segment) {
    int row = size;
    boolean operation = RecordDecoder.countsAsOperation(raw);
    if (operation && reportedByPeer(row)) {
      groupStart = groupStart < 0 ? row : groupStart;
    } else if (groupStart >= 0 && !rows.starts(row, SpanType.P2P)) {
      closeGroup();
    }
    if (raw.letter() == RecordDecoder.CAPTURED) {
      rows.markCaptured(raw.id());
    }
    int empty = rows.type(row) == EventBatch.EMPTY ? EMPTY : 0;
    ticks[row] = raw.ticks();
    cycles[row] = segment;
    marks[row] = (short) (raw.seat() | empty | (operation ? OPERATION : 0));
    size++;
  }

  /** Makes records ready, apart from a tail whose meaning may still change. */
  void releaseSettled() {
    if (groupStart > 0 || (groupStart == 0 && !isFull())) {
      ready = groupStart;
    } else if (size > 0 && mayBeCapture(size - 1)) {
      ready = size - 1;
    } else {
      releaseAll();
    }
  }

  void releaseAll() {
    if (groupStart >= 0) {
      closeGroup();
    }
    ready = size;
  }

  private boolean mayBeCapture(int row) {
    return rows.type(row) == EventBatch.OPERATION
        && (rows.get(row, Column.FLAGS) & Operation.PRELOAD) != 0;
  }

  private boolean reportedByPeer(int row) {
    return rows.get(row, Column.FLAGS) == 0 && rows.kind(row).pointToPoint();
  }

  /** Puts the group's operations first, by id, which was drawn at the call. */
  private void closeGroup() {
    int[] order =
        IntStream.range(groupStart, size)
            .boxed()
            .sorted(Comparator.comparingLong(this::placeInGroup))
            .mapToInt(row -> row)
            .toArray();
    EventBatch sorted = new EventBatch();
    short[] sortedMarks = new short[order.length];
    for (int i = 0; i < order.length; i++) {
      sorted.addRows(rows, order[i], order[i] + 1);
      sortedMarks[i] = (short) (marks[order[i]] | (i > 0 ? GLUED : 0));
    }
    sorted.copyRows(0, order.length, rows, groupStart);
    System.arraycopy(sortedMarks, 0, marks, groupStart, order.length);
    // An operation bears the time of its call, but the group belongs where NCCL reported it.
    ticks[groupStart] = ticks[Math.min(groupStart + 1, size - 1)];
    groupStart = -1;
  }

  private long placeInGroup(int row) {
    return rows.type(row) == EventBatch.OPERATION ? rows.get(row, Column.ID) : Long.MAX_VALUE;
  }
}

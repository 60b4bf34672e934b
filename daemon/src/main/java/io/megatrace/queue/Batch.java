package io.megatrace.queue;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;
import io.megatrace.record.PlainRunDecoder;
import io.megatrace.record.Tally;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * A lane's events between reading and delivery. Two things are only known from what follows a
 * record, and are put right here: that an intercepted call was captured rather than run, and the
 * order in which sends and receives were called, when the plugin alone reports them by peer.
 */
final class Batch {
  private static final int CAPACITY = 1024;
  private static final int SEAT_MASK = 0x3f;
  private static final int OPERATION = 0x40;
  private static final int GLUED = 0x80;

  private record Seated(Object event, byte seat) {}

  /** Each is an {@link Event}, a {@link PlainCall}, a {@link PlainRun} or null. */
  private final Object[] events = new Object[CAPACITY];

  private final long[] ticks = new long[CAPACITY];
  private final int[] cycles = new int[CAPACITY];
  private final byte[] marks = new byte[CAPACITY];
  private int next;
  private int ready;
  private int size;

  /** The calls in the runs that were added since it was compacted. A lent run fills it. */
  private int inRuns;

  private int groupStart = -1;

  static Operation asCaptured(Operation op) {
    return new Operation(
        op.time(),
        op.id(),
        op.thread(),
        op.comm(),
        op.kind(),
        op.opCount(),
        op.sequence(),
        op.count(),
        op.dataType(),
        op.reduction(),
        op.peer(),
        op.stream(),
        op.sendBuffer(),
        op.recvBuffer(),
        op.group(),
        op.flags() | Operation.CAPTURED);
  }

  /** Whether an event can be taken. */
  boolean hasNext() {
    return next < ready;
  }

  /** Whether it holds nothing, not even an event that waits for its successor. */
  boolean isEmpty() {
    return next == size;
  }

  boolean isFull() {
    return size + inRuns >= CAPACITY;
  }

  /** The next event's place in time among the lanes. */
  long nextTicks() {
    return ticks[next];
  }

  /** The segment that the next event came from. */
  int nextCycle() {
    return cycles[next];
  }

  /** The records that it holds. */
  Tally waiting() {
    long operations = 0;
    long records = 0;
    for (int i = next; i < size; i++) {
      if (events[i] instanceof PlainRun run) {
        operations += run.size();
        records += run.events();
      } else {
        operations += (marks[i] & OPERATION) != 0 ? 1 : 0;
        records += events[i] instanceof PlainCall call ? call.size() : 1;
      }
    }
    return new Tally(operations, records - operations);
  }

  int nextSeat() {
    return marks[next] & SEAT_MASK;
  }

  boolean nextIsOperation() {
    return (marks[next] & OPERATION) != 0;
  }

  /** Whether no position may be saved between the last event taken and the next. */
  boolean nextIsGlued() {
    return next < ready && (marks[next] & GLUED) != 0;
  }

  /** The next event; null for a record that has none. */
  Event take() {
    return (Event) events[next++];
  }

  boolean nextIsCall() {
    return events[next] instanceof PlainCall;
  }

  PlainCall takeCall() {
    return (PlainCall) events[next++];
  }

  boolean nextIsRun() {
    return events[next] instanceof PlainRun;
  }

  /**
   * The next run's first call, and those with ticks below {@code before}, up to {@code limit}
   * records.
   */
  PlainRun takeRun(long before, int limit) {
    PlainRun run = (PlainRun) events[next];
    int most = Math.min(run.size(), limit / run.form(0).size());
    int calls = 1;
    while (calls < most && run.order(calls) < before) {
      calls++;
    }
    if (calls == run.size()) {
      next++;
      return run;
    }
    events[next] = run.slice(calls, run.size());
    ticks[next] = run.order(calls);
    return run.slice(0, calls);
  }

  /** Makes room, once all that was ready has been taken. */
  void compact() {
    int left = size - next;
    System.arraycopy(events, next, events, 0, left);
    System.arraycopy(ticks, next, ticks, 0, left);
    System.arraycopy(cycles, next, cycles, 0, left);
    System.arraycopy(marks, next, marks, 0, left);
    Arrays.fill(events, left, size, null);
    groupStart = groupStart < 0 ? -1 : groupStart - next;
    size = left;
    inRuns = 0;
    next = 0;
    ready = 0;
  }

  void add(Event event, int seat, long at, int cycle, boolean operation) {
    boolean late = operation && reportedByPeer(event);
    if (late && groupStart < 0) {
      groupStart = size;
    } else if (groupStart >= 0
        && !late
        && !(event instanceof SpanStart span && span.type() == SpanType.P2P)) {
      closeGroup();
    }
    append(event, seat, at, cycle, operation);
  }

  void add(PlainCall call, int seat, long at, int cycle) {
    if (groupStart >= 0) {
      closeGroup();
    }
    append(call, seat, at, cycle, true);
  }

  void add(PlainRun run, int seat, int cycle) {
    if (groupStart >= 0) {
      closeGroup();
    }
    append(run, seat, run.order(0), cycle, true);
    inRuns += PlainRunDecoder.isLent(run) ? CAPACITY : run.size();
  }

  private void append(Object entry, int seat, long at, int cycle, boolean operation) {
    events[size] = entry;
    ticks[size] = at;
    cycles[size] = cycle;
    marks[size++] = (byte) (seat | (operation ? OPERATION : 0));
  }

  /** The event added last, if it is this seat's and has not been made ready; else null. */
  Event last(int seat) {
    return size > ready
            && (marks[size - 1] & SEAT_MASK) == seat
            && events[size - 1] instanceof Event event
        ? event
        : null;
  }

  /** Takes back the {@link #last} event. */
  void dropLast() {
    events[--size] = null;
  }

  void markCaptured(long id) {
    for (int i = size - 1; i >= next; i--) {
      if (events[i] instanceof Operation operation && operation.id() == id) {
        events[i] = asCaptured(operation);
        return;
      }
    }
  }

  /** Makes events ready, apart from a tail whose meaning may still change. */
  void releaseSettled() {
    if (groupStart > 0 || (groupStart == 0 && !isFull())) {
      ready = groupStart;
    } else if (size > 0
        && events[size - 1] instanceof Operation last
        && last.is(Operation.PRELOAD)) {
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

  private static boolean reportedByPeer(Event event) {
    return event instanceof Operation operation
        && operation.flags() == 0
        && operation.kind().pointToPoint();
  }

  /** Puts the group's operations first, by id, which was drawn at the call. */
  private void closeGroup() {
    List<Seated> group = new ArrayList<>();
    for (int i = groupStart; i < size; i++) {
      group.add(new Seated(events[i], marks[i]));
    }
    group.sort(
        Comparator.comparingLong(
            one -> one.event() instanceof Operation operation ? operation.id() : Long.MAX_VALUE));
    for (int i = groupStart; i < size; i++) {
      events[i] = group.get(i - groupStart).event();
      marks[i] = (byte) (group.get(i - groupStart).seat() | (i > groupStart ? GLUED : 0));
    }
    // An operation bears the time of its call, but the group belongs where NCCL reported it.
    ticks[groupStart] = ticks[Math.min(groupStart + 1, size - 1)];
    groupStart = -1;
  }
}

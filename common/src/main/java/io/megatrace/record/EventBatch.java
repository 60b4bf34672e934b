package io.megatrace.record;

import static io.megatrace.record.Column.COMM;
import static io.megatrace.record.Column.COUNT;
import static io.megatrace.record.Column.DATA_TYPE;
import static io.megatrace.record.Column.FLAGS;
import static io.megatrace.record.Column.GROUP;
import static io.megatrace.record.Column.ID;
import static io.megatrace.record.Column.KIND;
import static io.megatrace.record.Column.OPERATION_ID;
import static io.megatrace.record.Column.OP_COUNT;
import static io.megatrace.record.Column.PARENT;
import static io.megatrace.record.Column.PEER;
import static io.megatrace.record.Column.RECV_BUFFER;
import static io.megatrace.record.Column.REDUCTION;
import static io.megatrace.record.Column.RESULT;
import static io.megatrace.record.Column.SEND_BUFFER;
import static io.megatrace.record.Column.SEQUENCE;
import static io.megatrace.record.Column.SPAN_TYPE;
import static io.megatrace.record.Column.STATE;
import static io.megatrace.record.Column.STREAM;
import static io.megatrace.record.Column.THREAD;
import static io.megatrace.record.Column.TIME;
import static io.megatrace.record.Column.TYPE;
import static io.megatrace.record.Column.VALUE;
import static io.megatrace.record.Column.WIDTH;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * Events on their way from a queue to the rank log, the history and the state, as rows of numbers
 * that are reused. The five types that every NCCL call brings have {@link Column}s. Any other event
 * lies {@link #WHOLE} beside its row, so a new type needs no code here.
 *
 * <p>A consumer loops over the rows once, and keeps nothing of the batch.
 */
public final class EventBatch {
  // The types of row.
  public static final int OPERATION = 0;
  public static final int RETURN = 1;
  public static final int SPAN_START = 2;
  public static final int SPAN_STATE = 3;
  public static final int SPAN_STOP = 4;
  public static final int WHOLE = 5;

  /** Stands for a record that has no event. No consumer is given such a row. */
  public static final int EMPTY = 6;

  private static final OpKind[] KINDS = OpKind.values();
  private static final SpanType[] SPAN_TYPES = SpanType.values();

  long[] cells = new long[WIDTH];

  /** For each row its whole event, or the plan of its Coll span. */
  private Object[] beside = new Object[1];

  private int size;

  /** The cell that {@link #put} fills. */
  private int cursor;

  /** A batch of these events. */
  public static EventBatch of(List<? extends Event> events) {
    EventBatch batch = new EventBatch();
    events.forEach(batch::add);
    return batch;
  }

  /** A batch of one event. */
  public static EventBatch of(Event event) {
    return of(List.of(event));
  }

  public int size() {
    return size;
  }

  public int type(int row) {
    return integer(row, TYPE);
  }

  public long get(int row, int column) {
    return cells[row * WIDTH + column];
  }

  public int integer(int row, int column) {
    return (int) get(row, column);
  }

  /** The kind of an operation. */
  public OpKind kind(int row) {
    return KINDS[integer(row, KIND)];
  }

  /** Whether a row is an operation that was not only captured: a line of the rank log. */
  public boolean isLine(int row) {
    return type(row) == OPERATION && (get(row, FLAGS) & Operation.CAPTURED) == 0;
  }

  /** Whether a row starts a span of this type. */
  public boolean starts(int row, SpanType spanType) {
    return type(row) == SPAN_START && get(row, SPAN_TYPE) == spanType.ordinal();
  }

  /** The event of a {@link #WHOLE} row; null for any other. */
  public Event whole(int row) {
    return type(row) == WHOLE ? (Event) beside[row] : null;
  }

  /** The algorithm and protocol of a Coll span. */
  public DetailKind.Plan plan(int row) {
    return (DetailKind.Plan) beside[row];
  }

  /** A row as an event that can be kept. */
  public Event event(int row) {
    long time = get(row, TIME);
    long id = get(row, ID);
    return switch (type(row)) {
      case OPERATION -> operation(row);
      case RETURN -> new Return(time, id, integer(row, RESULT));
      case SPAN_START -> spanStart(row);
      case SPAN_STATE -> new SpanState(time, id, integer(row, STATE), get(row, VALUE));
      case SPAN_STOP -> new SpanStop(time, id);
      default -> whole(row);
    };
  }

  /** Gives its rows as events. */
  public void forEach(Consumer<Event> sink) {
    for (int row = 0; row < size; row++) {
      sink.accept(event(row));
    }
  }

  /** The event of an {@link #OPERATION} row. */
  public Operation operation(int row) {
    return new Operation(
        get(row, TIME),
        get(row, ID),
        integer(row, THREAD),
        get(row, COMM),
        kind(row),
        get(row, OP_COUNT),
        get(row, SEQUENCE),
        get(row, COUNT),
        integer(row, DATA_TYPE),
        integer(row, REDUCTION),
        integer(row, PEER),
        get(row, STREAM),
        get(row, SEND_BUFFER),
        get(row, RECV_BUFFER),
        get(row, GROUP),
        integer(row, FLAGS));
  }

  private SpanStart spanStart(int row) {
    return new SpanStart(
        get(row, TIME),
        get(row, ID),
        get(row, PARENT),
        integer(row, THREAD),
        SPAN_TYPES[integer(row, SPAN_TYPE)],
        get(row, COMM),
        get(row, OPERATION_ID),
        DetailKind.read(this, row));
  }

  /** Appends an event. */
  public void add(Event event) {
    if (event instanceof Operation call) {
      add(OPERATION, call.time(), call.id()).put(call.thread()).put(call.comm());
      put(call.kind().ordinal()).put(call.opCount()).put(call.sequence()).put(call.count());
      put(call.dataType()).put(call.reduction()).put(call.peer()).put(call.stream());
      put(call.sendBuffer()).put(call.recvBuffer()).put(call.group()).put(call.flags());
    } else if (event instanceof Return done) {
      add(RETURN, done.time(), done.id()).put(done.result());
    } else if (event instanceof SpanStart span) {
      addSpan(
          span.time(),
          span.id(),
          span.parent(),
          span.thread(),
          span.type(),
          span.comm(),
          span.operation());
      DetailKind.write(span.detail(), this);
    } else if (event instanceof SpanState state) {
      add(SPAN_STATE, state.time(), state.id()).put(state.state()).put(state.value());
    } else if (event instanceof SpanStop stop) {
      add(SPAN_STOP, stop.time(), stop.id());
    } else {
      add(WHOLE, event.time(), 0);
      beside[size - 1] = event;
    }
  }

  /** Appends a row, whose other columns {@link #put} then fills in their order. */
  public EventBatch add(int type, long time, long id) {
    if (size == beside.length) {
      grow();
    }
    int at = size++ * WIDTH;
    cells[at + ID] = id;
    cells[at + TIME] = time;
    cells[at + TYPE] = type;
    cursor = at + ID + 1;
    return this;
  }

  /** Appends the start of a span. Its {@link #detail} must follow. */
  public EventBatch addSpan(
      long time, long id, long parent, int thread, SpanType type, long comm, long operation) {
    return add(SPAN_START, time, id)
        .put(thread)
        .put(comm)
        .put(parent)
        .put(operation)
        .put(type.ordinal());
  }

  /** Begins the detail of the newest row, whose numbers follow. */
  public EventBatch detail(DetailKind kind) {
    return put(kind.ordinal());
  }

  /** Fills the next column of the newest row. */
  public EventBatch put(long value) {
    cells[cursor++] = value;
    return this;
  }

  EventBatch put(boolean flag) {
    return put(flag ? 1 : 0);
  }

  /** Gives the newest row, a Coll span, its plan. */
  public EventBatch put(DetailKind.Plan plan) {
    beside[size - 1] = plan;
    return this;
  }

  /** Appends copies of another batch's rows, from one up to another. */
  public void addRows(EventBatch source, int from, int to) {
    while (size + to - from > beside.length) {
      grow();
    }
    source.copyRows(from, to, this, size);
    size += to - from;
  }

  /** Overwrites the rows of a batch, which may be this one, from {@code at} on. */
  public void copyRows(int from, int to, EventBatch target, int at) {
    System.arraycopy(cells, from * WIDTH, target.cells, at * WIDTH, (to - from) * WIDTH);
    System.arraycopy(beside, from, target.beside, at, to - from);
  }

  /** Notes that the operation with this id, if it is here, was only captured into a graph. */
  public void markCaptured(long id) {
    for (int row = size - 1; row >= 0; row--) {
      if (type(row) == OPERATION && get(row, ID) == id) {
        cells[row * WIDTH + FLAGS] |= Operation.CAPTURED;
        return;
      }
    }
  }

  /** Keeps only the first rows. */
  public void truncate(int rows) {
    size = rows;
  }

  private void grow() {
    cells = Arrays.copyOf(cells, 2 * cells.length);
    beside = Arrays.copyOf(beside, 2 * beside.length);
  }
}

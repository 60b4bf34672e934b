package io.megatrace.event;

import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/**
 * Consecutive {@link PlainCall}s of one thread on one communicator, through the same doors, as a
 * table. Each is a lone collective that is numbered right after the one before it, and begins after
 * that has returned. Whatever else a call has but its times, its numbers, its count and its buffers
 * is its <em>form</em>, which is kept once, as the first call that had it.
 *
 * <p>A consumer must end up where {@link #calls} would have left it. The history's tables are read
 * back as runs, so changing {@link #get} or the limits on calls and forms changes their format.
 */
public final class PlainRun {
  /** The most forms that a run has. */
  public static final int MOST_FORMS = 16;

  /** What differs from call to call. The last three come only with spans. */
  public enum Column {
    ORDER,
    TIME,
    RETURNED,
    COUNT,
    SEND,
    RECV,
    STARTED,
    STOPPED,
    COLL_SEQ
  }

  private static final int ORDER = Column.ORDER.ordinal();
  private static final int TIME = Column.TIME.ordinal();
  private static final int RETURNED = Column.RETURNED.ordinal();
  private static final int COUNT = Column.COUNT.ordinal();
  private static final int SEND = Column.SEND.ordinal();
  private static final int RECV = Column.RECV.ordinal();
  private static final int STARTED = Column.STARTED.ordinal();
  private static final int STOPPED = Column.STOPPED.ordinal();
  private static final int COLL_SEQ = Column.COLL_SEQ.ordinal();

  /** Gathers the calls of one run after another. */
  public static final class Builder {
    /** The most calls in a run. A power of two would put all columns into one set of the cache. */
    public static final int CAPACITY = 488;

    private final PlainCall[] forms = new PlainCall[MOST_FORMS];
    private final byte[] formOf = new byte[CAPACITY];
    private final long[] cells = new long[(COLL_SEQ + 1) * CAPACITY];
    private int formCount;
    private int size;

    /** Forgets all calls and forms. */
    public void clear() {
      formCount = 0;
      size = 0;
    }

    /** How many calls it has. */
    public int size() {
      return size;
    }

    /** How many forms it has. */
    public int forms() {
      return formCount;
    }

    /** Takes the form of this call as the next. The first must be that of the run's first call. */
    public void addForm(PlainCall call) {
      forms[formCount++] = call;
    }

    /**
     * Adds a call, unless its times are out of order. One without spans gives {@code time} for its
     * Coll span's. {@link #arguments} must follow.
     */
    public boolean add(int form, long time, long collStarted, long collStopped, long returned) {
      int call = size;
      putForm(call, form);
      putTimes(call, time, collStarted, collStopped, returned);
      extendTo(inOrderUntil(call + 1, Long.MAX_VALUE));
      return size > call;
    }

    /**
     * Completes the call just added.
     *
     * @param order its place among other threads' events
     * @param seq its Coll span's number, which NCCL counts for each kind of collective
     */
    public void arguments(long order, long count, long sendBuffer, long recvBuffer, long seq) {
      putArguments(size - 1, order, count, sendBuffer, recvBuffer, seq);
    }

    // The same in steps, for many calls at once: put their parts, and then extend the run.

    public void putForm(int call, int form) {
      formOf[call] = (byte) form;
    }

    public void putTimes(int call, long time, long collStarted, long collStopped, long returned) {
      cells[call + STOPPED * CAPACITY] = collStopped;
      cells[call + TIME * CAPACITY] = time;
      cells[call + STARTED * CAPACITY] = collStarted;
      cells[call + RETURNED * CAPACITY] = returned;
    }

    public void putArguments(
        int call, long order, long count, long sendBuffer, long recvBuffer, long seq) {
      cells[call + COLL_SEQ * CAPACITY] = seq;
      cells[call + ORDER * CAPACITY] = order;
      cells[call + RECV * CAPACITY] = recvBuffer;
      cells[call + SEND * CAPACITY] = sendBuffer;
      cells[call + COUNT * CAPACITY] = count;
    }

    /** The first new call, or else {@code end}, whose times are out of order or too far apart. */
    public int inOrderUntil(int end, long longestNanos) {
      long before = size == 0 ? Long.MIN_VALUE : cells[size - 1 + RETURNED * CAPACITY];
      for (int call = size; call < end; call++) {
        long stopped = cells[call + STOPPED * CAPACITY];
        long time = cells[call + TIME * CAPACITY];
        long started = cells[call + STARTED * CAPACITY];
        long returned = cells[call + RETURNED * CAPACITY];
        if (time < before
            || started < time
            || stopped < started
            || returned < stopped
            || returned - time > longestNanos) {
          return call;
        }
        before = returned;
      }
      return end;
    }

    /** Takes in the calls below this index, whose parts have been put and are in order. */
    public void extendTo(int end) {
      size = end;
    }

    /** The run, in which each call's id adds {@code idStride} to the one before. */
    public PlainRun build(long idStride) {
      int columns = (forms[0].hasSpans() ? COLL_SEQ : RECV) + 1;
      long[] table = new long[columns * size];
      for (int column = 0; column < columns; column++) {
        System.arraycopy(cells, column * CAPACITY, table, column * size, size);
      }
      PlainCall[] used = Arrays.copyOf(forms, formCount);
      return new PlainRun(used, Arrays.copyOf(formOf, size), table, idStride, 0, size);
    }

    /** The same without a copy, so it holds only until the builder is cleared. */
    public PlainRun lend(long idStride) {
      return new PlainRun(Arrays.copyOf(forms, formCount), formOf, cells, idStride, 0, size);
    }
  }

  private final PlainCall[] forms;
  private final byte[] formOf;

  /** One column after another, each as long as {@link #formOf}. */
  private final long[] cells;

  private final long idStride;
  private final int offset;
  private final int size;

  private PlainRun(
      PlainCall[] forms, byte[] formOf, long[] cells, long idStride, int offset, int size) {
    this.forms = forms;
    this.formOf = formOf;
    this.cells = cells;
    this.idStride = idStride;
    this.offset = offset;
    this.size = size;
  }

  /**
   * Whether a call of this operation can be in a run. The later kinds, such as sends and
   * all-to-alls, change more of a rank's state than a run's consumers keep up.
   */
  public static boolean admits(Operation operation) {
    return operation.group() == 0 && operation.kind().compareTo(OpKind.BROADCAST) <= 0;
  }

  /** How many calls it has. */
  public int size() {
    return size;
  }

  /** How many events it stands for. */
  public int events() {
    return size * forms[0].size();
  }

  /** Gives the events of its calls, in order. */
  public void events(Consumer<Event> sink) {
    calls(call -> call.events(sink));
  }

  /** The calls from one index up to another. */
  public PlainRun slice(int from, int to) {
    return new PlainRun(forms, formOf, cells, idStride, offset + from, to - from);
  }

  /** Gives its calls, in order. */
  public void calls(Consumer<PlainCall> sink) {
    for (int call = 0; call < size; call++) {
      sink.accept(get(call));
    }
  }

  /** A call that has this one's form; the same object for all that share it. */
  public PlainCall form(int call) {
    return forms[formOf[offset + call]];
  }

  /** A number for each form, to be looked up with {@link #formIndex}. */
  public long[] mapForms(ToLongFunction<PlainCall> function) {
    long[] values = new long[forms.length];
    for (int form = 0; form < values.length; form++) {
      values[form] = function.applyAsLong(forms[form]);
    }
    return values;
  }

  public int formIndex(int call) {
    return formOf[offset + call];
  }

  /** Each {@link #formIndex} is below this. */
  public int forms() {
    return forms.length;
  }

  /** Copies a column to the start of an array. */
  public void copy(Column column, long[] target) {
    System.arraycopy(cells, offset + column.ordinal() * formOf.length, target, 0, size);
  }

  /** See {@link Builder#arguments}. */
  public long order(int call) {
    return cell(call, ORDER);
  }

  public long time(int call) {
    return cell(call, TIME);
  }

  public long returned(int call) {
    return cell(call, RETURNED);
  }

  /** When a call's enqueue ended: at its return, or if none is seen, with its Coll span. */
  public long enqueued(int call) {
    return cell(call, forms[0].pluginOnly() ? STOPPED : RETURNED);
  }

  private long collStarted(int call) {
    return cell(call, STARTED);
  }

  private long collStopped(int call) {
    return cell(call, STOPPED);
  }

  private long collSeq(int call) {
    return cell(call, COLL_SEQ);
  }

  public long id(int call) {
    return forms[0].operation().id() + (offset + call) * idStride;
  }

  public long opCount(int call) {
    return forms[0].operation().opCount() + offset + call;
  }

  public long sequence(int call) {
    return forms[0].operation().sequence() + offset + call;
  }

  public long count(int call) {
    return cell(call, COUNT);
  }

  public long sendBuffer(int call) {
    return cell(call, SEND);
  }

  public long recvBuffer(int call) {
    return cell(call, RECV);
  }

  /** One call, whole. */
  public PlainCall get(int call) {
    PlainCall form = form(call);
    Operation own = operation(call);
    if (!form.hasSpans()) {
      return new PlainCall(own, returned(call));
    }
    Operation like = form.operation();
    SpanDetail.Coll plan = form.coll();
    SpanDetail.Coll coll =
        new SpanDetail.Coll(
            plan.kind(),
            collSeq(call),
            sendBuffer(call),
            recvBuffer(call),
            plan.count() - like.count() + own.count(),
            plan.dataType(),
            plan.root(),
            plan.channels(),
            plan.warps(),
            plan.algorithm(),
            plan.protocol());
    return new PlainCall(
        own, returned(call), form.idStep(), coll, collStarted(call), collStopped(call));
  }

  /** One call's operation. */
  public Operation operation(int call) {
    Operation like = form(call).operation();
    boolean buffers = !form(call).pluginOnly();
    return new Operation(
        time(call),
        id(call),
        like.thread(),
        like.comm(),
        like.kind(),
        opCount(call),
        sequence(call),
        count(call),
        like.dataType(),
        like.reduction(),
        like.peer(),
        like.stream(),
        buffers ? sendBuffer(call) : 0,
        buffers ? recvBuffer(call) : 0,
        0,
        like.flags());
  }

  private long cell(int call, int column) {
    return cells[call + (offset + column * formOf.length)];
  }
}

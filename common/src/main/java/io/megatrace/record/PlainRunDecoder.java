package io.megatrace.record;

import static io.megatrace.record.BriefDecoder.OPERATION;
import static io.megatrace.record.PlainCallDecoder.BARE;
import static io.megatrace.record.PlainCallDecoder.TAIL;
import static io.megatrace.record.PluginCallDecoder.LEAD;
import static io.megatrace.record.RawRecord.longAt;
import static io.megatrace.record.RawRecord.ticksLater;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;

/**
 * Gathers the plain calls that continue one into a {@link PlainRun}. They are all brief, so they
 * share its communicator and stream. Only the first of each form becomes events; of the others it
 * reads what may differ, and compares all else. It goes over many calls in each of a few small
 * loops, which is much quicker than one loop that does it all.
 */
public final class PlainRunDecoder {
  /** A form is told by so many numbers. */
  private static final int KEY = 3;

  private static final int LEAST_LENT = 128;
  private static final int CAPACITY = PlainRun.Builder.CAPACITY;
  private static final int COLL_AT = OPERATION + PlainCallDecoder.COLL_AT;
  private static final int PLUGIN_REST_AT = LEAD + OPERATION;
  private static final long HEAD = PlainCallDecoder.head('O', OPERATION);

  /** Where the parts of a call lie, counted from its start, by the doors that saw it. */
  private enum Layout {
    PRELOAD(0, 0, BriefDecoder.SEND_AT),
    BOTH(0, COLL_AT + BriefDecoder.SEQ_AT, BriefDecoder.SEND_AT),
    PLUGIN(
        LEAD,
        PLUGIN_REST_AT + PluginCallDecoder.SEQ_AT,
        PLUGIN_REST_AT + PluginCallDecoder.SEND_AT);

    final int operation;

    /** The Coll span's number, which its plan and any count follow. */
    final int seq;

    final int buffers;

    Layout(int operation, int seq, int buffers) {
      this.operation = operation;
      this.seq = seq;
      this.buffers = buffers;
    }
  }

  private final RecordDecoder decoder;
  private final PlainRun.Builder run = new PlainRun.Builder();
  private final long[] keys = new long[PlainRun.MOST_FORMS * KEY];

  /** Where each call that is being added starts in the array, and where the last one ends. */
  private final int[] places = new int[CAPACITY + 1];

  private final long[] ticks = new long[CAPACITY];
  private RawRecord source;
  private LaneContext context;
  private PlainCall first;
  private long firstIdField;
  private Layout layout;
  private boolean spans;

  /** How many of the lane's ids each call comes after the one before it. */
  private int ids;

  /** For the lane that this decoder reads. */
  public PlainRunDecoder(RecordDecoder decoder) {
    this.decoder = decoder;
  }

  /** Whether a run from {@link #finish} holds only until the next begins. Long ones do. */
  public static boolean isLent(PlainRun finished) {
    return finished.size() >= LEAST_LENT;
  }

  /** Starts with the call that was just decoded, and returns whether a run can begin with it. */
  public boolean begin(RawRecord raw, PlainCall call, LaneContext lane) {
    Operation operation = call.operation();
    run.clear();
    source = raw;
    context = lane;
    first = call;
    firstIdField = raw.idField();
    spans = call.hasSpans();
    layout = call.pluginOnly() ? Layout.PLUGIN : spans ? Layout.BOTH : Layout.PRELOAD;
    long started = spans ? call.collStarted() : operation.time();
    long stopped = spans ? call.collStopped() : operation.time();
    if (!PlainRun.admits(operation)
        || !run.add(0, operation.time(), started, stopped, call.returned())) {
      return false;
    }
    ticks[0] = raw.ticks();
    long seq = spans ? call.coll().seq() : 0;
    run.arguments(ticks[0], operation.count(), call.sendBuffer(), call.recvBuffer(), seq);
    // A full operation's record ends with the same fields as a brief one's.
    addForm(call, raw.start() + raw.bodyEnd() - OPERATION - layout.operation);
    return true;
  }

  /**
   * Adds some of the calls from a place in the array on, if they continue the run.
   *
   * @param records how many records from the run's start on the writer has counted as whole
   * @param bytes how much of the array is filled from that place on
   * @return their length, or 0
   */
  public int add(int at, long records, int bytes) {
    byte[] array = source.bytes();
    int from = run.size();
    ids = from == 1 ? RawRecord.idsLater(array, at + layout.operation) : ids;
    // Not much further than it has come, since all after a call that does not fit is wasted.
    int most = (int) Math.min(records / first.size(), Math.min(CAPACITY, 4 * from));
    places[from] = at;
    int found = ids == 0 ? from : findWithTimes(array, from, most, at + bytes);
    int end = run.inOrderUntil(found, PlainCallDecoder.LONGEST_NANOS);
    int call = knownForms(array, from, end);
    while (call < end && newForm(array, call)) {
      call = knownForms(array, call + 1, end);
    }
    arguments(array, from, call);
    run.extendTo(call);
    return places[call] - at;
  }

  /** The run, or null if no call has continued the first. */
  public PlainRun finish() {
    if (run.size() < 2) {
      return null;
    }
    long idStride = (long) ids * RawRecord.ID_STEP;
    PlainRun lent = run.lend(idStride);
    int last = lent.size() - 1;
    decoder.passedOver(lent.operation(last));
    source.passedOver(lent.id(last), ticks[last]);
    return isLent(lent) ? lent : run.build(idStride);
  }

  /**
   * Notes the places and times of the calls that look plain, and returns the first that does not.
   */
  private int findWithTimes(byte[] array, int from, int most, int filled) {
    if (layout == Layout.PLUGIN) {
      int found = findOfPlugin(array, from, most, filled);
      timesOfPlugin(array, from, found);
      return found;
    }
    int found = find(array, from, most, filled);
    if (spans) {
      timesWithSpans(array, from, found);
    } else {
      timesWithoutSpans(array, from, found);
    }
    return found;
  }

  private int findOfPlugin(byte[] array, int from, int most, int filled) {
    int whose = ids << Byte.SIZE | 0x8a;
    int size = PLUGIN_REST_AT + PluginCallDecoder.REST;
    long comm = first.operation().comm();
    long entered = ticks[from - 1];
    int call = from;
    for (int at = places[from]; call < most && at + size <= filled; call++, at += size) {
      int own = at + LEAD;
      long id = firstIdField + (long) call * ids * RawRecord.ID_FIELD_STEP;
      entered += ticksLater(array, own);
      if (!PluginCallDecoder.isRest(array, at + PLUGIN_REST_AT, id, entered)
          || !PluginCallDecoder.isLead(array, at, id, entered, comm)
          || longAt(array, own) != HEAD
          || PlainCallDecoder.whose(array, own) != whose
          || longAt(array, own + BriefDecoder.SEND_AT) != 0
          || longAt(array, own + BriefDecoder.RECV_AT) != 0) {
        break;
      }
      ticks[call] = entered;
      places[call + 1] = at + size;
    }
    return call;
  }

  private void timesOfPlugin(byte[] array, int from, int to) {
    LaneContext lane = context;
    for (int call = from; call < to; call++) {
      int rest = places[call] + PLUGIN_REST_AT;
      run.putTimes(
          call,
          lane.time(ticks[call]),
          lane.time(PluginCallDecoder.collTicks(array, rest)),
          lane.time(ticks[call] + PluginCallDecoder.collStopsLater(array, rest)),
          lane.time(PluginCallDecoder.endTicks(array, rest)));
    }
  }

  private int find(byte[] array, int from, int most, int filled) {
    int whose = ids << Byte.SIZE | 0x8a;
    int at = places[from];
    int call = from;
    for (; call < most; call++) {
      int rest =
          spans
              ? PlainCallDecoder.restWithSpans(array, at + OPERATION)
              : PlainCallDecoder.restWithoutSpans(array, at + OPERATION);
      if (rest == 0
          || longAt(array, at) != HEAD
          || PlainCallDecoder.whose(array, at) != whose
          || at + OPERATION + rest > filled) {
        break;
      }
      at += OPERATION + rest;
      places[call + 1] = at;
    }
    return call;
  }

  private void timesWithSpans(byte[] array, int from, int to) {
    LaneContext lane = context;
    long entered = ticks[from - 1];
    for (int call = from; call < to; call++) {
      int at = places[call];
      int tail = places[call + 1] - TAIL;
      entered += ticksLater(array, at);
      long time = lane.time(entered);
      long fraction = lane.fraction(entered);
      ticks[call] = entered;
      run.putTimes(
          call,
          time,
          time + lane.nanos(fraction, ticksLater(array, at + COLL_AT)),
          time + lane.nanos(fraction, ticksLater(array, tail)),
          time + lane.nanos(fraction, ticksLater(array, tail + BARE)));
    }
  }

  private void timesWithoutSpans(byte[] array, int from, int to) {
    LaneContext lane = context;
    long entered = ticks[from - 1];
    for (int call = from; call < to; call++) {
      int at = places[call];
      entered += ticksLater(array, at);
      long time = lane.time(entered);
      long returned = time + lane.nanos(lane.fraction(entered), ticksLater(array, at + OPERATION));
      ticks[call] = entered;
      run.putTimes(call, time, time, time, returned);
    }
  }

  /** Without spans, the Coll's number is whatever lies there, and is never looked at. */
  private void arguments(byte[] array, int from, int to) {
    int countAt = layout.operation + BriefDecoder.COUNT_AT;
    int seqAt = layout.seq;
    int buffersAt = layout.buffers;
    for (int call = from; call < to; call++) {
      int at = places[call];
      run.putArguments(
          call,
          ticks[call],
          longAt(array, at + countAt),
          longAt(array, at + buffersAt),
          longAt(array, at + buffersAt + Long.BYTES),
          Integer.toUnsignedLong((int) longAt(array, at + seqAt)));
    }
  }

  /** Gives calls the numbers of their forms, and returns the first whose form is new. */
  private int knownForms(byte[] array, int from, int to) {
    int known = run.forms() * KEY;
    for (int call = from; call < to; call++) {
      int at = places[call];
      long kindAndPlan = kindAndPlan(array, at);
      long peerAndReduction = peerAndReduction(array, at);
      long countBeyond = countBeyond(array, at, places[call + 1]);
      int form = 0;
      int key = 0;
      while (keys[key] != kindAndPlan
          || keys[key + 2] != countBeyond
          || keys[key + 1] != peerAndReduction) {
        form++;
        key += KEY;
        if (key == known) {
          return call;
        }
      }
      run.putForm(call, form);
    }
    return to;
  }

  private long kindAndPlan(byte[] array, int at) {
    long plan = spans ? longAt(array, at + layout.seq) & ~0xffff_ffffL : 0;
    return plan
        | Integer.toUnsignedLong((int) longAt(array, at + layout.operation + BriefDecoder.KIND_AT));
  }

  private long peerAndReduction(byte[] array, int at) {
    return longAt(array, at + layout.operation + BriefDecoder.PEER_AT);
  }

  /** What the Coll span's count adds to the call's. Only the longer calls have one. */
  private long countBeyond(byte[] array, int at, int end) {
    return end - at >= OPERATION + PlainCallDecoder.LARGEST_REST
        ? longAt(array, at + layout.seq + Long.BYTES)
            - longAt(array, at + layout.operation + BriefDecoder.COUNT_AT)
        : 0;
  }

  /** It leaves a damaged record to be met on its own, after the calls before it have gone out. */
  private boolean newForm(byte[] array, int call) {
    int at = places[call] + layout.operation;
    if (run.forms() == PlainRun.MOST_FORMS
        || OpKind.ofCode(array[at + BriefDecoder.KIND_AT] & 0xff).isEmpty()) {
      return false;
    }
    Operation earlier = first.operation();
    long id = earlier.id() + (long) call * ids * RawRecord.ID_STEP;
    long time = context.time(ticks[call]);
    Operation own = BriefDecoder.operation(array, at, time, id, earlier.thread(), earlier, call);
    boolean plugin = layout == Layout.PLUGIN;
    if (!(plugin ? PluginCallDecoder.isOrdinary(own) : PlainCallDecoder.isOrdinary(own))
        || !PlainRun.admits(own)) {
      return false;
    }
    int rest = at + OPERATION;
    run.putForm(call, run.forms());
    addForm(
        plugin
            ? PluginCallDecoder.withRest(array, rest, own, ticks[call], context)
            : PlainCallDecoder.withBriefRest(
                array, rest, places[call + 1] - rest, own, ticks[call], context),
        places[call]);
    return true;
  }

  /** Takes the form of a call that starts there, or would if its operation were brief. */
  private void addForm(PlainCall call, int at) {
    int key = run.forms() * KEY;
    keys[key] = kindAndPlan(source.bytes(), at);
    keys[key + 1] = peerAndReduction(source.bytes(), at);
    keys[key + 2] = spans ? call.coll().count() - call.operation().count() : 0;
    run.addForm(call);
  }
}

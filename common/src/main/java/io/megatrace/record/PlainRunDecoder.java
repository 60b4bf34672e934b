package io.megatrace.record;

import static io.megatrace.record.PlainCallDecoder.COLL_AT;
import static io.megatrace.record.PlainCallDecoder.OPERATION;
import static io.megatrace.record.PlainCallDecoder.RETURN;
import static io.megatrace.record.PlainCallDecoder.STOP;
import static io.megatrace.record.PlainCallDecoder.TICKS;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;

/**
 * Gathers the plain calls that continue one into a {@link PlainRun}. Only the first call of each
 * form becomes events; of the rest it reads what may differ, and compares all else.
 */
public final class PlainRunDecoder {
  /** A form is told by so many numbers. */
  private static final int KEY = 4;

  private final RecordDecoder decoder;
  private final PlainRun.Builder run = new PlainRun.Builder();
  private final long[] keys = new long[PlainRun.MOST_FORMS * KEY];
  private LaneContext context;
  private PlainCall first;
  private int seatAndFrame;
  private long idStride;

  /** For the lane that this decoder reads. */
  public PlainRunDecoder(RecordDecoder decoder) {
    this.decoder = decoder;
  }

  /** Starts with the call that was just decoded, and returns whether a run can begin with it. */
  public boolean begin(RawRecord raw, PlainCall call, LaneContext lane)
      throws MalformedRecordException {
    run.clear();
    context = lane;
    first = call;
    seatAndFrame = raw.seatAndFrame();
    return PlainRun.admits(call.operation()) && take(raw, raw.end() - raw.start());
  }

  /**
   * Adds the call at a place in the array, if there is one that continues the run. Either way no
   * record is loaded afterwards.
   *
   * @param records how many records from there on the writer has counted as whole
   * @param bytes how much of the array is filled from there on
   * @return its length, or 0
   */
  public int add(RawRecord raw, int at, long records, int bytes) throws MalformedRecordException {
    raw.moveTo(at);
    int size =
        run.size() < PlainRun.Builder.CAPACITY ? PlainCallDecoder.length(raw, records, bytes) : 0;
    return size > 0 && continues(raw, size) && take(raw, size) ? size : 0;
  }

  /** The run, or null if no call has continued the first. */
  public PlainRun finish() {
    if (run.size() < 2) {
      return null;
    }
    PlainRun whole = run.build(idStride);
    decoder.passedOver(whole.operation(whole.size() - 1));
    return whole;
  }

  private boolean continues(RawRecord raw, int size) {
    Operation operation = first.operation();
    long id = raw.id();
    if (run.size() == 1) {
      idStride = id - operation.id();
    }
    return id == operation.id() + run.size() * idStride
        && idStride > 0
        && raw.seatAndFrame() == seatAndFrame
        && (size == OPERATION + RETURN ? 0 : raw.idOf(OPERATION) - id) == first.idStep()
        && raw.longAt(RecordDecoder.COMM_AT) == operation.comm()
        && raw.longAt(RecordDecoder.SEQUENCE_AT) == operation.sequence() + run.size()
        && raw.longAt(RecordDecoder.OTHERS_AT) == operation.opCount() - operation.sequence()
        && raw.idAt(RecordDecoder.GROUP_AT) == 0;
  }

  private boolean take(RawRecord raw, int size) throws MalformedRecordException {
    long ticks = raw.ticks();
    long time = context.time(ticks);
    long returned = context.time(raw.longAt(size - RETURN + TICKS));
    long started = time;
    long stopped = time;
    if (first.hasSpans()) {
      started = context.time(raw.longAt(COLL_AT + TICKS));
      stopped = context.time(raw.longAt(size - RETURN - 2 * STOP + TICKS));
    }
    int form = PlainCallDecoder.isShort(time, returned) ? form(raw, size) : -1;
    if (form < 0 || !run.add(form, time, started, stopped, returned)) {
      return false;
    }
    run.arguments(
        ticks,
        raw.longAt(RecordDecoder.COUNT_AT),
        raw.longAt(RecordDecoder.SEND_AT),
        raw.longAt(RecordDecoder.RECV_AT),
        first.hasSpans() ? SpanDecoder.shortSeq(raw, COLL_AT) : 0);
    return true;
  }

  /** The number of the call's form, which is added if it is new; -1 if it cannot be. */
  private int form(RawRecord raw, int size) throws MalformedRecordException {
    long stream = raw.longAt(RecordDecoder.STREAM_AT);
    long peerAndReduction = raw.longAt(RecordDecoder.PEER_AT);
    long kindAndPlan = (long) raw.intAt(RecordDecoder.KIND_AT) << Integer.SIZE;
    long countBeyond = 0;
    if (first.hasSpans()) {
      long count = raw.longAt(RecordDecoder.COUNT_AT);
      int collSize = size - COLL_AT - 2 * STOP - RETURN;
      kindAndPlan |= Integer.toUnsignedLong(SpanDecoder.shortPlan(raw, COLL_AT));
      countBeyond = SpanDecoder.shortCount(raw, COLL_AT, collSize, count) - count;
    }
    int form = 0;
    int at = 0;
    for (; form < run.forms(); form++, at += KEY) {
      if (keys[at] == kindAndPlan
          && keys[at + 1] == stream
          && keys[at + 2] == peerAndReduction
          && keys[at + 3] == countBeyond) {
        return form;
      }
    }
    if (form == PlainRun.MOST_FORMS || !addForm(raw, size)) {
      return -1;
    }
    keys[at] = kindAndPlan;
    keys[at + 1] = stream;
    keys[at + 2] = peerAndReduction;
    keys[at + 3] = countBeyond;
    return form;
  }

  /** It leaves a damaged record to be met on its own, after the calls before it have gone out. */
  private boolean addForm(RawRecord raw, int size) throws MalformedRecordException {
    PlainCall call = first;
    if (run.size() > 0) {
      if (OpKind.ofCode(raw.byteAt(RecordDecoder.KIND_AT)).isEmpty()) {
        return false;
      }
      raw.loaded(raw.start(), OPERATION);
      Operation operation = (Operation) decoder.decode(raw, context);
      call = PlainCallDecoder.decode(raw, operation, context, first.size(), size);
    }
    if (call == null || !PlainRun.admits(call.operation())) {
      return false;
    }
    run.addForm(call);
    return true;
  }
}

package io.megatrace.record;

import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;

/**
 * Recognizes the records that {@code quick.h} and {@code calls.h} write for an ordinary call. It
 * checks every field that a {@link PlainCall} leaves out, and passes on whatever differs.
 */
public final class PlainCallDecoder {
  private static final int OPERATION = 100;
  private static final int GROUP_API = 36;
  private static final int API = 32;
  private static final int COLL = 40;
  private static final int COUNTED_COLL = 48;
  private static final int STOP = 24;
  private static final int RETURN = 28;

  /** The most bytes that a plain call takes. */
  public static final int LARGEST = OPERATION + GROUP_API + API + COUNTED_COLL + 3 * STOP + RETURN;

  /** Other threads' events of the same time come after the whole call, so it must be short. */
  private static final long LONGEST_NANOS = 200_000;

  private static final int ID = 8;
  private static final int TICKS = 16;
  private static final int BODY = RawRecord.BODY;

  /** A depth of one, and not captured. */
  private static final int LONE = 1;

  private PlainCallDecoder() {}

  /**
   * The call that begins with the loaded record, which then reaches to the call's end; else null.
   *
   * @param operation what the record decoded to
   * @param records how many records, this one included, the writer has counted as whole
   * @param bytes how much of the array is filled, from this record's start
   */
  public static PlainCall decode(
      RawRecord raw, Operation operation, LaneContext context, long records, int bytes) {
    boolean ordinary =
        (operation.flags() & ~Operation.BCAST) == Operation.PRELOAD
            && operation.id() != 0
            && raw.longAt(0) == head('o', OPERATION)
            && records >= 2
            && bytes >= OPERATION + RETURN;
    if (!ordinary) {
      return null;
    }
    if (returns(raw, OPERATION)) {
      PlainCall call = new PlainCall(operation, context.time(raw.longAt(OPERATION + TICKS)));
      return ifShort(call, raw, OPERATION + RETURN);
    }
    return records >= 8 ? withSpans(raw, operation, context, bytes) : null;
  }

  private static PlainCall withSpans(
      RawRecord raw, Operation operation, LaneContext context, int bytes) {
    final int group = OPERATION;
    final int api = group + GROUP_API;
    final int coll = api + API + STOP;
    int collSize = raw.longAt(coll) == head('l', COLL) ? COLL : COUNTED_COLL;
    int collStop = coll + collSize;
    int groupStop = collStop + STOP;
    int result = groupStop + STOP;
    long own = raw.longAt(ID);
    long step = raw.longAt(group + ID) - own;
    long ticks = raw.ticks();
    long idStep = raw.idOf(group) - operation.id();
    boolean plain =
        result + RETURN <= bytes
            && idStep > 0
            && step == idStep << RawRecord.ID_SHIFT
            && raw.idOf(coll) == operation.id() + 3 * idStep
            && is(raw, group, head('p', GROUP_API), own + step, ticks)
            && raw.longAt(group + BODY) == operation.comm()
            && operation.comm() != 0
            && raw.intAt(group + BODY + Long.BYTES) == LONE
            && is(raw, api, head('a', API), own + 2 * step, ticks)
            && raw.idAt(api + BODY) == operation.id() + idStep
            && is(raw, api + API, head('e', STOP), own + 2 * step, ticks)
            && is(raw, coll, head('l', collSize), own + 3 * step)
            && raw.idAt(coll + BODY) == operation.id() + 2 * idStep
            && is(raw, collStop, head('e', STOP), own + 3 * step)
            && is(raw, groupStop, head('e', STOP), own + step, raw.longAt(result + TICKS))
            && returns(raw, result);
    if (!plain) {
      return null;
    }
    PlainCall call =
        new PlainCall(
            operation,
            context.time(raw.longAt(result + TICKS)),
            idStep,
            SpanDecoder.shortColl(raw, coll, collSize, operation),
            context.time(raw.longAt(coll + TICKS)),
            context.time(raw.longAt(collStop + TICKS)));
    return ifShort(call, raw, result + RETURN);
  }

  private static PlainCall ifShort(PlainCall call, RawRecord raw, int size) {
    if (call.returned() - call.operation().time() > LONGEST_NANOS) {
      return null;
    }
    raw.extend(size);
    return call;
  }

  private static boolean returns(RawRecord raw, int at) {
    return is(raw, at, head('r', RETURN), raw.longAt(ID)) && raw.intAt(at + BODY) == 0;
  }

  private static boolean is(RawRecord raw, int at, long head, long id, long ticks) {
    return is(raw, at, head, id) && raw.longAt(at + TICKS) == ticks;
  }

  private static boolean is(RawRecord raw, int at, long head, long id) {
    return raw.longAt(at) == head && raw.longAt(at + ID) == id;
  }

  /** The first eight bytes of a record that has no text. */
  private static long head(char letter, int size) {
    return size - RawRecord.PAYLOAD | (0x8000c1L | letter << 8 | (size - 8L) << 24) << 32;
  }
}

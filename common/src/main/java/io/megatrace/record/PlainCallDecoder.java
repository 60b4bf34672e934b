package io.megatrace.record;

import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;

/**
 * Recognizes the records that {@code quick.h} and {@code calls.h} write for an ordinary call. It
 * checks every field that a {@link PlainCall} leaves out, and passes on whatever differs.
 */
public final class PlainCallDecoder {
  static final int OPERATION = 100;
  static final int STOP = 24;
  static final int RETURN = 28;
  private static final int GROUP_API = 36;
  private static final int API = 32;
  private static final int COLL = 40;
  private static final int COUNTED_COLL = 48;
  private static final int API_AT = OPERATION + GROUP_API;
  static final int COLL_AT = API_AT + API + STOP;

  /** The most bytes that a plain call takes. */
  public static final int LARGEST = OPERATION + GROUP_API + API + COUNTED_COLL + 3 * STOP + RETURN;

  /** Other threads' events of the same time come after the whole call, so it must be short. */
  private static final long LONGEST_NANOS = 200_000;

  private static final int ID = 8;
  static final int TICKS = 16;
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
    int size = operation.is(Operation.RECOVERED) ? 0 : length(raw, records, bytes);
    long returned = size == 0 ? 0 : context.time(raw.longAt(size - RETURN + TICKS));
    if (size == 0 || !isShort(operation.time(), returned)) {
      return null;
    }
    raw.extend(size);
    if (size == OPERATION + RETURN) {
      return new PlainCall(operation, returned);
    }
    int collStop = size - RETURN - 2 * STOP;
    return new PlainCall(
        operation,
        returned,
        raw.idOf(OPERATION) - operation.id(),
        SpanDecoder.shortColl(raw, COLL_AT, collStop - COLL_AT, operation),
        context.time(raw.longAt(COLL_AT + TICKS)),
        context.time(raw.longAt(collStop + TICKS)));
  }

  static boolean isShort(long entered, long returned) {
    return returned - entered <= LONGEST_NANOS;
  }

  /** The bytes of the plain call that starts at the record, however long it took; else 0. */
  static int length(RawRecord raw, long records, int bytes) {
    boolean ordinary =
        records >= 2
            && bytes >= OPERATION + RETURN
            && raw.longAt(0) == head('o', OPERATION)
            && (raw.byteAt(RecordDecoder.FLAGS_AT) & ~Operation.BCAST) == Operation.PRELOAD
            && raw.id() != 0;
    if (!ordinary) {
      return 0;
    }
    if (returns(raw, OPERATION)) {
      return OPERATION + RETURN;
    }
    return records >= 8 ? lengthWithSpans(raw, bytes) : 0;
  }

  private static int lengthWithSpans(RawRecord raw, int bytes) {
    final int group = OPERATION;
    int collSize = raw.longAt(COLL_AT) == head('l', COLL) ? COLL : COUNTED_COLL;
    int collStop = COLL_AT + collSize;
    int groupStop = collStop + STOP;
    int result = groupStop + STOP;
    long own = raw.longAt(ID);
    long step = raw.longAt(group + ID) - own;
    long ticks = raw.ticks();
    long id = raw.id();
    long idStep = raw.idOf(group) - id;
    long comm = raw.longAt(RecordDecoder.COMM_AT);
    boolean plain =
        result + RETURN <= bytes
            && idStep > 0
            && step == idStep << RawRecord.ID_SHIFT
            && raw.idOf(COLL_AT) == id + 3 * idStep
            && is(raw, group, head('p', GROUP_API), own + step, ticks)
            && raw.longAt(group + BODY) == comm
            && comm != 0
            && raw.intAt(group + BODY + Long.BYTES) == LONE
            && is(raw, API_AT, head('a', API), own + 2 * step, ticks)
            && raw.idAt(API_AT + BODY) == id + idStep
            && is(raw, API_AT + API, head('e', STOP), own + 2 * step, ticks)
            && is(raw, COLL_AT, head('l', collSize), own + 3 * step)
            && raw.idAt(COLL_AT + BODY) == id + 2 * idStep
            && is(raw, collStop, head('e', STOP), own + 3 * step)
            && is(raw, groupStop, head('e', STOP), own + step, raw.longAt(result + TICKS))
            && returns(raw, result);
    return plain ? result + RETURN : 0;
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

package io.megatrace.record;

import static io.megatrace.record.BriefDecoder.COLL;
import static io.megatrace.record.BriefDecoder.COUNTED_COLL;
import static io.megatrace.record.RawRecord.ID;
import static io.megatrace.record.RawRecord.longAt;
import static io.megatrace.record.RawRecord.ticksLater;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;

/**
 * Recognizes the <em>rest</em> of an ordinary call, after its operation: {@code r}, {@code R} or
 * {@code PALEF}, or what {@link PluginCallDecoder} knows. It checks every field that a {@link
 * PlainCall} leaves out, and passes on whatever differs.
 */
public final class PlainCallDecoder {
  /** The size of a brief record that is all head. */
  static final int BARE = RawRecord.BRIEF_BODY;

  // In a rest with spans: where the Coll starts, and what follows that.
  static final int COLL_AT = 2 * BARE;
  static final int TAIL = 2 * BARE;
  static final int LARGEST_REST = COLL_AT + COUNTED_COLL + TAIL;

  /** The most bytes that a plain call takes from its operation on, or in a run. */
  public static final int LARGEST = RecordDecoder.OPERATION + PluginCallDecoder.REST;

  /** Other threads' events of the same time come after the whole call, so it must be short. */
  static final long LONGEST_NANOS = 200_000;

  private static final int RETURN = 28;

  // A brief record's distances with no ticks, by whose id it has.
  private static final int OF_OPERATION = 0x08a;
  private static final int OF_GROUP = 0x18a;
  private static final int OF_API = 0x28a;
  private static final int OF_COLL = 0x38a;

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
    int own = ownSize(raw);
    boolean usual = hasUsualHead(raw) && isOrdinary(operation);
    int rest = usual && records >= 2 ? restAfter(raw, records) : 0;
    if (rest == 0 || own + rest > bytes) {
      return null;
    }
    PlainCall call =
        rest == RETURN
            ? new PlainCall(operation, context.time(raw.longAt(own + RawRecord.TICKS)))
            : withBriefRest(raw.bytes(), raw.end(), rest, operation, raw.ticks(), context);
    return claim(raw, call, own + rest);
  }

  /**
   * The same for a call that only the plugin saw, which begins one event before its operation.
   *
   * @param before the lane's previous event on that seat, or null
   */
  public static PlainCall decodeAfter(
      Event before,
      RawRecord raw,
      Operation operation,
      LaneContext context,
      long records,
      int bytes) {
    int size = ownSize(raw) + PluginCallDecoder.REST;
    if (records < 6
        || size > bytes
        || !hasUsualHead(raw)
        || !PluginCallDecoder.isOrdinary(operation)
        || !PluginCallDecoder.isRest(raw.bytes(), raw.end(), raw.idField(), raw.ticks())) {
      return null;
    }
    PlainCall call =
        PluginCallDecoder.withRest(raw.bytes(), raw.end(), operation, raw.ticks(), context);
    return call.groupStart(operation.time()).equals(before) ? claim(raw, call, size) : null;
  }

  private static int ownSize(RawRecord raw) {
    return raw.isBrief() ? BriefDecoder.OPERATION : RecordDecoder.OPERATION;
  }

  private static boolean hasUsualHead(RawRecord raw) {
    return raw.longAt(0) == head(raw.letter(), ownSize(raw));
  }

  /**
   * The call, whose records become part of the loaded one; or null if it is not plain after all.
   */
  private static PlainCall claim(RawRecord raw, PlainCall call, int size) {
    Operation operation = call.operation();
    if (call.returned() - operation.time() > LONGEST_NANOS
        || (call.hasSpans() && operation.comm() == 0)) {
      return null;
    }
    raw.extend(size);
    return call;
  }

  static boolean isOrdinary(Operation operation) {
    return (operation.flags() & ~Operation.BCAST) == Operation.PRELOAD && operation.id() != 0;
  }

  /** The call of an operation with these ticks, whose rest has been checked. */
  static PlainCall withBriefRest(
      byte[] array, int at, int rest, Operation operation, long ticks, LaneContext context) {
    long returned = context.time(ticks + ticksLater(array, at + rest - BARE));
    if (rest == BARE) {
      return new PlainCall(operation, returned);
    }
    return new PlainCall(
        operation,
        returned,
        RawRecord.ID_STEP,
        BriefDecoder.coll(array, at + COLL_AT, rest - COLL_AT - TAIL, operation),
        context.time(ticks + ticksLater(array, at + COLL_AT)),
        context.time(ticks + ticksLater(array, at + rest - TAIL)));
  }

  private static int restAfter(RawRecord raw, long records) {
    byte[] array = raw.bytes();
    int at = raw.end();
    if (longAt(array, at) == head('r', RETURN)) {
      boolean well =
          longAt(array, at + ID) == raw.idField()
              && RawRecord.intAt(array, at + RawRecord.BODY) == 0;
      return well ? RETURN : 0;
    }
    int rest = restWithoutSpans(array, at);
    return rest == 0 && records >= 8 ? restWithSpans(array, at) : rest;
  }

  /** The bytes of a brief return at this place, or 0. It may look beyond what is filled. */
  static int restWithoutSpans(byte[] array, int at) {
    return longAt(array, at) == head('R', BARE) && whose(array, at) == OF_OPERATION ? BARE : 0;
  }

  /** The same for a rest with spans. The farthest read comes first, to spare checks of bounds. */
  static int restWithSpans(byte[] array, int at) {
    boolean begins =
        whose(array, at + COLL_AT) == OF_COLL
            && longAt(array, at) == head('P', BARE)
            && (int) longAt(array, at + ID) == OF_GROUP
            && longAt(array, at + BARE) == head('A', BARE)
            && (int) longAt(array, at + BARE + ID) == OF_API;
    return begins ? restFromColl(array, at + COLL_AT) : 0;
  }

  private static int restFromColl(byte[] array, int at) {
    long coll = longAt(array, at);
    if (coll == head('L', COLL)) {
      return isTail(array, at + COLL) ? COLL_AT + COLL + TAIL : 0;
    }
    return coll == head('L', COUNTED_COLL) && isTail(array, at + COUNTED_COLL) ? LARGEST_REST : 0;
  }

  private static boolean isTail(byte[] array, int at) {
    return whose(array, at + BARE) == OF_GROUP
        && longAt(array, at) == head('E', BARE)
        && whose(array, at) == OF_COLL
        && longAt(array, at + BARE) == head('F', BARE);
  }

  /** The distances of the brief record at this place, without the ticks. */
  static int whose(byte[] array, int at) {
    return (int) longAt(array, at + ID) & (1 << RawRecord.BRIEF_TICKS_SHIFT) - 1;
  }

  /** The first eight bytes of a record that has no text. */
  static long head(char letter, int size) {
    return size - RawRecord.PAYLOAD | (0x8000c1L | letter << 8 | (size - 8L) << 24) << 32;
  }
}

package io.megatrace.record;

import static io.megatrace.record.PlainCallDecoder.BARE;
import static io.megatrace.record.PlainCallDecoder.head;
import static io.megatrace.record.RawRecord.BODY;
import static io.megatrace.record.RawRecord.ID;
import static io.megatrace.record.RawRecord.TICKS;
import static io.megatrace.record.RawRecord.intAt;
import static io.megatrace.record.RawRecord.longAt;
import static io.megatrace.record.RawRecord.ticksLater;

import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;

/**
 * Recognizes an ordinary call that only the plugin saw: a <em>lead</em> of {@code p}, the
 * operation, and a <em>rest</em> of {@code aelEe}. It mirrors {@code quick.h}, and checks every
 * field that a {@link PlainCall} leaves out. Ids are given as {@link RawRecord#idField} does.
 */
final class PluginCallDecoder {
  static final int LEAD = 36;

  // The sizes of the rest's records, and their places.
  private static final int API = 32;
  private static final int COLL = 64;
  private static final int COLL_AT = API + BODY;
  private static final int COLL_STOP_AT = COLL_AT + COLL;
  private static final int GROUP_STOP_AT = COLL_STOP_AT + BARE;
  static final int REST = GROUP_STOP_AT + BODY;

  // The Coll span's fields in the rest: its number, plan and count, and its two buffers.
  static final int SEQ_AT = COLL_AT + 32;
  static final int SEND_AT = COLL_AT + 48;

  /** The distances of a brief record with the Coll span's id. */
  private static final int OF_COLL = 0x28a;

  private PluginCallDecoder() {}

  static boolean isOrdinary(Operation operation) {
    return operation.flags() == 0
        && (operation.sendBuffer() | operation.recvBuffer()) == 0
        && operation.id() != 0
        && PlainRun.admits(operation);
  }

  /** Whether a lone call's GroupApi span starts here, for an operation with this id and ticks. */
  static boolean isLead(byte[] array, int at, long id, long ticks, long comm) {
    return intAt(array, at + BODY + Long.BYTES) == 1
        && is(array, at, head('p', LEAD), id - RawRecord.ID_FIELD_STEP)
        && longAt(array, at + TICKS) == ticks
        && longAt(array, at + BODY) == comm;
  }

  /** The same for the rest. It may look beyond what is filled. */
  static boolean isRest(byte[] array, int at, long id, long ticks) {
    long group = id - RawRecord.ID_FIELD_STEP;
    long api = id + RawRecord.ID_FIELD_STEP;
    return is(array, at + GROUP_STOP_AT, head('e', BODY), group)
        && is(array, at, head('a', API), api)
        && longAt(array, at + TICKS) == ticks
        && longAt(array, at + BODY) == group >>> Byte.SIZE
        && is(array, at + API, head('e', BODY), api)
        && longAt(array, at + API + TICKS) == ticks
        && is(array, at + COLL_AT, head('l', COLL), api + RawRecord.ID_FIELD_STEP)
        && longAt(array, at + COLL_AT + BODY) == api >>> Byte.SIZE
        && longAt(array, at + COLL_STOP_AT) == head('E', BARE)
        && PlainCallDecoder.whose(array, at + COLL_STOP_AT) == OF_COLL;
  }

  /** The call of an operation with these ticks, whose rest has been checked. */
  static PlainCall withRest(
      byte[] array, int at, Operation operation, long ticks, LaneContext context) {
    return new PlainCall(
        operation,
        context.time(endTicks(array, at)),
        RawRecord.ID_STEP,
        SpanDecoder.collOf(
            operation,
            Integer.toUnsignedLong(intAt(array, at + SEQ_AT)),
            intAt(array, at + SEQ_AT + Integer.BYTES),
            longAt(array, at + SEQ_AT + Long.BYTES),
            longAt(array, at + SEND_AT),
            longAt(array, at + SEND_AT + Long.BYTES)),
        context.time(collTicks(array, at)),
        context.time(ticks + collStopsLater(array, at)));
  }

  static long collTicks(byte[] array, int rest) {
    return longAt(array, rest + COLL_AT + TICKS);
  }

  /** In ticks after the operation. */
  static int collStopsLater(byte[] array, int rest) {
    return ticksLater(array, rest + COLL_STOP_AT);
  }

  static long endTicks(byte[] array, int rest) {
    return longAt(array, rest + GROUP_STOP_AT + TICKS);
  }

  private static boolean is(byte[] array, int at, long head, long id) {
    return longAt(array, at + ID) == id && longAt(array, at) == head;
  }
}

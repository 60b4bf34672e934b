package io.megatrace.record;

import static io.megatrace.record.RawRecord.intAt;
import static io.megatrace.record.RawRecord.longAt;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;

/** Decodes the records that lean on the lane's last operation. It mirrors {@code brief.h}. */
final class BriefDecoder {
  // An operation's fields, and its size. The peer is followed by the reduction, and the kind by the
  // flags and the type.
  static final int COUNT_AT = 12;
  static final int SEND_AT = 20;
  static final int RECV_AT = 28;
  static final int PEER_AT = 36;
  static final int KIND_AT = 44;
  static final int OPERATION = 48;

  // A Coll span's fields, and its sizes without and with a count.
  static final int SEQ_AT = 12;
  static final int PLAN_AT = 16;
  static final int COLL = 20;
  static final int COUNTED_COLL = 28;

  private static final OpKind[] KINDS = OpKind.values();
  private static final SpanDetail LONE = new SpanDetail.GroupApi(false, 1);

  private BriefDecoder() {}

  /** The record's event, or null for a kind that has none in this release. */
  static Event decode(RawRecord raw, long time, int thread, Operation last)
      throws MalformedRecordException {
    if (last == null) {
      throw new MalformedRecordException("a record refers to an operation that is not there");
    }
    long id = raw.id();
    return switch (raw.letter()) {
      case 'O' -> {
        raw.require(OPERATION);
        raw.choice(raw.byteAt(KIND_AT), KINDS);
        yield operation(raw.bytes(), raw.start(), time, id, thread, last, 1);
      }
      case 'P' -> new SpanStart(time, id, 0, thread, SpanType.GROUP_API, last.comm(), 0, LONE);
      case 'A' -> child(time, id, thread, SpanType.COLL_API, last, SpanDetail.Api.repeating(last));
      case 'L' -> {
        raw.require(COLL);
        SpanDetail coll = coll(raw.bytes(), raw.start(), raw.bodyEnd(), last);
        yield child(time, id, thread, SpanType.COLL, last, coll);
      }
      case 'E', 'F' -> new SpanStop(time, id);
      case 'R' -> new Return(time, id, 0);
      default -> null;
    };
  }

  /** The operation at this place, of a known kind, which comes so many after an earlier one. */
  static Operation operation(
      byte[] array, int at, long time, long id, int thread, Operation earlier, int after) {
    int kindFlagsAndType = intAt(array, at + KIND_AT);
    return new Operation(
        time,
        id,
        thread,
        earlier.comm(),
        KINDS[kindFlagsAndType & 0xff],
        earlier.opCount() + after,
        earlier.sequence() + after,
        longAt(array, at + COUNT_AT),
        kindFlagsAndType >> Short.SIZE,
        intAt(array, at + PEER_AT + Integer.BYTES),
        intAt(array, at + PEER_AT),
        earlier.stream(),
        longAt(array, at + SEND_AT),
        longAt(array, at + RECV_AT),
        earlier.group(),
        kindFlagsAndType >> Byte.SIZE & 0xff);
  }

  /** The detail of the Coll span at this place, whose body ends after {@code size} bytes. */
  static SpanDetail.Coll coll(byte[] array, int at, int size, Operation call) {
    return SpanDecoder.collOf(
        call,
        Integer.toUnsignedLong(intAt(array, at + SEQ_AT)),
        intAt(array, at + PLAN_AT),
        size >= COUNTED_COLL ? longAt(array, at + COLL) : call.count(),
        call.sendBuffer(),
        call.recvBuffer());
  }

  private static SpanStart child(
      long time, long id, int thread, SpanType type, Operation call, SpanDetail detail) {
    return new SpanStart(
        time, id, id - RawRecord.ID_STEP, thread, type, call.comm(), call.id(), detail);
  }
}

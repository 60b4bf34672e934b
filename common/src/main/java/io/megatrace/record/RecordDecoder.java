package io.megatrace.record;

import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import java.util.List;

/** Turns one lane's records into events. It mirrors {@code records.h} and {@code marks.c}. */
public final class RecordDecoder {
  /** The letter of a record that says of an earlier operation that it was only captured. */
  public static final char CAPTURED = 'g';

  // An operation's size and fields.
  static final int OPERATION = 100;
  private static final int COMM_AT = 24;
  private static final int SEQUENCE_AT = 32;
  private static final int OTHERS_AT = 40;
  private static final int COUNT_AT = 48;
  private static final int STREAM_AT = 56;
  private static final int SEND_AT = 64;
  private static final int RECV_AT = 72;
  private static final int GROUP_AT = 80;
  private static final int PEER_AT = 88;
  private static final int REDUCTION_AT = 92;
  private static final int KIND_AT = 96;
  private static final int FLAGS_AT = 97;
  private static final int TYPE_AT = 98;

  private static final OpKind[] KINDS = OpKind.values();
  private static final int ARGUMENTS_AT = 36;

  private record Function(String name, String signature) {}

  private final Function[] functions;
  private final int extraFlags;
  private Operation lastOperation;

  /**
   * Starts a lane.
   *
   * @param functionList the control file's {@code name:signature} lines
   * @param extraFlags to set on every operation
   */
  public RecordDecoder(String functionList, int extraFlags) {
    this.extraFlags = extraFlags;
    functions =
        functionList
            .lines()
            .map(line -> (line + ":").split(":", 3))
            .map(parts -> new Function(parts[0], parts[1]))
            .toArray(Function[]::new);
  }

  /** Whether the library counted the record among operations. */
  public static boolean countsAsOperation(RawRecord raw) {
    return raw.letter() == 'O'
        || raw.letter() == 'o' && (raw.byteAt(FLAGS_AT) & Operation.CAPTURED) == 0;
  }

  /** The record's event, or null for a kind that has none in this release. */
  public Event decode(RawRecord raw, LaneContext context) throws MalformedRecordException {
    long time = context.time(raw.ticks());
    int thread = context.thread();
    if (raw.isBrief()) {
      Event event = BriefDecoder.decode(raw, time, thread, lastOperation);
      lastOperation = event instanceof Operation operation ? operation : lastOperation;
      return event;
    }
    return switch (raw.letter()) {
      case 'o' -> operation(raw, time, thread);
      case 'r' -> result(raw, time);
      case 'e' -> new SpanStop(time, raw.id());
      case 'p' -> SpanDecoder.groupApi(raw, time, thread);
      case 'a', 'l' -> SpanDecoder.shortForm(raw, time, thread, lastOperation);
      case 's' -> SpanDecoder.longForm(raw, time, thread);
      default -> rarer(raw, time, thread);
    };
  }

  /** Notes the lane's last operation, which was read in another way. */
  void passedOver(Operation operation) {
    lastOperation = operation;
  }

  private Event rarer(RawRecord raw, long time, int thread) throws MalformedRecordException {
    return switch (raw.letter()) {
      case 'u' -> state(raw, time);
      case 'c' -> call(raw, time, thread);
      case 'b' -> commBegin(raw, time);
      case 'y' -> commReady(raw, time);
      case 'd' -> commEnd(raw, time);
      case 'm' -> mark(raw, time, thread);
      case 'k' -> new MarkMeta(time, raw.id(), raw.text(), raw.text());
      case 'n' -> new MarkEnd(time, raw.id());
      default -> null;
    };
  }

  private Operation operation(RawRecord raw, long time, int thread)
      throws MalformedRecordException {
    raw.require(OPERATION);
    long sequence = raw.longAt(SEQUENCE_AT);
    lastOperation =
        new Operation(
            time,
            raw.id(),
            thread,
            raw.longAt(COMM_AT),
            raw.choice(raw.byteAt(KIND_AT), KINDS),
            sequence + raw.longAt(OTHERS_AT),
            sequence,
            raw.longAt(COUNT_AT),
            raw.shortAt(TYPE_AT),
            raw.intAt(REDUCTION_AT),
            raw.intAt(PEER_AT),
            raw.longAt(STREAM_AT),
            raw.longAt(SEND_AT),
            raw.longAt(RECV_AT),
            raw.idAt(GROUP_AT),
            raw.byteAt(FLAGS_AT) | extraFlags);
    return lastOperation;
  }

  private static Return result(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(28);
    return new Return(time, raw.id(), raw.intAt(24));
  }

  private static SpanState state(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(36);
    return new SpanState(time, raw.id(), raw.intAt(32), raw.longAt(24));
  }

  private Call call(RawRecord raw, long time, int thread) throws MalformedRecordException {
    raw.require(ARGUMENTS_AT);
    Function function = raw.choiceAt(32, functions);
    raw.require(ARGUMENTS_AT + 8 * function.signature().length());
    Long[] arguments = new Long[function.signature().length()];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = raw.longAt(ARGUMENTS_AT + 8 * i);
    }
    return new Call(
        time,
        raw.id(),
        thread,
        function.name(),
        function.signature(),
        List.of(arguments),
        raw.longAt(24));
  }

  private static CommBegin commBegin(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(56);
    return new CommBegin(
        time,
        raw.id(),
        raw.longAt(24),
        raw.choiceAt(40, CommBegin.How.values()),
        raw.longAt(32),
        raw.intAt(44),
        orUnknown(raw.intAt(48)),
        orUnknown(raw.intAt(52)));
  }

  private static CommReady commReady(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(64);
    return new CommReady(
        time,
        raw.longAt(24),
        orUnknown(raw.intAt(48)),
        orUnknown(raw.intAt(52)),
        orUnknown(raw.intAt(56)),
        raw.longAt(32),
        raw.longAt(40),
        raw.text(),
        raw.intAt(60) != 0);
  }

  private static CommEnd commEnd(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(36);
    return new CommEnd(time, raw.longAt(24), raw.choiceAt(32, CommEnd.How.values()));
  }

  private static MarkBegin mark(RawRecord raw, long time, int thread)
      throws MalformedRecordException {
    raw.require(44);
    return new MarkBegin(
        time,
        raw.id(),
        raw.idAt(24),
        thread,
        raw.choiceAt(32, MarkBegin.Kind.values()),
        raw.text(),
        raw.intAt(36),
        raw.intAt(40));
  }

  /** A caller can pass any number for a size or a rank. */
  private static int orUnknown(int number) {
    return Math.max(number, Event.UNKNOWN);
  }
}

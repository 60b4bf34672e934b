package io.megatrace.record;

import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.Operation;
import java.util.List;

/** Turns one lane's records into rows. It mirrors {@code records.h} and {@code marks.c}. */
public final class RecordDecoder {
  /** The letter of a record that says of an earlier operation that it was only captured. */
  public static final char CAPTURED = 'g';

  private static final int ARGUMENTS_AT = 36;

  private record Function(String name, String signature) {}

  private final Function[] functions;
  private final OperationDecoder operations;
  private final SpanDecoder spans;

  /**
   * Starts a lane.
   *
   * @param functionList the control file's {@code name:signature} lines
   * @param extraFlags to set on every operation
   */
  public RecordDecoder(String functionList, int extraFlags) {
    operations = new OperationDecoder(extraFlags);
    spans = new SpanDecoder(operations);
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
        || raw.letter() == 'o' && (raw.byteAt(OperationDecoder.FLAGS_AT) & Operation.CAPTURED) == 0;
  }

  /** Adds the record to the batch as one row, or if it is malformed, adds nothing. */
  public void decode(RawRecord raw, LaneContext context, EventBatch batch)
      throws MalformedRecordException {
    long time = context.time(raw.ticks());
    int thread = context.thread();
    switch (raw.letter()) {
      case 'o' -> operations.full(raw, time, thread, batch);
      case 'O' -> operations.brief(raw, time, thread, batch);
      case 'r' -> {
        raw.require(28);
        batch.add(EventBatch.RETURN, time, raw.id()).put(raw.intAt(24));
      }
      case 'R' -> batch.add(EventBatch.RETURN, time, raw.id()).put(0);
      case 'p' -> spans.groupApi(raw, time, thread, batch);
      case 'P' -> spans.briefGroupApi(raw, time, thread, batch);
      case 'a', 'A' -> spans.collApi(raw, time, thread, batch);
      case 'l', 'L' -> spans.coll(raw, time, thread, batch);
      case 's' -> spans.longForm(raw, time, thread, batch);
      case 'u' -> {
        raw.require(36);
        batch.add(EventBatch.SPAN_STATE, time, raw.id()).put(raw.intAt(32)).put(raw.longAt(24));
      }
      case 'e', 'E', 'F' -> batch.add(EventBatch.SPAN_STOP, time, raw.id());
      default -> {
        Event event = whole(raw, time, context);
        if (event == null) {
          batch.add(EventBatch.EMPTY, time, 0);
        } else {
          batch.add(event);
        }
      }
    }
  }

  /** The event of a record whose row has no columns, or null if it has none in this release. */
  private Event whole(RawRecord raw, long time, LaneContext context)
      throws MalformedRecordException {
    return switch (raw.letter()) {
      case 'c' -> call(raw, time, context.thread());
      case 'b' -> commBegin(raw, time);
      case 'y' -> commReady(raw, time);
      case 'd' -> commEnd(raw, time);
      case 'w' -> asyncError(raw, time);
      case 'm' -> mark(raw, time, context.thread());
      case 'k' -> new MarkMeta(time, raw.id(), raw.text(), raw.text());
      case 'n' -> new MarkEnd(time, raw.id());
      case 'j' -> ProgressDecoder.progress(raw, context);
      case 'i' -> ProgressDecoder.status(raw, time);
      case 'z' -> new Loss(time, 1, 1, Loss.Cause.TOO_MANY_COMMUNICATORS);
      default -> null;
    };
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

  private static AsyncError asyncError(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(36);
    return new AsyncError(time, raw.longAt(24), raw.intAt(32), raw.text());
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

package io.megatrace.store.history;

import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Return;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.record.EventBatch;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Reads what an {@link EventEncoder} wrote, field for field. */
final class EventDecoder {
  private static final OpKind[] KINDS = OpKind.values();
  private static final GpuProgress.State[] PROGRESS_STATES = GpuProgress.State.values();
  private static final SpanType[] SPAN_TYPES = SpanType.values();
  private static final MarkBegin.Kind[] MARK_KINDS = MarkBegin.Kind.values();

  private final FieldReader in = new FieldReader();
  private final Model model;

  /** Where an operation or the start of a span is put together. */
  private final EventBatch row = new EventBatch();

  /** What is left of the last table. */
  private final Deque<Event> table = new ArrayDeque<>();

  EventDecoder(int version) {
    model = new Model(version);
  }

  void load(byte[] block) {
    in.load(block);
  }

  boolean hasNext() {
    return in.remaining() > 0 || !table.isEmpty();
  }

  Event next() throws IOException {
    if (table.isEmpty() && in.beginTable()) {
      new TableDecoder(in, this::single).read(table::add);
    }
    return table.isEmpty() ? single() : table.remove();
  }

  private Event single() throws IOException {
    int shape = in.begin();
    long time = in.time;
    return switch (shape) {
      case Fields.OPERATION -> operation(time);
      case Fields.CALL -> call(time);
      case Fields.RETURN -> new Return(time, referred(), in.integer());
      case Fields.SPAN_STATE -> spanState(time);
      case Fields.SPAN_STOP -> new SpanStop(time, referred());
      case Fields.MARK_BEGIN -> markBegin(time);
      case Fields.MARK_META -> new MarkMeta(time, referred(), in.text(), in.text());
      case Fields.MARK_END -> new MarkEnd(time, referred());
      case Fields.GPU_PROGRESS -> progress(time);
      default -> {
        int span = shape - Fields.SPAN_START;
        yield span >= 0 && span < SPAN_TYPES.length
            ? spanStart(time, SPAN_TYPES[span])
            : RecordShape.read(shape, in);
      }
    };
  }

  private GpuProgress progress(long time) throws IOException {
    long comm = in.number();
    long last = Model.reference(in.number(), model.operationId);
    long first = Model.reference(in.number(), last);
    GpuProgress.State state = in.oneOf(PROGRESS_STATES);
    int flags = in.integer();
    long doneAfter = Model.reference(in.number(), time);
    long reachedBy = Model.reference(in.number(), time);
    long reachedAfter = Model.reference(in.number(), doneAfter);
    return new GpuProgress(
        time, comm, first, last, state, flags, reachedAfter, reachedBy, doneAfter, in.integer());
  }

  private long introduced(int thread) {
    long id = model.lastIdOf(thread) + in.number();
    model.sawId(thread, id);
    return id;
  }

  private long referred() {
    return model.lastId - in.number();
  }

  private Event operation(long time) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    long comm = in.number();
    OpKind kind = in.oneOf(KINDS);
    int peer = in.integer();
    long opCount = in.number() + model.expectedOpCount(comm, kind, peer);
    long sequence = in.number() + opCount;
    row.truncate(0);
    row.add(EventBatch.OPERATION, time, id).put(thread).put(comm).put(kind.ordinal());
    row.put(opCount).put(sequence);
    // The count, the data type and the reduction; after the peer, the stream.
    row.put(in.number()).put(in.number()).put(in.number()).put(peer).put(in.number());
    long send = in.number();
    row.put(send).put(in.number() + send).put(Model.reference(in.number(), id)).put(in.number());
    model.saw(row, 0);
    return row.event(0);
  }

  private Call call(long time) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    String function = in.text();
    String signature = in.text();
    long comm = in.number();
    long count = in.number();
    if (count < 0 || count > in.remaining()) {
      throw new IOException("a call's arguments run past its block");
    }
    Long[] arguments = new Long[(int) count];
    for (int i = 0; i < count; i++) {
      arguments[i] = in.trailing();
    }
    return new Call(time, id, thread, function, signature, List.of(arguments), comm);
  }

  private Event spanStart(long time, SpanType type) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    long parent = Model.reference(in.number(), id);
    long comm = Model.reference(in.number(), model.operationComm);
    long operation = Model.reference(in.number(), model.operationId);
    row.truncate(0);
    row.addSpan(time, id, parent, thread, type, comm, operation);
    SpanDetails.read(in, model, row);
    return row.event(0);
  }

  private SpanState spanState(long time) {
    long id = referred();
    int state = in.integer();
    boolean timer = state == SpanState.KERNEL_CH_STOP;
    return new SpanState(time, id, state, timer ? SpanDetails.readTimer(in, model) : in.number());
  }

  private MarkBegin markBegin(long time) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    long parent = Model.reference(in.number(), id);
    return new MarkBegin(
        time, id, parent, thread, in.oneOf(MARK_KINDS), in.text(), in.integer(), in.integer());
  }
}

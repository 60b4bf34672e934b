package io.megatrace.store.history;

import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.io.IOException;
import java.util.List;

/** Reads what an {@link EventEncoder} wrote, field for field. */
final class EventDecoder {
  private static final OpKind[] KINDS = OpKind.values();
  private static final SpanType[] SPAN_TYPES = SpanType.values();
  private static final MarkBegin.Kind[] MARK_KINDS = MarkBegin.Kind.values();

  private final FieldReader in = new FieldReader();
  private final Model model = new Model();

  /** Null until there has been a table. */
  private TableDecoder table;

  void load(byte[] block) {
    in.load(block);
  }

  boolean hasNext() {
    return in.remaining() > 0 || inTable();
  }

  Event next() throws IOException {
    if (!inTable() && in.beginTable()) {
      table = table == null ? new TableDecoder(in, this::single) : table;
      table.read();
    }
    return inTable() ? table.next() : single();
  }

  private boolean inTable() {
    return table != null && table.hasNext();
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
      case Fields.RANK_INFO -> rankInfo(time);
      case Fields.RANK_END -> rankEnd(time);
      case Fields.COMM_BEGIN -> commBegin(time);
      case Fields.COMM_READY -> commReady(time);
      case Fields.COMM_END -> commEnd(time);
      case Fields.LOSS -> loss(time);
      default -> spanStart(time, SPAN_TYPES[shape - Fields.SPAN_START]);
    };
  }

  private long introduced(int thread) {
    long id = model.lastIdOf(thread) + in.number();
    model.sawId(thread, id);
    return id;
  }

  private long referred() {
    return model.lastId - in.number();
  }

  private Operation operation(long time) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    long comm = in.number();
    OpKind kind = in.oneOf(KINDS);
    int peer = in.integer();
    long opCount = in.number() + model.expectedOpCount(comm, kind, peer);
    long sequence = in.number() + opCount;
    long count = in.number();
    int dataType = in.integer();
    int reduction = in.integer();
    long stream = in.number();
    long send = in.number();
    long recv = in.number() + send;
    long group = Model.reference(in.number(), id);
    Operation event =
        new Operation(
            time,
            id,
            thread,
            comm,
            kind,
            opCount,
            sequence,
            count,
            dataType,
            reduction,
            peer,
            stream,
            send,
            recv,
            group,
            in.integer());
    model.saw(event);
    return event;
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
      arguments[i] = in.varint();
    }
    return new Call(time, id, thread, function, signature, List.of(arguments), comm);
  }

  private SpanStart spanStart(long time, SpanType type) throws IOException {
    int thread = in.integer();
    long id = introduced(thread);
    long parent = Model.reference(in.number(), id);
    long comm = Model.reference(in.number(), model.operation.comm());
    long operation = Model.reference(in.number(), model.operation.id());
    return new SpanStart(
        time, id, parent, thread, type, comm, operation, SpanDetails.read(in, model));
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

  private RankInfo rankInfo(long time) {
    return new RankInfo(
        time,
        in.number(),
        in.integer(),
        in.integer(),
        in.integer(),
        in.flag(),
        in.number(),
        in.text(),
        in.text(),
        in.integer(),
        in.text(),
        in.text(),
        in.integer());
  }

  private RankEnd rankEnd(long time) throws IOException {
    return new RankEnd(time, in.oneOf(RankEnd.How.values()), in.integer());
  }

  private CommBegin commBegin(long time) throws IOException {
    return new CommBegin(
        time,
        in.number(),
        in.number(),
        in.oneOf(CommBegin.How.values()),
        in.number(),
        in.integer(),
        in.integer(),
        in.integer());
  }

  private CommReady commReady(long time) {
    return new CommReady(
        time,
        in.number(),
        in.integer(),
        in.integer(),
        in.integer(),
        in.number(),
        in.number(),
        in.text(),
        in.flag());
  }

  private CommEnd commEnd(long time) throws IOException {
    return new CommEnd(time, in.number(), in.oneOf(CommEnd.How.values()));
  }

  private Loss loss(long time) throws IOException {
    return new Loss(time, in.number(), in.number(), in.oneOf(Loss.Cause.values()));
  }
}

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
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;

/** Turns events into bytes that only an {@link EventDecoder} with the same past can read. */
final class EventEncoder {
  private static final int GROUP_API = Fields.SPAN_START + SpanType.GROUP_API.ordinal();
  private static final int COLL_API = Fields.SPAN_START + SpanType.COLL_API.ordinal();
  private static final int COLL = Fields.SPAN_START + SpanType.COLL.ordinal();

  private final FieldWriter out = new FieldWriter();
  private final Model model = new Model();

  /** Null until there has been a long run. */
  private TableEncoder tables;

  /** The call that wrote the last rows, or null if an event since may have changed them. */
  private PlainCall lastCall;

  FieldWriter output() {
    return out;
  }

  /** Writes the bytes that its events would, but does not compare rows that cannot have changed. */
  void encode(PlainCall call) {
    PlainCall last = lastCall;
    if (last == null
        || call.pluginOnly()
        || last.idStep() != call.idStep()
        || last.operation().thread() != call.operation().thread()) {
      call.events(this::encode);
    } else {
      operation(call.operation());
      out.end();
      if (call.hasSpans()) {
        spans(call, last);
      }
      out.unchanged(Fields.RETURN, call.returned());
    }
    lastCall = call.pluginOnly() ? null : call;
  }

  /** Writes what reads back as its calls would. */
  void encode(PlainRun run) {
    if (run.size() < TableEncoder.LEAST_CALLS) {
      run.calls(this::encode);
    } else {
      tables = tables == null ? new TableEncoder(out, this::encode) : tables;
      tables.encode(run);
    }
  }

  private void spans(PlainCall call, PlainCall last) {
    Operation operation = call.operation();
    out.unchanged(GROUP_API, operation.time());
    model.sawId(operation.thread(), call.groupId());
    if (SpanDetails.sameRows(call, last)) {
      out.unchanged(COLL_API, operation.time());
      out.unchanged(Fields.SPAN_STOP, operation.time());
      out.unchanged(COLL, call.collStarted());
      model.sawId(operation.thread(), call.collId());
    } else {
      encode(call.apiStart());
      out.unchanged(Fields.SPAN_STOP, operation.time());
      encode(call.collStart());
    }
    out.unchanged(Fields.SPAN_STOP, call.collStopped());
    out.unchanged(Fields.SPAN_STOP, call.returned());
  }

  void encode(Event event) {
    if (lastCall != null && !isKernelReport(event)) {
      lastCall = null;
    }
    if (event instanceof Operation operation) {
      operation(operation);
    } else if (event instanceof Return result) {
      referTo(Fields.RETURN, result.time(), result.id());
      out.number(result.result());
    } else if (event instanceof SpanStart start) {
      spanStart(start);
    } else if (event instanceof SpanStop stop) {
      referTo(Fields.SPAN_STOP, stop.time(), stop.id());
    } else if (event instanceof SpanState state) {
      spanState(state);
    } else if (event instanceof Call call) {
      call(call);
    } else {
      uncommon(event);
    }
    out.end();
  }

  /** These come between calls at the detail {@code gpu}, and have rows of their own. */
  private boolean isKernelReport(Event event) {
    return event instanceof SpanStart span && span.type() == SpanType.KERNEL_CH
        || event instanceof SpanState
        || event instanceof SpanStop && out.lastShape() == Fields.SPAN_STATE;
  }

  private void uncommon(Event event) {
    if (event instanceof MarkBegin mark) {
      markBegin(mark);
    } else if (event instanceof MarkEnd end) {
      referTo(Fields.MARK_END, end.time(), end.id());
    } else if (event instanceof MarkMeta meta) {
      referTo(Fields.MARK_META, meta.time(), meta.id());
      out.text(meta.key());
      out.text(meta.value());
    } else if (event instanceof RankInfo info) {
      rankInfo(info);
    } else if (event instanceof RankEnd end) {
      rankEnd(end);
    } else if (event instanceof CommBegin begin) {
      commBegin(begin);
    } else if (event instanceof CommReady ready) {
      commReady(ready);
    } else if (event instanceof CommEnd end) {
      commEnd(end);
    } else {
      loss((Loss) event);
    }
  }

  private void introduce(int shape, long time, int thread, long id) {
    out.begin(shape, time);
    out.number(thread);
    out.number(id - model.lastIdOf(thread));
    model.sawId(thread, id);
  }

  private void referTo(int shape, long time, long id) {
    out.begin(shape, time);
    out.number(model.lastId - id);
  }

  private void operation(Operation event) {
    introduce(Fields.OPERATION, event.time(), event.thread(), event.id());
    out.number(event.comm());
    out.number(event.kind().ordinal());
    out.number(event.peer());
    out.number(event.opCount() - model.expectedOpCount(event.comm(), event.kind(), event.peer()));
    out.number(event.sequence() - event.opCount());
    out.number(event.count());
    out.number(event.dataType());
    out.number(event.reduction());
    out.number(event.stream());
    out.number(event.sendBuffer());
    out.number(event.recvBuffer() - event.sendBuffer());
    out.number(Model.reference(event.group(), event.id()));
    out.number(event.flags());
    model.saw(event);
  }

  private void call(Call event) {
    introduce(Fields.CALL, event.time(), event.thread(), event.id());
    out.text(event.function());
    out.text(event.signature());
    out.number(event.comm());
    out.number(event.arguments().size());
    for (int i = 0; i < event.arguments().size(); i++) {
      out.trailing(event.arguments().get(i));
    }
  }

  private void spanStart(SpanStart event) {
    introduce(Fields.SPAN_START + event.type().ordinal(), event.time(), event.thread(), event.id());
    out.number(Model.reference(event.parent(), event.id()));
    out.number(Model.reference(event.comm(), model.operation.comm()));
    out.number(Model.reference(event.operation(), model.operation.id()));
    SpanDetails.write(event.detail(), out, model);
  }

  private void spanState(SpanState event) {
    referTo(Fields.SPAN_STATE, event.time(), event.id());
    out.number(event.state());
    if (event.state() == SpanState.KERNEL_CH_STOP) {
      SpanDetails.writeTimer(event.value(), out, model);
    } else {
      out.number(event.value());
    }
  }

  private void markBegin(MarkBegin event) {
    introduce(Fields.MARK_BEGIN, event.time(), event.thread(), event.id());
    out.number(Model.reference(event.parent(), event.id()));
    out.number(event.kind().ordinal());
    out.text(event.name());
    out.number(event.seqNum());
    out.number(event.peer());
  }

  private void rankInfo(RankInfo event) {
    out.begin(Fields.RANK_INFO, event.time());
    out.number(event.process());
    out.number(event.seat());
    out.number(event.rank());
    out.number(event.worldSize());
    out.flag(event.fromLauncher());
    out.number(event.world());
    out.text(event.host());
    out.text(event.address());
    out.number(event.pid());
    out.text(event.gpuPci());
    out.text(event.gpuUuid());
    out.number(event.mask());
  }

  private void rankEnd(RankEnd event) {
    out.begin(Fields.RANK_END, event.time());
    out.number(event.how().ordinal());
    out.number(event.status());
  }

  private void commBegin(CommBegin event) {
    out.begin(Fields.COMM_BEGIN, event.time());
    out.number(event.call());
    out.number(event.comm());
    out.number(event.how().ordinal());
    out.number(event.parent());
    out.number(event.ordinal());
    out.number(event.size());
    out.number(event.rank());
  }

  private void commReady(CommReady event) {
    out.begin(Fields.COMM_READY, event.time());
    out.number(event.comm());
    out.number(event.size());
    out.number(event.rank());
    out.number(event.nodes());
    out.number(event.ncclHash());
    out.number(event.handle());
    out.text(event.name());
    out.flag(event.shared());
  }

  private void commEnd(CommEnd event) {
    out.begin(Fields.COMM_END, event.time());
    out.number(event.comm());
    out.number(event.how().ordinal());
  }

  private void loss(Loss event) {
    out.begin(Fields.LOSS, event.time());
    out.number(event.records());
    out.number(event.operations());
    out.number(event.cause().ordinal());
  }
}

package io.megatrace.store.history;

import io.megatrace.codec.ByteSink;
import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.SpanState;
import io.megatrace.record.Column;
import io.megatrace.record.EventBatch;

/** Turns events into bytes that only an {@link EventDecoder} with the same past can read. */
final class EventEncoder {

  private final FieldWriter out = new FieldWriter();
  private final Model model = new Model(Block.VERSION);

  ByteSink output() {
    return out.sink;
  }

  void encode(EventBatch batch, int row) {
    long time = batch.get(row, Column.TIME);
    long id = batch.get(row, Column.ID);
    switch (batch.type(row)) {
      case EventBatch.OPERATION -> operation(batch, row, time, id);
      case EventBatch.RETURN -> {
        referTo(Fields.RETURN, time, id);
        out.number(batch.get(row, Column.RESULT));
      }
      case EventBatch.SPAN_START -> spanStart(batch, row, time, id);
      case EventBatch.SPAN_STATE -> spanState(batch, row, time, id);
      case EventBatch.SPAN_STOP -> referTo(Fields.SPAN_STOP, time, id);
      default -> whole(batch.whole(row));
    }
  }

  private void whole(Event event) {
    if (event instanceof Call call) {
      call(call);
    } else if (event instanceof GpuProgress report) {
      progress(report);
    } else if (event instanceof MarkBegin mark) {
      markBegin(mark);
    } else if (event instanceof MarkEnd end) {
      referTo(Fields.MARK_END, end.time(), end.id());
    } else if (event instanceof MarkMeta meta) {
      referTo(Fields.MARK_META, meta.time(), meta.id());
      out.text(meta.key());
      out.text(meta.value());
    } else {
      RecordShape.write(event, out);
    }
  }

  /** A short launch is reached and ended between the same two polls, so its times repeat. */
  private void progress(GpuProgress report) {
    out.begin(Fields.GPU_PROGRESS, report.time());
    out.number(report.comm());
    out.number(Model.reference(report.last(), model.operationId));
    out.number(Model.reference(report.first(), report.last()));
    out.number(report.state().ordinal());
    out.number(report.flags());
    out.number(Model.reference(report.doneAfter(), report.time()));
    out.number(Model.reference(report.reachedBy(), report.time()));
    out.number(Model.reference(report.reachedAfter(), report.doneAfter()));
    out.number(report.error());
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

  private void operation(EventBatch batch, int row, long time, long id) {
    long comm = batch.get(row, Column.COMM);
    int peer = batch.integer(row, Column.PEER);
    long opCount = batch.get(row, Column.OP_COUNT);
    long send = batch.get(row, Column.SEND_BUFFER);
    introduce(Fields.OPERATION, time, batch.integer(row, Column.THREAD), id);
    out.number(comm);
    out.number(batch.get(row, Column.KIND));
    out.number(peer);
    out.number(opCount - model.expectedOpCount(comm, batch.kind(row), peer));
    out.number(batch.get(row, Column.SEQUENCE) - opCount);
    out.number(batch.get(row, Column.COUNT));
    out.number(batch.get(row, Column.DATA_TYPE));
    out.number(batch.get(row, Column.REDUCTION));
    out.number(batch.get(row, Column.STREAM));
    out.number(send);
    out.number(batch.get(row, Column.RECV_BUFFER) - send);
    out.number(Model.reference(batch.get(row, Column.GROUP), id));
    out.number(batch.get(row, Column.FLAGS));
    model.saw(batch, row);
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

  private void spanStart(EventBatch batch, int row, long time, long id) {
    int shape = Fields.SPAN_START + batch.integer(row, Column.SPAN_TYPE);
    introduce(shape, time, batch.integer(row, Column.THREAD), id);
    out.number(Model.reference(batch.get(row, Column.PARENT), id));
    out.number(Model.reference(batch.get(row, Column.COMM), model.operationComm));
    out.number(Model.reference(batch.get(row, Column.OPERATION_ID), model.operationId));
    SpanDetails.write(batch, row, out, model);
  }

  private void spanState(EventBatch batch, int row, long time, long id) {
    int state = batch.integer(row, Column.STATE);
    referTo(Fields.SPAN_STATE, time, id);
    out.number(state);
    if (state == SpanState.KERNEL_CH_STOP) {
      SpanDetails.writeTimer(batch.get(row, Column.VALUE), out, model);
    } else {
      out.number(batch.get(row, Column.VALUE));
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
}

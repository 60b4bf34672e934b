package io.megatrace.format.history;

import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.SpanDetail;

/**
 * Writes the bytes that {@link EventEncoder} would for a run's calls, from the third on. By then
 * the rows hold all that the run's calls share, and each shape is the expected one.
 */
final class RunEncoder {
  /** The calls that must have been written in the usual way. */
  static final int LEAD = 2;

  // Places in an operation's row.
  private static final int KIND = 3;
  private static final int COUNT = 7;
  private static final int BUFFERS = 11;
  private static final int FLAGS = 14;

  /** The place of the detail in a span's row. */
  private static final int DETAIL = 5;

  private final FieldWriter out;

  RunEncoder(FieldWriter out) {
    this.out = out;
  }

  /** It leaves the {@link Model} to the caller. */
  void encode(PlainRun run) {
    PlainCall last = run.form(LEAD - 1);
    for (int call = LEAD; call < run.size(); call++) {
      PlainCall form = run.form(call);
      boolean same = form == last;
      last = form;
      operation(run, call, same ? null : form.operation());
      long returned = run.returned(call);
      if (form.hasSpans()) {
        boolean numberedNext = run.collSeq(call) == run.collSeq(call - 1) + 1;
        if (same && numberedNext && returned - run.time(call) <= FieldWriter.SHORT_NANOS) {
          repeatSpans(run, call);
        } else {
          spans(run, call, form);
        }
      }
      out.unchanged(Fields.RETURN, returned);
    }
  }

  /** The form is null if it is that of the call before. */
  private void operation(PlainRun run, int call, Operation form) {
    out.begin(Fields.OPERATION, run.time(call));
    if (form != null) {
      out.skipTo(KIND);
      out.number(form.kind().ordinal());
      out.number(form.peer());
    }
    out.skipTo(COUNT);
    out.number(run.count(call));
    if (form != null) {
      out.number(form.dataType());
      out.number(form.reduction());
      out.number(form.stream());
    }
    out.skipTo(BUFFERS);
    out.number(run.sendBuffer(call));
    out.number(run.recvBuffer(call) - run.sendBuffer(call));
    if (form != null) {
      out.skipTo(FLAGS);
      out.number(form.flags());
    }
  }

  private void repeatSpans(PlainRun run, int call) {
    out.expectedAtOnce(3);
    out.expected(run.collStarted(call));
    out.expected(run.collStopped(call));
    out.expected(run.returned(call));
    out.follow(Fields.SPAN_STOP);
    out.follow(Fields.SPAN_STOP);
  }

  private void spans(PlainRun run, int call, PlainCall form) {
    Operation like = form.operation();
    long time = run.time(call);
    out.unchanged(EventEncoder.GROUP_API, time);
    out.begin(EventEncoder.COLL_API, time);
    out.skipTo(DETAIL);
    SpanDetails.write(SpanDetail.Api.repeating(like), like, out);
    out.end();
    out.unchanged(Fields.SPAN_STOP, time);
    out.begin(EventEncoder.COLL, run.collStarted(call));
    out.skipTo(DETAIL);
    SpanDetails.write(form.coll(), run.collSeq(call) - run.opCount(call), like, out);
    out.end();
    out.unchanged(Fields.SPAN_STOP, run.collStopped(call));
    out.unchanged(Fields.SPAN_STOP, run.returned(call));
  }
}

package io.megatrace.store.history;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/**
 * Reads a table, which only histories of versions 2 and 3 have: consecutive lone collectives of one
 * thread and communicator that all returned well, stored by column.
 *
 * <pre>
 * table   00111111 calls forms idStride idStep form* column*
 * form    the operation of the first call that is like this, and its Coll span if idStep is not 0
 * column  width plane*       a plane has one byte of each call's zigzag number, the lowest first
 * </pre>
 *
 * Each call's id adds idStride to the one before, and each of its spans adds idStep. The columns,
 * of which those in brackets come only with spans:
 *
 * <pre>
 * form                                   numbered in order of appearance
 * time                                   nanoseconds after the call before; never of width 0
 * [Coll started] [Coll stopped] returned microseconds after the time to their left
 * count, send, recv, [Coll's number]     beyond those of the last call of that form
 * </pre>
 */
final class TableDecoder {
  private static final int MOST_CALLS = 488;
  private static final int MOST_FORMS = 16;
  private static final SpanDetail LONE = new SpanDetail.GroupApi(false, 1);

  /** Reads the next event that stands on its own in the block. */
  interface Events {
    Event next() throws IOException;
  }

  /** What some of the calls share. There is no Coll span if the plugin did not see them. */
  private record Form(Operation call, SpanDetail.Coll coll) {
    /** Then only the Coll span has the buffers, and there is no return. */
    boolean pluginOnly() {
      return coll != null && !call.is(Operation.PRELOAD);
    }

    long sendBuffer() {
      return pluginOnly() ? coll.sendBuffer() : call.sendBuffer();
    }

    long recvBuffer() {
      return pluginOnly() ? coll.recvBuffer() : call.recvBuffer();
    }
  }

  private final FieldReader in;
  private final Events events;
  private Form[] forms;
  private long idStride;
  private long idStep;

  // The columns.
  private long[] formOf;
  private long[] times;
  private long[] started;
  private long[] stopped;
  private long[] returned;
  private long[] counts;
  private long[] sends;
  private long[] recvs;
  private long[] seqs;

  TableDecoder(FieldReader in, Events events) {
    this.in = in;
    this.events = events;
  }

  /** Gives the events of the table whose first byte has just been taken. */
  void read(Consumer<Event> sink) throws IOException {
    long lastTime = in.time;
    int calls = count(MOST_CALLS, "calls");
    forms = new Form[count(MOST_FORMS, "forms")];
    idStride = in.trailing();
    idStep = in.trailing();
    for (int form = 0; form < forms.length; form++) {
      forms[form] = form();
    }
    readColumns(calls);
    for (int call = 0; call < calls; call++) {
      emit(call, lastTime, sink);
      lastTime = returned[call];
    }
    in.moveTo(lastTime);
  }

  private int count(int most, String things) throws IOException {
    long count = in.trailing();
    if (count < 1 || count > most) {
      throw new IOException("a table claims " + count + " " + things);
    }
    return (int) count;
  }

  private Form form() throws IOException {
    if (events.next() instanceof Operation operation) {
      if (idStep == 0) {
        return new Form(operation, null);
      }
      if (events.next() instanceof SpanStart span
          && span.detail() instanceof SpanDetail.Coll coll) {
        return new Form(operation, coll);
      }
    }
    throw new IOException("a table's form is not a call");
  }

  private void readColumns(int calls) throws IOException {
    formOf = in.column(calls, 0);
    for (long form : formOf) {
      if (form < 0 || form >= forms.length) {
        throw new IOException("a table has no form " + form);
      }
    }
    times = in.column(calls, 1);
    for (int call = 0; call < calls; call++) {
      times[call] += call == 0 ? forms[0].call().time() : times[call - 1];
    }
    boolean spans = idStep != 0;
    started = spans ? laterTimes(times) : times;
    stopped = spans ? laterTimes(started) : times;
    returned = laterTimes(stopped);
    counts = arguments(form -> form.call().count());
    sends = arguments(Form::sendBuffer);
    recvs = arguments(Form::recvBuffer);
    seqs = spans ? arguments(form -> form.coll().seq()) : null;
    for (int call = 1; call < calls; call++) {
      if (times[call] < returned[call - 1]) {
        throw new IOException("a table's times are out of order");
      }
    }
  }

  /** The time so many microseconds later, rounded as {@link Fields#advanceMicros} does it. */
  private static long after(long time, long micros) {
    return micros == 0 ? time : (Math.floorDiv(time, 1000) + micros) * 1000;
  }

  private long[] laterTimes(long[] earlier) throws IOException {
    long[] later = in.column(earlier.length, 0);
    for (int call = 0; call < later.length; call++) {
      later[call] = after(earlier[call], later[call]);
      if (later[call] < earlier[call]) {
        throw new IOException("a table's times are out of order");
      }
    }
    return later;
  }

  private long[] arguments(ToLongFunction<Form> field) throws IOException {
    long[] last = Arrays.stream(forms).mapToLong(field).toArray();
    long[] values = in.column(formOf.length, 0);
    for (int call = 0; call < values.length; call++) {
      int form = (int) formOf[call];
      last[form] += values[call];
      values[call] = last[form];
    }
    return values;
  }

  private void emit(int call, long lastTime, Consumer<Event> sink) {
    Form form = forms[(int) formOf[call]];
    Operation own = operation(call, form);
    long time = own.time();
    if (form.pluginOnly()) {
      // The GroupApi span comes before the exact time of its operation, so its own is rounded.
      long micros = Math.floorDiv(time, 1000) - Math.floorDiv(lastTime, 1000);
      sink.accept(groupApi(after(lastTime, micros), own.id() - idStep, own));
      sink.accept(own);
      emitSpans(call, own, own.id() - idStep, own.id() + idStep, sink);
      return;
    }
    sink.accept(own);
    if (form.coll() != null) {
      sink.accept(groupApi(time, own.id() + idStep, own));
      emitSpans(call, own, own.id() + idStep, own.id() + 2 * idStep, sink);
    }
    sink.accept(new Return(returned[call], own.id(), 0));
  }

  /** The CollApi and Coll spans, and the end of the GroupApi span. */
  private void emitSpans(int call, Operation own, long group, long api, Consumer<Event> sink) {
    sink.accept(
        child(own.time(), api, group, SpanType.COLL_API, own, SpanDetail.Api.repeating(own)));
    sink.accept(new SpanStop(own.time(), api));
    sink.accept(child(started[call], api + idStep, api, SpanType.COLL, own, coll(call)));
    sink.accept(new SpanStop(stopped[call], api + idStep));
    sink.accept(new SpanStop(returned[call], group));
  }

  private Operation operation(int call, Form form) {
    Operation first = forms[0].call();
    Operation like = form.call();
    return new Operation(
        times[call],
        first.id() + call * idStride,
        like.thread(),
        like.comm(),
        like.kind(),
        first.opCount() + call,
        first.sequence() + call,
        counts[call],
        like.dataType(),
        like.reduction(),
        like.peer(),
        like.stream(),
        form.pluginOnly() ? 0 : sends[call],
        form.pluginOnly() ? 0 : recvs[call],
        0,
        like.flags());
  }

  private SpanDetail coll(int call) {
    Form form = forms[(int) formOf[call]];
    SpanDetail.Coll like = form.coll();
    return new SpanDetail.Coll(
        like.kind(),
        seqs[call],
        sends[call],
        recvs[call],
        like.count() - form.call().count() + counts[call],
        like.dataType(),
        like.root(),
        like.channels(),
        like.warps(),
        like.algorithm(),
        like.protocol());
  }

  private static SpanStart groupApi(long time, long id, Operation own) {
    return new SpanStart(time, id, 0, own.thread(), SpanType.GROUP_API, own.comm(), 0, LONE);
  }

  private static SpanStart child(
      long time, long id, long parent, SpanType type, Operation own, SpanDetail detail) {
    return new SpanStart(time, id, parent, own.thread(), type, own.comm(), own.id(), detail);
  }
}

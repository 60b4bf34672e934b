package io.megatrace.store.history;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.ToLongFunction;

/** Reads what a {@link TableEncoder} wrote, and gives the calls' events one by one. */
final class TableDecoder {
  /** Reads the next event that stands on its own in the block. */
  interface Events {
    Event next() throws IOException;
  }

  private final FieldReader in;
  private final Events events;
  private final PlainRun.Builder builder = new PlainRun.Builder();
  private final Deque<Event> pending = new ArrayDeque<>();
  private PlainCall[] forms;
  private long[] formOf;
  private PlainRun run;
  private int nextCall;
  private long lastTime;

  TableDecoder(FieldReader in, Events events) {
    this.in = in;
    this.events = events;
  }

  boolean hasNext() {
    return !pending.isEmpty() || (run != null && nextCall < run.size());
  }

  Event next() {
    if (pending.isEmpty()) {
      PlainCall call = run.get(nextCall++);
      call.events(pending::add);
      if (call.pluginOnly()) {
        // Its first event comes before the exact time of its operation.
        long micros = Math.floorDiv(call.operation().time(), 1000) - Math.floorDiv(lastTime, 1000);
        pending.removeFirst();
        pending.addFirst(call.groupStart(after(lastTime, micros)));
      }
      lastTime = call.returned();
    }
    return pending.remove();
  }

  /** Reads the table whose first byte has just been taken. */
  void read() throws IOException {
    lastTime = in.time;
    int calls = count(PlainRun.Builder.CAPACITY, "calls");
    forms = new PlainCall[count(PlainRun.MOST_FORMS, "forms")];
    long idStride = in.varint();
    long idStep = in.varint();
    builder.clear();
    for (int form = 0; form < forms.length; form++) {
      forms[form] = form(idStep);
      builder.addForm(forms[form]);
    }
    formOf = in.column(calls, 0);
    for (long form : formOf) {
      if (form < 0 || form >= forms.length) {
        throw new IOException("a table has no form " + form);
      }
    }
    rows(calls, idStep != 0);
    run = builder.build(idStride);
    nextCall = 0;
    in.moveTo(run.returned(calls - 1));
  }

  private int count(int most, String things) throws IOException {
    long count = in.varint();
    if (count < 1 || count > most) {
      throw new IOException("a table claims " + count + " " + things);
    }
    return (int) count;
  }

  private PlainCall form(long idStep) throws IOException {
    if (events.next() instanceof Operation operation) {
      if (idStep == 0) {
        return new PlainCall(operation, 0);
      }
      if (events.next() instanceof SpanStart span
          && span.detail() instanceof SpanDetail.Coll coll) {
        return new PlainCall(operation, 0, idStep, coll, 0, 0);
      }
    }
    throw new IOException("a table's form is not a call");
  }

  private void rows(int calls, boolean spans) throws IOException {
    long[] times = in.column(calls, 1);
    for (int call = 0; call < calls; call++) {
      times[call] += call == 0 ? forms[0].operation().time() : times[call - 1];
    }
    long[] started = spans ? laterTimes(times) : times;
    long[] stopped = spans ? laterTimes(started) : times;
    long[] returned = laterTimes(stopped);
    long[] counts = arguments(form -> form.operation().count());
    long[] sends = arguments(PlainCall::sendBuffer);
    long[] recvs = arguments(PlainCall::recvBuffer);
    long[] seqs = spans ? arguments(form -> form.coll().seq()) : new long[calls];
    for (int call = 0; call < calls; call++) {
      int form = (int) formOf[call];
      if (!builder.add(form, times[call], started[call], stopped[call], returned[call])) {
        throw new IOException("a table's times are out of order");
      }
      builder.arguments(call, counts[call], sends[call], recvs[call], seqs[call]);
    }
  }

  /** The time so many microseconds later, rounded as {@link Fields#advanceMicros} does it. */
  private static long after(long time, long micros) {
    return micros == 0 ? time : (Math.floorDiv(time, 1000) + micros) * 1000;
  }

  private long[] laterTimes(long[] earlier) throws IOException {
    long[] times = in.column(earlier.length, 0);
    for (int call = 0; call < times.length; call++) {
      times[call] = after(earlier[call], times[call]);
    }
    return times;
  }

  private long[] arguments(ToLongFunction<PlainCall> field) throws IOException {
    long[] last = new long[forms.length];
    for (int form = 0; form < last.length; form++) {
      last[form] = field.applyAsLong(forms[form]);
    }
    long[] values = in.column(formOf.length, 0);
    for (int call = 0; call < values.length; call++) {
      int form = (int) formOf[call];
      last[form] += values[call];
      values[call] = last[form];
    }
    return values;
  }
}

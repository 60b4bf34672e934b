package io.megatrace.store.history;

import io.megatrace.event.Event;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Writes a run of calls by column, which is less to write and to compress than its events.
 *
 * <pre>
 * table   00111111 calls forms idStride idStep form* column*
 * form    its first call's operation, and the start of its Coll span if idStep is not 0
 * column  width plane*       a plane has one byte of each call's zigzag number, the lowest first
 * </pre>
 *
 * The columns, of which those in brackets come only with spans:
 *
 * <pre>
 * form                                   numbered in order of appearance
 * time                                   nanoseconds after the call before; never of width 0
 * [Coll started] [Coll stopped] returned microseconds after the time to their left
 * count, send, recv, [Coll's number]     beyond those of the last call of that form
 * </pre>
 */
final class TableEncoder {
  /** A shorter run does not repay the table's head. */
  static final int LEAST_CALLS = 32;

  private final FieldWriter out;
  private final Consumer<Event> events;
  private final long[] column = new long[PlainRun.Builder.CAPACITY];
  private final long[] micros = new long[PlainRun.Builder.CAPACITY];

  // By the run's own numbers for its forms.
  private final int[] firstCalls = new int[PlainRun.MOST_FORMS];
  private final int[] numbers = new int[PlainRun.MOST_FORMS];
  private final long[] lastValues = new long[PlainRun.MOST_FORMS];

  /** The forms go to {@code events}, which must write them to {@code out}. */
  TableEncoder(FieldWriter out, Consumer<Event> events) {
    this.out = out;
    this.events = events;
  }

  void encode(PlainRun run) {
    int calls = run.size();
    boolean spans = run.form(0).hasSpans();
    head(run);
    times(run);
    if (spans) {
      laterTimes(run, PlainRun.Column.STARTED);
      laterTimes(run, PlainRun.Column.STOPPED);
    }
    laterTimes(run, PlainRun.Column.RETURNED);
    arguments(run, PlainRun.Column.COUNT);
    arguments(run, PlainRun.Column.SEND);
    arguments(run, PlainRun.Column.RECV);
    if (spans) {
      arguments(run, PlainRun.Column.COLL_SEQ);
    }
    out.moveTo(Math.max(run.time(calls - 1), micros[calls - 1] * 1000));
  }

  /** All up to the column of forms. */
  private void head(PlainRun run) {
    int[] examples = numberForms(run);
    out.beginTable();
    out.trailing(run.size());
    out.trailing(examples.length);
    out.trailing(run.id(1) - run.id(0));
    out.trailing(run.form(0).idStep());
    for (int call : examples) {
      PlainCall example = run.get(call);
      events.accept(example.operation());
      if (example.hasSpans()) {
        events.accept(example.collStart());
      }
    }
    out.column(column, run.size(), 0);
  }

  /** Fills the column of forms, and returns the first call of each. */
  private int[] numberForms(PlainRun run) {
    int[] examples = new int[run.forms()];
    int forms = 0;
    Arrays.fill(firstCalls, -1);
    for (int call = 0; call < run.size(); call++) {
      int form = run.formIndex(call);
      if (firstCalls[form] < 0) {
        firstCalls[form] = call;
        numbers[form] = forms;
        examples[forms++] = call;
      }
      column[call] = numbers[form];
    }
    return Arrays.copyOf(examples, forms);
  }

  private void times(PlainRun run) {
    run.copy(PlainRun.Column.TIME, column);
    long before = column[0];
    for (int call = 0; call < run.size(); call++) {
      long time = column[call];
      column[call] = time - before;
      micros[call] = microsecond(time);
      before = time;
    }
    out.column(column, run.size(), 1);
  }

  private void laterTimes(PlainRun run, PlainRun.Column which) {
    run.copy(which, column);
    for (int call = 0; call < run.size(); call++) {
      long later = microsecond(column[call]);
      column[call] = later - micros[call];
      micros[call] = later;
    }
    out.column(column, run.size(), 0);
  }

  private static long microsecond(long time) {
    return time >= 0 ? time / 1000 : Math.floorDiv(time, 1000);
  }

  private void arguments(PlainRun run, PlainRun.Column which) {
    run.copy(which, column);
    for (int form = 0; form < run.forms(); form++) {
      lastValues[form] = column[Math.max(0, firstCalls[form])];
    }
    if (isConstant(run)) {
      out.column(column, 0, 0);
      return;
    }
    for (int call = 0; call < run.size(); call++) {
      int form = run.formIndex(call);
      long value = column[call];
      column[call] = value - lastValues[form];
      lastValues[form] = value;
    }
    out.column(column, run.size(), 0);
  }

  /** Whether each form keeps its first value, so that the column has no planes. */
  private boolean isConstant(PlainRun run) {
    for (int call = 0; call < run.size(); call++) {
      if (column[call] != lastValues[run.formIndex(call)]) {
        return false;
      }
    }
    return true;
  }
}

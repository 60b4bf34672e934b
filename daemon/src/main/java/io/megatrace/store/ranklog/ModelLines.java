package io.megatrace.store.ranklog;

import io.megatrace.event.PlainRun;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Lines of a run, from which later ones are made that differ only in their numbers' digits. Those
 * are planned, copied and amended in a loop each: a processor that guards against speculative store
 * bypass would wait at every store of one loop that did it all.
 */
final class ModelLines {
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
  private static final long NANOS = 1_000_000_000L;

  /** So many lines stay in the first cache from one loop to the next. */
  private static final int STRETCH = 64;

  /**
   * A line in the buffer. Each place is that of the eight bytes that end with a number, and each
   * rest is what those add to its eight digits.
   *
   * @param older a line of the same form with another kind of count, or null
   */
  private record Model(
      int start,
      int length,
      int countAt,
      int opCountAt,
      long count,
      Digits counts,
      long countRest,
      long opCountRest,
      Model older) {}

  /** The newest of each form. */
  private final Model[] models = new Model[PlainRun.MOST_FORMS];

  // The plan: each line's model and place, and the words to put into the copies.
  private final int[] sources = new int[STRETCH];
  private final int[] starts = new int[STRETCH + 1];
  private final int[] places = new int[2 * STRETCH];
  private final long[] words = new long[2 * STRETCH];
  private int planned;

  private PlainRun run;

  // What all models can show; null if there are none.
  private Digits times;
  private Digits opCounts;
  private int timeAt;

  /** Forgets all models. */
  void begin(PlainRun next) {
    run = next;
    times = null;
  }

  /** Keeps the call's line, the buffer's last, given where it starts and where its numbers end. */
  void add(int call, LineBuffer out, int start, int timeEnd, int countEnd, int opCountEnd) {
    long time = run.time(call);
    long count = run.count(call);
    long opCount = run.opCount(call);
    // Digits would take a time in the first second for a shorter number than the line shows.
    if (time < NANOS || count < 0 || opCount < 0) {
      return;
    }
    if (times == null || !times.fits(time) || !opCounts.fits(opCount)) {
      Arrays.fill(models, null);
      times = Digits.like(time);
      opCounts = Digits.like(opCount);
      timeAt = timeEnd - Long.BYTES - start;
    }
    Digits counts = Digits.like(count);
    int form = run.formIndex(call);
    models[form] =
        new Model(
            start,
            out.size() - start,
            countEnd - Long.BYTES - start,
            opCountEnd - Long.BYTES - start,
            count,
            counts,
            (long) WORD.get(out.bytes(), countEnd - Long.BYTES) - counts.eight(count),
            (long) WORD.get(out.bytes(), opCountEnd - Long.BYTES) - opCounts.eight(opCount),
            models[form]);
  }

  /** Appends the lines from this call on, and returns the first call that no model fits. */
  int copy(int from, LineBuffer out) {
    int call = from;
    int lines = STRETCH;
    for (; lines == STRETCH; call += lines) {
      lines = plan(call, fitting(call), out.size());
      out.reserve(starts[lines] - out.size());
      copyModels(lines, out.bytes());
      putTimes(call, lines, out.bytes());
      putWords(out.bytes());
      out.extendTo(starts[lines]);
    }
    return call;
  }

  /** How many calls from this one on have a time and an opCount that the models can show. */
  private int fitting(int from) {
    int lines = Math.min(STRETCH, run.size() - from);
    if (lines == 0 || !fits(from)) {
      return 0;
    }
    // Both only grow.
    while (!fits(from + lines - 1)) {
      lines--;
    }
    return lines;
  }

  private boolean fits(int call) {
    return times != null && times.fits(run.time(call)) && opCounts.fits(run.opCount(call));
  }

  /** Returns how many of the lines have a model. */
  private int plan(int from, int lines, int start) {
    int size = start;
    int word = 0;
    int line = 0;
    for (long opDigits = '9' + 1; line < lines; line++, opDigits++) {
      long count = run.count(from + line);
      Model model = models[run.formIndex(from + line)];
      if (model == null || count != model.count) {
        while (model != null && !model.counts.fits(count)) {
          model = model.older;
        }
        if (model == null) {
          break;
        }
        places[word] = size + model.countAt;
        words[word++] = model.countRest + model.counts.eight(count);
      }
      if ((byte) opDigits > '9') {
        opDigits = opCounts.eight(run.opCount(from + line));
      }
      places[word] = size + model.opCountAt;
      words[word++] = model.opCountRest + opDigits;
      sources[line] = model.start;
      starts[line] = size;
      size += model.length;
    }
    starts[line] = size;
    planned = word;
    return line;
  }

  /** Models that lie side by side are copied together. */
  private void copyModels(int lines, byte[] bytes) {
    for (int line = 0; line < lines; ) {
      int source = sources[line];
      int start = starts[line++];
      while (line < lines && sources[line] - source == starts[line] - start) {
        line++;
      }
      System.arraycopy(bytes, source, bytes, start, starts[line] - start);
    }
  }

  private void putTimes(int from, int lines, byte[] bytes) {
    for (int line = 0; line < lines; line++) {
      WORD.set(bytes, starts[line] + timeAt, times.eight(run.time(from + line)));
    }
  }

  private void putWords(byte[] bytes) {
    for (int word = 0; word < planned; word++) {
      WORD.set(bytes, places[word], words[word]);
    }
  }
}

package io.megatrace.store.history;

import io.megatrace.event.OpKind;
import io.megatrace.record.Column;
import io.megatrace.record.DetailKind;
import io.megatrace.record.EventBatch;
import java.io.IOException;
import java.util.Arrays;

/**
 * The fields of each span's detail, in both directions. Each is stored as it differs from a base.
 */
final class SpanDetails {
  // The bases: zero, the newest GPU timer, and the newest operation's fields.
  private static final int ZERO = 0;
  private static final int TIMER = 1;
  static final int KIND = 2;
  static final int OP_COUNT = 3;
  static final int COUNT = 4;
  static final int TYPE = 5;
  static final int STREAM = 6;
  static final int SEND = 7;
  static final int RECV = 8;
  static final int BASES = 9;

  private static final DetailKind[] DETAILS = DetailKind.values();
  private static final int KINDS = OpKind.values().length;
  private static final int[][] FIELDS =
      Arrays.stream(DETAILS).map(SpanDetails::bases).toArray(int[][]::new);

  private SpanDetails() {}

  /** The base of each of a detail's numbers. Changing one changes the format; append a new one. */
  private static int[] bases(DetailKind detail) {
    return switch (detail) {
      case NONE -> new int[] {};
      case GROUP_API, CE_SYNC -> new int[] {ZERO, ZERO};
      case API -> new int[] {KIND, COUNT, TYPE, ZERO, STREAM, ZERO};
      case COLL -> new int[] {KIND, OP_COUNT, SEND, RECV, COUNT, TYPE, ZERO, ZERO, ZERO};
      case KERNEL_CH -> new int[] {ZERO, TIMER};
      case P2P -> new int[] {KIND, ZERO, COUNT, TYPE, ZERO, ZERO};
      case LAUNCH -> new int[] {STREAM};
      case PROXY_OP -> new int[] {ZERO, ZERO, ZERO, ZERO, ZERO, ZERO};
      case PROXY_STEP, NET_PLUGIN -> new int[] {ZERO};
      case CE_COLL -> new int[] {KIND, OP_COUNT, COUNT, TYPE, ZERO, ZERO, ZERO};
      case CE_BATCH -> new int[] {ZERO, ZERO, ZERO};
    };
  }

  static void write(EventBatch batch, int row, FieldWriter out, Model model) {
    int detail = batch.integer(row, Column.DETAIL_KIND);
    int[] fields = FIELDS[detail];
    out.number(detail);
    for (int i = 0; i < fields.length; i++) {
      long value = batch.get(row, Column.DETAIL + i);
      if (fields[i] == TIMER) {
        writeTimer(value, out, model);
      } else {
        out.number(value - model.bases[fields[i]]);
      }
    }
    if (detail == DetailKind.COLL.ordinal()) {
      out.text(batch.plan(row).algorithm());
      out.text(batch.plan(row).protocol());
    }
  }

  /** Completes the span that was just added to the batch. */
  static void read(FieldReader in, Model model, EventBatch batch) throws IOException {
    DetailKind detail = in.oneOf(DETAILS);
    batch.detail(detail);
    for (int base : FIELDS[detail.ordinal()]) {
      long value = base == TIMER ? readTimer(in, model) : in.number() + model.bases[base];
      if (base == KIND && (value < 0 || value >= KINDS)) {
        throw new IOException("unknown code " + value);
      }
      batch.put(value);
    }
    if (detail == DetailKind.COLL) {
      batch.put(new DetailKind.Plan(in.text(), in.text()));
    }
  }

  /** GPU timers are kept exactly: a stale one is told by its value. */
  static void writeTimer(long timer, FieldWriter out, Model model) {
    out.number(timer - model.bases[TIMER]);
    model.bases[TIMER] = timer;
  }

  static long readTimer(FieldReader in, Model model) {
    model.bases[TIMER] += in.number();
    return model.bases[TIMER];
  }
}

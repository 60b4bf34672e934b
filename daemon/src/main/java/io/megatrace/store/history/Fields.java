package io.megatrace.store.history;

import java.util.Arrays;

/**
 * An event as a <em>shape</em>, a time and a row of fields, of which only those are stored that
 * differ from the last row of that shape. This is the memory that both directions keep.
 *
 * <pre>
 * event   1ttttttt                          the expected shape, unchanged, t microseconds later
 *         0Mssssss time change*             M: a change follows
 * change  TMKfffff value                    f: the field; M: another follows
 * value   T=0 K=0  the difference           T=1 K=0  length and UTF-8
 *         T=0 K=1  slot of a known number   T=1 K=1  slot of a known text
 * </pre>
 *
 * Numbers are zigzag varints. Shapes below {@link #RETURN} and from {@link #LATER} on keep
 * nanoseconds.
 */
abstract class Fields {
  // The shapes, beside those that RecordShape lists.
  static final int OPERATION = 6;
  static final int CALL = 7;
  static final int RETURN = 8;
  static final int SPAN_STATE = 9;
  static final int SPAN_STOP = 10;
  static final int MARK_END = 11;
  static final int MARK_BEGIN = 12;
  static final int MARK_META = 13;

  /** A span's start has this shape plus its type. */
  static final int SPAN_START = 14;

  /** From here up to {@link #TABLE} are the shapes that version 4 and later ones add. */
  static final int LATER = SPAN_START + Integer.SIZE;

  static final int GPU_PROGRESS = LATER;

  /** In the place of a shape, it begins what a {@link TableDecoder} reads. */
  static final int TABLE = 0x3F;

  static final int SHORT = 0x80;
  static final int TEXT = 0x80;
  static final int MORE = 0x40;
  static final int KNOWN = 0x20;
  static final int WIDTH = 32;

  /** The shapes from RETURN to MARK_END have a short row for each shape that may precede them. */
  private static final int SHORT_WIDTH = 4;

  private static final int SHORT_ROWS = 64 * WIDTH;

  final long[] numbers = new long[SHORT_ROWS + 4 * 64 * SHORT_WIDTH];
  final String[] texts = new String[SHORT_ROWS];
  final long[] knownNumbers = new long[256];
  final String[] knownTexts = new String[256];
  private final byte[] successor = new byte[64 * 64];
  private int lastTwo;

  /** The time of the last event, as a reader will see it. */
  long time;

  /** Its microsecond. */
  private long micros;

  /** Where the current row starts in {@link #numbers} and {@link #texts}. */
  int row;

  /** The next field of that row. */
  int cursor;

  Fields() {
    Arrays.fill(texts, "");
    Arrays.fill(knownTexts, "");
  }

  final int expectedShape() {
    return successor[lastTwo];
  }

  final void enter(int shape) {
    row = isShort(shape) ? shortRow(shape) : shape * WIDTH;
    cursor = row;
    successor[lastTwo] = (byte) shape;
    lastTwo = lastShape() << 6 | shape;
  }

  final int lastShape() {
    return lastTwo & 63;
  }

  private int shortRow(int shape) {
    return SHORT_ROWS + ((shape - RETURN) * 64 + lastShape()) * SHORT_WIDTH;
  }

  static boolean isShort(int shape) {
    return shape >= RETURN && shape <= MARK_END;
  }

  static int width(int shape) {
    return isShort(shape) ? SHORT_WIDTH : WIDTH;
  }

  static boolean exact(int shape) {
    return shape < RETURN || shape >= LATER;
  }

  final void moveTo(long exactTime) {
    time = exactTime;
    micros = Math.floorDiv(exactTime, 1000);
  }

  final long microsUntil(long later) {
    return Math.floorDiv(later, 1000) - micros;
  }

  /** A rounded time stays in its microsecond, and never falls behind the event before it. */
  final void advanceMicros(long step) {
    if (step != 0) {
      micros += step;
      time = micros * 1000;
    }
  }

  /** Whether a difference is long enough for its value to be worth a slot. */
  static boolean worthKnowing(long difference) {
    return difference < -64 || difference > 63;
  }
}

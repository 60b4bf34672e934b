package io.megatrace.store.history;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Writes rows of {@link Fields} into a growing buffer. */
final class FieldWriter extends Fields {
  /** Longer text is cut, so that any event fits a block. */
  static final int MAX_TEXT = 1 << 16;

  private static final int ROW_BYTES = 11 * (WIDTH + 1);

  private byte[] bytes = new byte[1024];
  private int size;
  private int eventStart;
  private int lastHeader;
  private int shortForm;

  byte[] bytes() {
    return bytes;
  }

  int size() {
    return size;
  }

  void clear() {
    size = 0;
  }

  void begin(int shape, long eventTime) {
    reserve(ROW_BYTES);
    long step;
    if (exact(shape)) {
      step = eventTime - time;
      moveTo(eventTime);
      shortForm = 0;
    } else {
      step = microsUntil(eventTime);
      advanceMicros(step);
      shortForm = fitsOneByte(shape, step) ? SHORT | (int) step : 0;
    }
    enter(shape);
    eventStart = size;
    lastHeader = size;
    bytes[size++] = (byte) shape;
    varint(step);
  }

  void end() {
    if (shortForm != 0 && lastHeader == eventStart) {
      bytes[eventStart] = (byte) shortForm;
      size = eventStart + 1;
    }
  }

  /** A whole event of a shape that is not exact, whose row is known to be as it was. */
  void unchanged(int shape, long eventTime) {
    long step = microsUntil(eventTime);
    if (fitsOneByte(shape, step) && size < bytes.length) {
      advanceMicros(step);
      follow(shape);
      bytes[size++] = (byte) (SHORT | step);
    } else {
      begin(shape, eventTime);
      end();
    }
  }

  void beginTable() {
    reserve(1);
    bytes[size++] = TABLE;
  }

  /** Adds a table's column of at least so many planes, and spoils the values. */
  void column(long[] values, int count, int leastWidth) {
    long bits = 0;
    for (int i = 0; i < count; i++) {
      values[i] = zigzag(values[i]);
      bits |= values[i];
    }
    int width = Math.max(leastWidth, Long.BYTES - Long.numberOfLeadingZeros(bits) / Byte.SIZE);
    reserve(1 + width * count);
    bytes[size++] = (byte) width;
    for (int plane = 0; plane < width; plane++, size += count) {
      plane(values, count, plane * Byte.SIZE, bytes, size);
    }
  }

  private static void plane(long[] values, int count, int shift, byte[] target, int start) {
    for (int i = 0; i < count; i++) {
      target[start + i] = (byte) (values[i] >>> shift);
    }
  }

  private boolean fitsOneByte(int shape, long micros) {
    return micros >= 0 && micros < SHORT && shape == expectedShape();
  }

  void number(long value) {
    if (numbers[cursor] != value) {
      changeNumber(value);
    }
    cursor++;
  }

  void flag(boolean value) {
    number(value ? 1 : 0);
  }

  void text(String value) {
    if (!texts[cursor].equals(value)) {
      changeText(value.length() > MAX_TEXT ? value.substring(0, MAX_TEXT) : value);
    }
    cursor++;
  }

  /** Adds a number after the row of an exact shape, or to a table's head. */
  void trailing(long value) {
    reserve(10);
    varint(value);
  }

  private void changeNumber(long value) {
    long difference = value - numbers[cursor];
    numbers[cursor] = value;
    if (worthKnowing(difference)) {
      int slot = Model.slot(value);
      if (knownNumbers[slot] == value) {
        header(KNOWN);
        bytes[size++] = (byte) slot;
        return;
      }
      knownNumbers[slot] = value;
    }
    header(0);
    varint(difference);
  }

  private void changeText(String value) {
    texts[cursor] = value;
    int slot = Model.slot(value.hashCode());
    if (knownTexts[slot].equals(value)) {
      header(TEXT | KNOWN);
      bytes[size++] = (byte) slot;
      return;
    }
    byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
    // The reader files the text as it decodes it, which differs if a surrogate stands alone.
    String decoded = new String(utf8, StandardCharsets.UTF_8);
    knownTexts[Model.slot(decoded.hashCode())] = decoded;
    reserve(utf8.length + ROW_BYTES);
    header(TEXT);
    varint(utf8.length);
    System.arraycopy(utf8, 0, bytes, size, utf8.length);
    size += utf8.length;
  }

  private void header(int mode) {
    bytes[lastHeader] |= MORE;
    lastHeader = size;
    bytes[size++] = (byte) (mode | (cursor - row));
  }

  private void varint(long value) {
    long rest = zigzag(value);
    int at = size;
    while ((rest & ~0x7FL) != 0) {
      bytes[at++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[at] = (byte) rest;
    size = at + 1;
  }

  private static long zigzag(long value) {
    return (value << 1) ^ (value >> 63);
  }

  private void reserve(int count) {
    if (size + count > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(size + count, bytes.length * 3 / 2));
    }
  }
}

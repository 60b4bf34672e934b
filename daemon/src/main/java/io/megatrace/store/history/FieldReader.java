package io.megatrace.store.history;

import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** Reads rows of {@link Fields} from one block after another. */
final class FieldReader extends Fields {
  private byte[] bytes = new byte[0];
  private int at;

  void load(byte[] block) {
    bytes = block;
    at = 0;
  }

  int remaining() {
    return bytes.length - at;
  }

  /** Reads the next event's time and changes, and returns its shape. */
  int begin() throws IOException {
    int header = nextByte();
    boolean brief = (header & SHORT) != 0;
    int shape = brief ? expectedShape() : header & ~MORE;
    if (shape >= SHAPES) {
      throw new IOException("unknown kind of event " + shape);
    }
    long step = brief ? header & ~SHORT : varint();
    if (exact(shape)) {
      moveTo(time + step);
    } else {
      advanceMicros(step);
    }
    enter(shape);
    while (!brief && (header & MORE) != 0) {
      header = nextByte();
      change(shape, header);
    }
    return shape;
  }

  /** Takes the first byte of a table, if one is next. */
  boolean beginTable() {
    boolean table = at < bytes.length && bytes[at] == TABLE;
    at += table ? 1 : 0;
    return table;
  }

  long[] column(int count, int leastWidth) throws IOException {
    int width = nextByte();
    if (width < leastWidth || width > Long.BYTES || width * count > remaining()) {
      throw new IOException("a table's column cannot be " + width + " bytes wide");
    }
    long[] values = new long[count];
    for (int plane = 0; plane < width; plane++, at += count) {
      for (int i = 0; i < count; i++) {
        values[i] |= (bytes[at + i] & 0xFFL) << plane * Byte.SIZE;
      }
    }
    for (int i = 0; i < count; i++) {
      values[i] = signed(values[i]);
    }
    return values;
  }

  long number() {
    return numbers[cursor++];
  }

  int integer() {
    return (int) number();
  }

  boolean flag() {
    return number() != 0;
  }

  String text() {
    return texts[cursor++];
  }

  <T> T oneOf(T[] values) throws IOException {
    long ordinal = number();
    if (ordinal < 0 || ordinal >= values.length) {
      throw new IOException("unknown code " + ordinal);
    }
    return values[(int) ordinal];
  }

  private void change(int shape, int header) throws IOException {
    int field = header & (WIDTH - 1);
    boolean known = (header & KNOWN) != 0;
    boolean text = (header & TEXT) != 0;
    if (field >= width(shape) || (text && isShort(shape))) {
      throw new IOException("unknown field " + field);
    }
    if (text) {
      texts[row + field] = known ? knownTexts[nextByte()] : newText();
    } else {
      numbers[row + field] = known ? knownNumbers[nextByte()] : newNumber(numbers[row + field]);
    }
  }

  private long newNumber(long previous) throws IOException {
    long difference = varint();
    long value = previous + difference;
    if (worthKnowing(difference)) {
      knownNumbers[Model.slot(value)] = value;
    }
    return value;
  }

  private String newText() throws IOException {
    long length = varint();
    if (length < 0 || length > remaining()) {
      throw new IOException("a text runs past its block");
    }
    String value = new String(bytes, at, (int) length, StandardCharsets.UTF_8);
    at += (int) length;
    knownTexts[Model.slot(value.hashCode())] = value;
    return value;
  }

  long varint() throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      int next = nextByte();
      value |= (long) (next & 0x7F) << shift;
      if (next < 0x80) {
        return signed(value);
      }
    }
    throw new IOException("a number is too long");
  }

  private static long signed(long zigzag) {
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  private int nextByte() throws IOException {
    if (at == bytes.length) {
      throw new IOException("an event runs past its block");
    }
    return bytes[at++] & 0xFF;
  }
}

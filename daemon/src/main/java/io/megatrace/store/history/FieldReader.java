package io.megatrace.store.history;

import io.megatrace.codec.ByteSource;
import io.megatrace.codec.Varints;
import java.io.IOException;

/** Reads rows of {@link Fields} from one block after another. */
final class FieldReader extends Fields {
  private ByteSource in = Block.source(new byte[0]);

  void load(byte[] block) {
    in = Block.source(block);
  }

  int remaining() {
    return in.available();
  }

  /** Reads the next event's time and changes, and returns its shape. */
  int begin() throws IOException {
    int header = in.nextByte();
    boolean brief = (header & SHORT) != 0;
    int shape = brief ? expectedShape() : header & ~MORE;
    long step = brief ? header & ~SHORT : in.number();
    if (exact(shape)) {
      moveTo(time + step);
    } else {
      advanceMicros(step);
    }
    enter(shape);
    while (!brief && (header & MORE) != 0) {
      header = in.nextByte();
      change(shape, header);
    }
    return shape;
  }

  /** Takes the first byte of a table, if one is next. */
  boolean beginTable() {
    return in.skipIf(TABLE);
  }

  long[] column(int count, int leastWidth) throws IOException {
    int width = in.nextByte();
    if (width < leastWidth || width > Long.BYTES || width * count > remaining()) {
      throw new IOException("a table's column cannot be " + width + " bytes wide");
    }
    long[] values = new long[count];
    for (int plane = 0; plane < width; plane++) {
      for (int i = 0; i < count; i++) {
        values[i] |= (long) in.nextByte() << plane * Byte.SIZE;
      }
    }
    for (int i = 0; i < count; i++) {
      values[i] = Varints.signed(values[i]);
    }
    return values;
  }

  long number() {
    return numbers[cursor++];
  }

  int integer() {
    return (int) number();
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
      texts[row + field] = known ? knownTexts[in.nextByte()] : newText();
    } else {
      numbers[row + field] = known ? knownNumbers[in.nextByte()] : newNumber(numbers[row + field]);
    }
  }

  private long newNumber(long previous) throws IOException {
    long difference = in.number();
    long value = previous + difference;
    if (worthKnowing(difference)) {
      knownNumbers[Model.slot(value)] = value;
    }
    return value;
  }

  private String newText() throws IOException {
    String value = in.text();
    knownTexts[Model.slot(value.hashCode())] = value;
    return value;
  }

  /** A number after the row of an exact shape, or in a table's head. */
  long trailing() throws IOException {
    return in.number();
  }
}

package io.megatrace.state;

import io.megatrace.codec.ByteSink;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.nio.charset.StandardCharsets;

/** Collects the bytes of a state. {@link StateInput} reads them. */
final class StateOutput extends ByteSink {
  private final DataOutput data = new DataOutputStream(this);

  /** Writes a number whose bits are all in use, such as a hash. */
  void bits(long value) {
    word((int) value);
    word((int) (value >>> Integer.SIZE));
  }

  /** Writes half as many bits as {@link #bits}. */
  void word(int value) {
    for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
      write(value >>> shift);
    }
  }

  /** Writes one of an enum's constants, or null. */
  void constant(Enum<?> value) {
    number(value == null ? 0 : value.ordinal() + 1);
  }

  void text(String value) {
    byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
    number(utf8.length);
    write(utf8);
  }

  /** The same bytes, for the parts of a state that save themselves. */
  DataOutput data() {
    return data;
  }
}

package io.megatrace.state;

import io.megatrace.codec.ByteSource;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.IOException;

/** Reads what {@link StateOutput} wrote, and trusts none of it. */
final class StateInput extends ByteSource {
  private final DataInput data = new DataInputStream(this);

  private final int version;

  StateInput(byte[] bytes, int version) {
    super("the state", bytes);
    this.version = version;
  }

  /** The format that the bytes were written in. Read a later field only if they have it. */
  int version() {
    return version;
  }

  int integer() throws IOException {
    return (int) number();
  }

  long bits() throws IOException {
    return word() & 0xffffffffL | (long) word() << Integer.SIZE;
  }

  int word() throws IOException {
    int value = 0;
    for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
      value |= nextByte() << shift;
    }
    return value;
  }

  /** Reads one of the constants, or null. */
  <E> E optional(E[] constants) throws IOException {
    long code = number();
    if (code < 0 || code > constants.length) {
      throw damaged("it holds the unknown code " + code);
    }
    return code == 0 ? null : constants[(int) code - 1];
  }

  <E> E constant(E[] constants) throws IOException {
    E value = optional(constants);
    if (value == null) {
      throw damaged("a code is missing");
    }
    return value;
  }

  /** The same bytes, for the parts of a state that restore themselves. */
  DataInput data() {
    return data;
  }
}

package io.megatrace.state;

import io.megatrace.state.timing.Timing;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Reads what {@link StateOutput} wrote, and trusts none of it. */
final class StateInput extends InputStream {
  private final DataInput data = new DataInputStream(this);
  private final byte[] bytes;
  private int position;

  StateInput(byte[] bytes, int position) {
    this.bytes = bytes;
    this.position = position;
  }

  static IOException damaged(String what) {
    return new IOException("the state is damaged: " + what);
  }

  @Override
  public int read() {
    return position < bytes.length ? bytes[position++] & 0xff : -1;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    int taken = Math.min(length, available());
    System.arraycopy(bytes, position, target, offset, taken);
    position += taken;
    return taken == 0 && length > 0 ? -1 : taken;
  }

  @Override
  public int available() {
    return bytes.length - position;
  }

  int position() {
    return position;
  }

  long number() throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE && position < bytes.length; shift += 7) {
      byte next = bytes[position++];
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return (value >>> 1) ^ -(value & 1);
      }
    }
    throw damaged("a number is cut short");
  }

  int integer() throws IOException {
    return (int) number();
  }

  /** Reads how many items follow. Each takes a byte at least, which bounds what is allocated. */
  int size(int limit) throws IOException {
    long size = number();
    if (size < 0 || size > limit || size > available()) {
      throw damaged("it announces " + size + " items");
    }
    return (int) size;
  }

  long bits() throws IOException {
    return word() & 0xffffffffL | (long) word() << Integer.SIZE;
  }

  int word() throws IOException {
    if (available() < Integer.BYTES) {
      throw damaged("it is cut short");
    }
    int value = 0;
    for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
      value |= (bytes[position++] & 0xff) << shift;
    }
    return value;
  }

  boolean flag() throws IOException {
    int value = read();
    if (value < 0 || value > 1) {
      throw damaged("a flag is neither set nor clear");
    }
    return value == 1;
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

  String text() throws IOException {
    int length = size(Integer.MAX_VALUE);
    position += length;
    return length == 0 ? "" : new String(bytes, position - length, length, StandardCharsets.UTF_8);
  }

  Timing timing() throws IOException {
    ByteBuffer rest = ByteBuffer.wrap(bytes).position(position);
    Timing timing = Timing.read(rest);
    position = rest.position();
    return timing;
  }

  /** The same bytes, for the parts of a state that restore themselves. */
  DataInput data() {
    return data;
  }
}

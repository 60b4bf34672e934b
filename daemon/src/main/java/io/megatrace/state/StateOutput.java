package io.megatrace.state;

import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Collects the bytes of a state. {@link StateInput} reads them. */
final class StateOutput extends OutputStream {
  private final DataOutput data = new DataOutputStream(this);
  private byte[] bytes = new byte[1024];
  private int size;

  @Override
  public void write(int value) {
    reserve(1);
    bytes[size++] = (byte) value;
  }

  @Override
  public void write(byte[] source, int offset, int length) {
    reserve(length);
    System.arraycopy(source, offset, bytes, size, length);
    size += length;
  }

  /** Writes any number, in fewer bytes the closer it is to zero. */
  void number(long value) {
    reserve(10);
    long rest = (value << 1) ^ (value >> 63);
    while ((rest & ~0x7fL) != 0) {
      bytes[size++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[size++] = (byte) rest;
  }

  /** Writes a number whose bits are all in use, such as a hash. */
  void bits(long value) {
    reserve(Long.BYTES);
    for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
      bytes[size++] = (byte) (value >>> shift);
    }
  }

  /** Writes half as many bits as {@link #bits}. */
  void word(int value) {
    for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
      write(value >>> shift);
    }
  }

  void flag(boolean value) {
    write(value ? 1 : 0);
  }

  /** Writes one of an enum's constants, or null. */
  void constant(Enum<?> value) {
    number(value == null ? 0 : value.ordinal() + 1);
  }

  void text(String value) {
    byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
    number(utf8.length);
    write(utf8, 0, utf8.length);
  }

  /** The same bytes, for the parts of a state that save themselves. */
  DataOutput data() {
    return data;
  }

  byte[] toByteArray() {
    return Arrays.copyOf(bytes, size);
  }

  private void reserve(int length) {
    if (bytes.length - size < length) {
      bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, size + length));
    }
  }
}

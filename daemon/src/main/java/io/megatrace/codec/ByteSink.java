package io.megatrace.codec;

import java.io.OutputStream;
import java.util.Arrays;

/** A buffer that grows as it is written. It takes no lock; {@link ByteSource} reads its bytes. */
public class ByteSink extends OutputStream {
  private byte[] bytes = new byte[256];
  private int size;

  /** Its own array, of which {@link #size} bytes count. Any write may replace it. */
  public final byte[] bytes() {
    return bytes;
  }

  public final int size() {
    return size;
  }

  public final void clear() {
    size = 0;
  }

  /** Drops the bytes from a place on, or takes in those that were put into reserved room. */
  public final void resize(int newSize) {
    size = newSize;
  }

  /** Makes room for so many more bytes, and returns the array. */
  public final byte[] reserve(int count) {
    if (count > bytes.length - size) {
      bytes = Arrays.copyOf(bytes, Math.max(size + count, bytes.length + bytes.length / 2));
    }
    return bytes;
  }

  @Override
  public final void write(int value) {
    reserve(1)[size++] = (byte) value;
  }

  @Override
  public final void write(byte[] source) {
    write(source, 0, source.length);
  }

  @Override
  public final void write(byte[] source, int offset, int length) {
    System.arraycopy(source, offset, reserve(length), size, length);
    size += length;
  }

  /** Writes a number as a varint that has no sign. */
  public final void unsignedNumber(long value) {
    size = Varints.write(value, reserve(Varints.LONGEST), size);
  }

  /** Writes any number, in fewer bytes the closer it is to zero. */
  public final void number(long value) {
    unsignedNumber(Varints.zigzag(value));
  }

  /** Writes one {@link #number} after another. */
  public final void numbers(long... values) {
    for (long value : values) {
      number(value);
    }
  }

  /** Writes all eight bytes of a number, the highest first. */
  public final void bigEndian(long value) {
    for (int shift = Long.SIZE - Byte.SIZE; shift >= 0; shift -= Byte.SIZE) {
      write((int) (value >>> shift));
    }
  }

  public final void flag(boolean value) {
    write(value ? 1 : 0);
  }

  public final byte[] toByteArray() {
    return Arrays.copyOf(bytes, size);
  }
}

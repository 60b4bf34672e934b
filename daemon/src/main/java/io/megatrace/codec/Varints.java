package io.megatrace.codec;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;

/**
 * Numbers in seven bits a byte, the lowest first, with the high bit set on all bytes but the last.
 * Signed numbers are zigzag coded first, so that those near zero are short.
 */
public final class Varints {
  /** The most bytes that one number takes. */
  static final int LONGEST = 10;

  private Varints() {}

  /** Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3. */
  public static long zigzag(long signed) {
    return signed << 1 ^ signed >> 63;
  }

  /** Undoes {@link #zigzag}. */
  public static long signed(long zigzag) {
    return zigzag >>> 1 ^ -(zigzag & 1);
  }

  /** Writes an unsigned number at a place, and returns the place after it. */
  static int write(long value, byte[] bytes, int start) {
    int at = start;
    long rest = value;
    for (; rest >>> 7 != 0; rest >>>= 7) {
      bytes[at++] = (byte) (rest | 0x80);
    }
    bytes[at] = (byte) rest;
    return at + 1;
  }

  /** Reads an unsigned number. */
  public static long read(InputStream in) throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      int next = in.read();
      if (next < 0) {
        throw new EOFException("its end is torn off");
      }
      value |= (next & 0x7fL) << shift;
      if (next < 0x80) {
        return value;
      }
    }
    throw new IOException("a number does not end");
  }
}

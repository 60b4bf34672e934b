package io.megatrace.format.ranklog;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * A number's place in the copies of a line. One store changes its last eight digits, or as many as
 * it has, so the others and its length must stay. No number here is negative.
 */
final class Digits {
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
  private static final int EIGHT_DIGITS = 100_000_000;
  private static final int[] FOUR_DIGITS = new int[10_000];

  static {
    for (int i = 0; i < FOUR_DIGITS.length; i++) {
      FOUR_DIGITS[i] = 0x30303030 | i / 1000 << 24 | i / 100 % 10 << 16 | i / 10 % 10 << 8 | i % 10;
    }
  }

  private final byte[] bytes;
  private final int place;
  private final int lineLength;
  private final long origin;

  /** What the eight bytes that end with the number add to its eight digits. */
  private final long rest;

  /** For the value that ends here in line 0. At least eight bytes lie before its end. */
  Digits(byte[] bytes, int end, int lineLength, long value) {
    this.bytes = bytes;
    this.lineLength = lineLength;
    place = end - Long.BYTES;
    origin = value - value % EIGHT_DIGITS;
    rest = (long) WORD.get(bytes, place) - eight(value);
  }

  /** Four digits, the first in the highest byte. */
  static int four(int value) {
    return FOUR_DIGITS[value];
  }

  /** The least value that can take this one's place. */
  static long least(long value) {
    return value < 10 ? 0 : value < EIGHT_DIGITS ? span(value) / 10 : value - value % EIGHT_DIGITS;
  }

  /** The greatest; the value itself where that would overflow. */
  static long most(long value) {
    return Math.max(value, value - value % EIGHT_DIGITS + span(value) - 1);
  }

  void put(int line, long value) {
    WORD.set(bytes, place + line * lineLength, rest + eight(value));
  }

  private static long span(long value) {
    long span = 10;
    while (span <= value && span < EIGHT_DIGITS) {
      span *= 10;
    }
    return span;
  }

  private long eight(long value) {
    long low = value - origin;
    long high = low * 109_951_163L >>> 40; // low / 10,000, up to eight digits
    return (long) four((int) high) << Integer.SIZE | four((int) (low - high * 10_000));
  }
}

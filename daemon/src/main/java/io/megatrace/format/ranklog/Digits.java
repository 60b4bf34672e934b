package io.megatrace.format.ranklog;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * A number's place in the copies of a line. One store changes its last eight digits, or as many as
 * it has, so the others and its length must stay.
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

  private final int place;
  private final long origin;
  private final long least;
  private final long most;

  /** What the eight bytes that end with the number add to its eight digits. */
  private final long rest;

  /** For a value that is not negative, and ends at least eight bytes after its line's start. */
  Digits(byte[] bytes, int start, int end, long value) {
    place = end - Long.BYTES - start;
    origin = value - value % EIGHT_DIGITS;
    long span = 10;
    while (span <= value && span < EIGHT_DIGITS) {
      span *= 10;
    }
    least = origin > 0 || value < 10 ? origin : span / 10;
    most = Math.max(value, origin + span - 1);
    rest = (long) WORD.get(bytes, start + place) - eight(value);
  }

  /** Four digits, the first in the highest byte. */
  static int four(int value) {
    return FOUR_DIGITS[value];
  }

  boolean fits(long value) {
    return value >= least && value <= most;
  }

  /** Puts a value that fits into the copy that starts there. */
  void put(byte[] bytes, int start, long value) {
    WORD.set(bytes, start + place, rest + eight(value));
  }

  private long eight(long value) {
    long low = value - origin;
    long high = low * 109_951_163L >>> 40; // low / 10,000, up to eight digits
    return (long) four((int) high) << Integer.SIZE | four((int) (low - high * 10_000));
  }
}

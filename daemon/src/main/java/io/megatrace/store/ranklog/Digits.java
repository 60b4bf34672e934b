package io.megatrace.store.ranklog;

/**
 * The numbers that have as many digits as a given one, and the same ones but for the last eight.
 * One store of {@link #eight} turns the text of one into that of another.
 *
 * @param origin what they have in common
 */
record Digits(long origin, long least, long most) {
  private static final int EIGHT_DIGITS = 100_000_000;
  private static final int[] FOUR_DIGITS = new int[10_000];

  static {
    for (int i = 0; i < FOUR_DIGITS.length; i++) {
      FOUR_DIGITS[i] = 0x30303030 | i / 1000 << 24 | i / 100 % 10 << 16 | i / 10 % 10 << 8 | i % 10;
    }
  }

  /** For a value that is not negative. */
  static Digits like(long value) {
    long origin = value - value % EIGHT_DIGITS;
    long span = 10;
    while (span <= value && span < EIGHT_DIGITS) {
      span *= 10;
    }
    long least = origin > 0 || value < 10 ? origin : span / 10;
    return new Digits(origin, least, Math.max(value, origin + span - 1));
  }

  /** Four digits, the first in the highest byte. */
  static int four(int value) {
    return FOUR_DIGITS[value];
  }

  boolean fits(long value) {
    return value >= least && value <= most;
  }

  /** The last eight digits of a value that fits, the first in the highest byte. */
  long eight(long value) {
    long low = value - origin;
    long high = low * 109_951_163L >>> 40; // low / 10,000, up to eight digits
    return (long) four((int) high) << Integer.SIZE | four((int) (low - high * 10_000));
  }
}

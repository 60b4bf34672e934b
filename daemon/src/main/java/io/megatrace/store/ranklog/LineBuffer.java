package io.megatrace.store.ranklog;

import io.megatrace.codec.ByteSink;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** A buffer that also takes numbers as decimal text, with no garbage. */
final class LineBuffer extends ByteSink {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  /** The text of each number below 10,000, with its first digit in the highest byte. */
  private static final int[] FOUR_DIGITS = new int[10_000];

  static {
    for (int i = 0; i < FOUR_DIGITS.length; i++) {
      FOUR_DIGITS[i] = 0x30303030 | i / 1000 << 24 | i / 100 % 10 << 16 | i / 10 % 10 << 8 | i % 10;
    }
  }

  /** Nine digits, with leading zeros. */
  void nanos(int value) {
    write('0' + value / 100_000_000);
    digits(value / 10_000 % 10_000, 4);
    digits(value % 10_000, 4);
  }

  void unsigned(long value) {
    if (value < 0) {
      write(Long.toUnsignedString(value).getBytes(StandardCharsets.US_ASCII));
    } else if (value < 10_000) {
      upToFour((int) value);
    } else if (value < 100_000_000) {
      upToFour((int) value / 10_000);
      digits((int) value % 10_000, 4);
    } else {
      unsigned(value / 10_000);
      digits((int) (value % 10_000), 4);
    }
  }

  void signed(long value) {
    if (value < 0) {
      write('-');
    }
    unsigned(Math.abs(value));
  }

  private void upToFour(int value) {
    digits(value, value >= 1000 ? 4 : value >= 100 ? 3 : value >= 10 ? 2 : 1);
  }

  /** The last so many of a value's four digits. */
  private void digits(int value, int count) {
    INT.set(reserve(Integer.BYTES), size(), FOUR_DIGITS[value] << Byte.SIZE * (4 - count));
    resize(size() + count);
  }
}

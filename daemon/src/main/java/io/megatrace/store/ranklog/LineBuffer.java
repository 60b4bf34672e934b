package io.megatrace.store.ranklog;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Text and numbers appended as bytes, with no garbage. The caller reserves room first. */
final class LineBuffer {
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private byte[] bytes = new byte[0];
  private int size;

  byte[] bytes() {
    return bytes;
  }

  int size() {
    return size;
  }

  void clear() {
    size = 0;
  }

  void reserve(int count) {
    if (size + count > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(size + count, bytes.length * 3 / 2));
    }
  }

  void put(byte[] text) {
    System.arraycopy(text, 0, bytes, size, text.length);
    size += text.length;
  }

  /** Takes in what was written straight into {@link #bytes}, up to this size. */
  void extendTo(int filled) {
    size = filled;
  }

  void put(char ascii) {
    bytes[size++] = (byte) ascii;
  }

  /** Nine digits, with leading zeros. */
  void nanos(int value) {
    put((char) ('0' + value / 100_000_000));
    four(value / 10_000 % 10_000);
    four(value % 10_000);
  }

  void unsigned(long value) {
    if (value < 0) {
      put(Long.toUnsignedString(value).getBytes(StandardCharsets.US_ASCII));
    } else if (value < 10_000) {
      upToFour((int) value);
    } else if (value < 100_000_000) {
      upToFour((int) value / 10_000);
      four((int) value % 10_000);
    } else {
      unsigned(value / 10_000);
      four((int) (value % 10_000));
    }
  }

  void signed(long value) {
    if (value < 0) {
      put('-');
    }
    unsigned(Math.abs(value));
  }

  private void four(int value) {
    INT.set(bytes, size, Digits.four(value));
    size += 4;
  }

  private void upToFour(int value) {
    int zeros = value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : 3;
    INT.set(bytes, size, Digits.four(value) << 8 * zeros);
    size += 4 - zeros;
  }
}

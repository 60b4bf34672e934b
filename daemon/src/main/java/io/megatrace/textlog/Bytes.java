package io.megatrace.textlog;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Searches text eight bytes at a time. Arrays must have {@link #SLACK} bytes after their text. */
final class Bytes {
  static final int SLACK = 16;

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101010101010101L;
  private static final long HIGH_BITS = 0x80 * ONES;
  private static final long CASE_BITS = 0x20 * ONES;

  /** Up to 16 ASCII characters to look for. */
  record Word(long head, long tail, long headMask, long tailMask, int length) {
    static Word of(String text) {
      byte[] bytes = Arrays.copyOf(text.getBytes(StandardCharsets.US_ASCII), SLACK);
      int length = text.length();
      return new Word(at(bytes, 0), at(bytes, 8), mask(length), mask(length - 8), length);
    }

    boolean startsAt(byte[] text, int from) {
      return (at(text, from) & headMask) == head && (at(text, from + 8) & tailMask) == tail;
    }

    boolean startsInAnyCaseAt(byte[] text, int from) {
      long differences =
          (at(text, from) ^ head) & headMask | (at(text, from + 8) ^ tail) & tailMask;
      return (differences & ~CASE_BITS) == 0;
    }
  }

  private Bytes() {}

  /** The first CR, LF or {@code other} from {@code from} on, or {@code to}. */
  static int lineEndOr(char other, byte[] text, int from, int to) {
    for (int at = from; at < to; at += 8) {
      long eight = at(text, at);
      long found = equal(eight, '\n') | equal(eight, '\r') | equal(eight, other);
      if (found != 0) {
        return Math.min(to, at + firstOf(found));
      }
    }
    return to;
  }

  /** The first space, control character or square bracket from {@code from} on, or {@code to}. */
  static int wordEnd(byte[] text, int from, int to) {
    for (int at = from; at < to; at += 8) {
      long eight = at(text, at);
      long found = below(eight, ' ' + 1) | equal(eight, '[') | equal(eight, ']');
      if (found != 0) {
        return Math.min(to, at + firstOf(found));
      }
    }
    return to;
  }

  /** The first {@code wanted} from {@code from} on, or {@code to}. */
  static int indexOf(byte[] text, int from, int to, char wanted) {
    for (int at = from; at < to; at += 8) {
      long found = equal(at(text, at), wanted);
      if (found != 0) {
        return Math.min(to, at + firstOf(found));
      }
    }
    return to;
  }

  static long digest(byte[] text, int from, int to) {
    long digest = to - from;
    for (int at = from; at < to; at += 8) {
      digest = Mixer.of(digest, at(text, at) & mask(to - at));
    }
    return digest;
  }

  private static long at(byte[] text, int index) {
    return (long) LONGS.get(text, index);
  }

  private static long mask(int bytes) {
    return bytes >= 8 ? -1 : (1L << 8 * Math.max(0, bytes)) - 1;
  }

  /** Marks the bytes below {@code limit}. Borrows may add marks, but only after a true one. */
  private static long below(long eight, int limit) {
    return eight - limit * ONES & ~eight & HIGH_BITS;
  }

  private static long equal(long eight, char wanted) {
    return below(eight ^ wanted * ONES, 1);
  }

  private static int firstOf(long marks) {
    return Long.numberOfTrailingZeros(marks) >>> 3;
  }
}

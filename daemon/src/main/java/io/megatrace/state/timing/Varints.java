package io.megatrace.state.timing;

import java.io.DataOutput;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Numbers that take fewer bytes the closer they are to zero. */
final class Varints {
  private Varints() {}

  static void write(DataOutput out, long... values) throws IOException {
    for (long value : values) {
      write(out, value);
    }
  }

  static void write(DataOutput out, long value) throws IOException {
    long rest = (value << 1) ^ (value >> 63);
    while ((rest & ~0x7fL) != 0) {
      out.writeByte((int) rest | 0x80);
      rest >>>= 7;
    }
    out.writeByte((int) rest);
  }

  static long read(ByteBuffer in) throws IOException {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return (value >>> 1) ^ -(value & 1);
      }
    }
    throw damaged("a number does not end");
  }

  /** Reads a count or an index, from 0 to {@code most}. */
  static int read(ByteBuffer in, int most) throws IOException {
    long value = read(in);
    if (value < 0 || value > most) {
      throw damaged(value + " is not from 0 to " + most);
    }
    return (int) value;
  }

  static IOException damaged(String what) {
    return new IOException("the arrival times are damaged: " + what);
  }
}

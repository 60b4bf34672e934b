package io.megatrace.codec;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Reads what a {@link ByteSink} wrote, and trusts none of it. It takes no lock. */
public class ByteSource extends InputStream {
  private final String name;
  private final byte[] bytes;
  private int position;

  /** Reads an array that messages call {@code name}, such as "the state". */
  public ByteSource(String name, byte[] bytes) {
    this.name = name;
    this.bytes = bytes;
  }

  /** The exception for something that is wrong with these bytes. */
  public final IOException damaged(String what) {
    return new IOException(name + " is damaged: " + what);
  }

  @Override
  public final int read() {
    return position < bytes.length ? bytes[position++] & 0xff : -1;
  }

  @Override
  public final int read(byte[] target, int offset, int length) {
    int taken = Math.min(length, available());
    System.arraycopy(bytes, position, target, offset, taken);
    position += taken;
    return taken == 0 && length > 0 ? -1 : taken;
  }

  @Override
  public final int available() {
    return bytes.length - position;
  }

  public final int position() {
    return position;
  }

  /** A copy of what was read from an earlier {@link #position} on. */
  public final byte[] readSince(int start) {
    return Arrays.copyOfRange(bytes, start, position);
  }

  /** Takes the next byte if it has this value. */
  public final boolean skipIf(int value) {
    boolean found = position < bytes.length && (bytes[position] & 0xff) == value;
    position += found ? 1 : 0;
    return found;
  }

  /** The next byte, without a sign. */
  public final int nextByte() throws IOException {
    if (position == bytes.length) {
      throw damaged("it is cut short");
    }
    return bytes[position++] & 0xff;
  }

  public final long number() throws IOException {
    try {
      return Varints.signed(Varints.read(this));
    } catch (IOException broken) {
      throw damaged("a number is cut short");
    }
  }

  /** A count or an index, from 0 to {@code most}. */
  public final int upTo(int most) throws IOException {
    long value = number();
    if (value < 0 || value > most) {
      throw damaged(value + " is not from 0 to " + most);
    }
    return (int) value;
  }

  /** How many items follow. Each takes a byte at least, which bounds what is allocated. */
  public final int size(int limit) throws IOException {
    long size = number();
    if (size < 0 || size > limit || size > available()) {
      throw damaged("it announces " + size + " items");
    }
    return (int) size;
  }

  public final long bigEndian() throws IOException {
    long value = 0;
    for (int i = 0; i < Long.BYTES; i++) {
      value = value << Byte.SIZE | nextByte();
    }
    return value;
  }

  public final boolean flag() throws IOException {
    int value = nextByte();
    if (value > 1) {
      throw damaged("a flag is neither set nor clear");
    }
    return value == 1;
  }

  /** A length, and that many bytes of UTF-8. */
  public final String text() throws IOException {
    int length = size(Integer.MAX_VALUE);
    position += length;
    return length == 0 ? "" : new String(bytes, position - length, length, StandardCharsets.UTF_8);
  }
}

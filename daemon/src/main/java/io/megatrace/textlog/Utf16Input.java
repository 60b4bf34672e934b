package io.megatrace.textlog;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;

/** Turns UTF-16, which PowerShell's redirection writes, into UTF-8. */
final class Utf16Input extends InputStream {
  private final Reader reader;
  private final char[] characters = new char[1 << 14];
  private ByteBuffer pending = ByteBuffer.allocate(0);

  private Utf16Input(InputStream in, Charset charset) {
    reader = new InputStreamReader(in, charset);
  }

  /** Wraps {@code in} if its first bytes are a byte-order mark, or a bracket in UTF-16. */
  static InputStream ifMarked(InputStream in, byte[] first) {
    if (TextFile.startsWith(first, '[', 0)) {
      return new Utf16Input(in, StandardCharsets.UTF_16LE);
    }
    boolean utf16 =
        TextFile.startsWith(first, 0xff, 0xfe)
            || TextFile.startsWith(first, 0xfe, 0xff)
            || TextFile.startsWith(first, 0, '[');
    return utf16 ? new Utf16Input(in, StandardCharsets.UTF_16) : in;
  }

  @Override
  public int read() throws IOException {
    return refill() ? pending.get() & 0xff : -1;
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    if (!refill()) {
      return -1;
    }
    int taken = Math.min(length, pending.remaining());
    pending.get(buffer, offset, taken);
    return taken;
  }

  @Override
  public void close() throws IOException {
    reader.close();
  }

  private boolean refill() throws IOException {
    while (!pending.hasRemaining()) {
      int read = reader.read(characters);
      if (read < 0) {
        return false;
      }
      pending = StandardCharsets.UTF_8.encode(CharBuffer.wrap(characters, 0, read));
    }
    return true;
  }
}

package io.megatrace.store.history;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.codec.NewerFormatException;
import io.megatrace.codec.Varints;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * The unit of a history file that is checked, and lost, as a whole.
 *
 * <pre>
 * file   "MTH" version block*
 * block  varint(length * 8 + kind * 2 + compressed) payload crc32c
 * </pre>
 */
record Block(Kind kind, byte[] payload) {
  /** The version that is written. Versions 2 and 3 have tables, and 4 has more shapes. */
  static final int VERSION = 4;

  /** A writer ends a block once it holds this much. */
  static final int TARGET_BYTES = 48 << 10;

  private static final int MAX_BYTES = 2 << 20;
  private static final int WORTH_COMPRESSING = 96;
  private static final int LEVEL = 1;
  private static final byte[] MAGIC = {'M', 'T', 'H'};
  private static final Kind[] KINDS = Kind.values();

  /** What a payload holds. */
  enum Kind {
    /** Events that go on from the block before. */
    EVENTS,
    /** Events of an encoder that has no past. */
    FRESH_EVENTS,
    /** How many events and operations earlier segments held. */
    ORIGIN,
    /** Events of earlier segments that later ones depend on. */
    CONTEXT
  }

  static void writeFileHeader(ByteSink out) {
    out.write(MAGIC);
    out.write(VERSION);
  }

  /** Returns the version. */
  static int readFileHeader(InputStream in) throws IOException {
    if (!Arrays.equals(readFully(in, MAGIC.length), MAGIC)) {
      throw new IOException("not a Megatrace history");
    }
    int version = readFully(in, 1)[0] & 0xFF;
    if (version > VERSION) {
      throw new NewerFormatException("history", version, VERSION);
    }
    return version;
  }

  static void write(Kind kind, byte[] bytes, int size, ByteSink out) {
    byte[] packed = size < WORTH_COMPRESSING ? null : compress(bytes, size);
    boolean compressed = packed != null;
    byte[] stored = compressed ? packed : Arrays.copyOf(bytes, size);
    int header = stored.length << 3 | kind.ordinal() << 1 | (compressed ? 1 : 0);
    out.unsignedNumber(header);
    out.write(stored);
    out.write(ByteBuffer.allocate(Integer.BYTES).putInt(checksum(header, stored)).array());
  }

  /** Null if that makes it no shorter. */
  private static byte[] compress(byte[] bytes, int size) {
    byte[] packed = new byte[(int) Zstd.compressBound(size)];
    int length = (int) Zstd.compressByteArray(packed, 0, packed.length, bytes, 0, size, LEVEL);
    return length < size ? Arrays.copyOf(packed, length) : null;
  }

  /** The next block, or null at the end of the file. The stream must support a mark. */
  static Block read(InputStream in) throws IOException {
    in.mark(1);
    if (in.read() < 0) {
      return null;
    }
    in.reset();
    long claimed = Varints.read(in);
    if (claimed >>> 3 > MAX_BYTES) {
      throw new IOException("a block claims an impossible length");
    }
    int header = (int) claimed;
    byte[] stored = readFully(in, header >>> 3);
    if (ByteBuffer.wrap(readFully(in, Integer.BYTES)).getInt() != checksum(header, stored)) {
      throw new IOException("a block fails its checksum");
    }
    return new Block(KINDS[header >> 1 & 3], (header & 1) == 0 ? stored : decompress(stored));
  }

  /** A reader of a payload. */
  static ByteSource source(byte[] payload) {
    return new ByteSource("a block", payload);
  }

  private static byte[] decompress(byte[] stored) throws IOException {
    try {
      long size = stored.length == 0 ? -1 : Zstd.getFrameContentSize(stored);
      if (size < 0 || size > MAX_BYTES) {
        throw new IOException("a block claims an impossible length");
      }
      return Zstd.decompress(stored, (int) size);
    } catch (ZstdException corrupt) {
      throw new IOException("a block cannot be decompressed", corrupt);
    }
  }

  private static byte[] readFully(InputStream in, int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw new EOFException("its end is torn off");
    }
    return bytes;
  }

  private static int checksum(int header, byte[] stored) {
    CRC32C crc = new CRC32C();
    crc.update(stored);
    return (int) crc.getValue() ^ ~header;
  }
}

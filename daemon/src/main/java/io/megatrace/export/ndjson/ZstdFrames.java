package io.megatrace.export.ndjson;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Gathers text and writes it as complete zstd frames. A file of whole frames of whole lines can be
 * read to its end at any moment, and cut back to any flush.
 */
final class ZstdFrames extends ByteArrayOutputStream {
  /** Each live rank holds one frame. The slow levels gain from seeing more at a time. */
  private static final int FAST_FRAME = 256 << 10;

  private static final int SLOW_FRAME = 4 << 20;
  private static final int FASTEST_SLOW_LEVEL = 4;

  private final OutputStream out;
  private final int level;
  private boolean empty = true;

  ZstdFrames(OutputStream out, int level) {
    this.out = out;
    this.level = level;
  }

  boolean full() {
    return count >= (level < FASTEST_SLOW_LEVEL ? FAST_FRAME : SLOW_FRAME);
  }

  /** Ends a frame. The first is written even with no text, as zstd refuses an empty file. */
  void endFrame() throws IOException {
    if (count == 0 && !empty) {
      return;
    }
    byte[] frame = new byte[(int) Zstd.compressBound(count)];
    long size = Zstd.compressByteArray(frame, 0, frame.length, buf, 0, count, level, true);
    if (Zstd.isError(size)) {
      throw new IOException("zstd failed: " + Zstd.getErrorName(size));
    }
    reset();
    empty = false;
    out.write(frame, 0, (int) size);
    out.flush();
  }
}

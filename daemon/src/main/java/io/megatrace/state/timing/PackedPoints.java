package io.megatrace.state.timing;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * {@link Points} as they were saved, in a quarter of the memory. They are most of a rank's state,
 * and a verdict on a hang has no use for them.
 */
final class PackedPoints {
  private final byte[] bytes;
  private final int capacity;
  private final int lanes;

  private PackedPoints(byte[] bytes, int capacity, int lanes) {
    this.bytes = bytes;
    this.capacity = capacity;
    this.lanes = lanes;
  }

  /** Takes and refuses the same bytes as {@link Points#read}. */
  static PackedPoints read(ByteBuffer in, int capacity, int lanes) throws IOException {
    int start = in.position();
    Points.skip(in, capacity, lanes);
    byte[] bytes = new byte[in.position() - start];
    in.get(start, bytes);
    return new PackedPoints(bytes, capacity, lanes);
  }

  /** A new copy. */
  Points unpack() {
    try {
      return Points.read(ByteBuffer.wrap(bytes), capacity, lanes);
    } catch (IOException e) {
      throw new IllegalStateException("points that were checked cannot be read", e);
    }
  }
}

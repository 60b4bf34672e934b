package io.megatrace.queue;

import io.megatrace.record.ControlLayout;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * How far a queue has been delivered, as the daemon saves it.
 *
 * @param ended whether its ranks have had their RankEnd
 */
record QueuePosition(boolean ended, List<LanePosition> lanes) {
  private static final byte VERSION = 1;
  private static final int HEADER = 2;

  static QueuePosition decode(byte[] bytes) throws QueueException {
    int count = (bytes.length - HEADER) / LanePosition.BYTES;
    if (bytes.length != HEADER + count * LanePosition.BYTES
        || count > ControlLayout.LANES
        || bytes[0] != VERSION) {
      throw new QueueException("its saved position is damaged, or from a newer release");
    }
    ByteBuffer buffer = ByteBuffer.wrap(bytes, HEADER, bytes.length - HEADER);
    List<LanePosition> lanes = new ArrayList<>();
    while (buffer.hasRemaining()) {
      lanes.add(LanePosition.read(buffer));
    }
    return new QueuePosition(bytes[1] != 0, lanes);
  }

  byte[] encode() {
    ByteBuffer buffer = ByteBuffer.allocate(HEADER + lanes.size() * LanePosition.BYTES);
    buffer.put(VERSION).put((byte) (ended ? 1 : 0));
    lanes.forEach(lane -> lane.write(buffer));
    return buffer.array();
  }
}

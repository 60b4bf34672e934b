package io.megatrace.queue;

import io.megatrace.record.Tally;
import java.nio.ByteBuffer;

/**
 * How far a lane has been delivered. Records are named by their count, which every segment states,
 * so resuming is reading a segment again and passing over what is counted here.
 *
 * @param cycle no earlier segment holds anything undelivered
 * @param written the ring's records that were delivered, or reported as gone
 * @param dropped the drops that were reported
 */
record LanePosition(int cycle, Tally written, Tally dropped) {
  static final LanePosition START = new LanePosition(0, Tally.NONE, Tally.NONE);
  static final int BYTES = 36;

  static LanePosition read(ByteBuffer from) {
    return new LanePosition(
        from.getInt(),
        new Tally(from.getLong(), from.getLong()),
        new Tally(from.getLong(), from.getLong()));
  }

  void write(ByteBuffer to) {
    to.putInt(cycle).putLong(written.operations()).putLong(written.others());
    to.putLong(dropped.operations()).putLong(dropped.others());
  }
}

package io.megatrace.operation;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/**
 * Puts GPU timer values on the host's clock. A report always comes after the moment it describes,
 * so the least difference seen is the best offset, and it errs only towards later.
 */
final class GpuClock {
  /** The offset is let rise by one part in this many, which is more than two crystals drift. */
  private static final long DRIFT = 5_000;

  /** Covers the timer's steps and the host clock's jitter between cores. */
  private static final long MARGIN = 10_000;

  private boolean known;
  private long offset;
  private long sampledAt;

  /** Learns from a report made at {@code time} about the moment {@code timer}. */
  void sample(long time, long timer) {
    long elapsed = Math.max(0, time - sampledAt);
    if (!known || time - timer - offset <= elapsed / DRIFT) {
      reset(time, timer);
    } else if (elapsed >= DRIFT) {
      offset += elapsed / DRIFT;
      sampledAt = time;
    }
  }

  /** Forgets the past, for when a clock was set. */
  void reset(long time, long timer) {
    known = true;
    offset = time - timer;
    sampledAt = time;
  }

  /** Whether this NCCL gives timers at all. */
  boolean known() {
    return known;
  }

  long toHost(long timer) {
    return timer + offset;
  }

  /** Whether the GPU's moment is certainly earlier than the host's. */
  boolean precedes(long timer, long time) {
    return timer != 0 && time - toHost(timer) > MARGIN;
  }

  void write(DataOutput out) throws IOException {
    out.writeBoolean(known);
    out.writeLong(offset);
    out.writeLong(sampledAt);
  }

  void read(DataInput in) throws IOException {
    known = in.readBoolean();
    offset = in.readLong();
    sampledAt = in.readLong();
  }
}

package io.megatrace.record;

/**
 * What a lane's next records share: an anchor for their times, their thread, and how many records
 * went before them.
 *
 * @param scale nanoseconds a tick, times 2^32
 */
public record LaneContext(
    long ticks, long unixNanos, long scale, int thread, Tally written, Tally dropped) {
  /** The letter of its record. */
  public static final char LETTER = 'x';

  /** Reads a context record. */
  public static LaneContext of(RawRecord raw) throws MalformedRecordException {
    raw.require(76);
    return new LaneContext(
        raw.ticks(),
        raw.longAt(24),
        raw.longAt(32),
        raw.intAt(72),
        new Tally(raw.longAt(40), raw.longAt(48)),
        new Tally(raw.longAt(56), raw.longAt(64)));
  }

  /** The context of a lone record from the shelves. */
  public static LaneContext of(ControlLayout.Kept kept) {
    return new LaneContext(0, kept.unixNanos(), 0, kept.thread(), Tally.NONE, Tally.NONE);
  }

  /** The Unix nanoseconds of a reading of the counter. */
  public long time(long at) {
    long elapsed = at - ticks;
    return unixNanos + (Math.multiplyHigh(elapsed, scale) << 32 | (elapsed * scale) >>> 32);
  }
}

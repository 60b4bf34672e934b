package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;

/** When a {@link Traffic}'s calls of one size, or of any, are made. Times are in microseconds. */
final class Cadence {
  static final long ANY_SIZE = -1;

  /** A lull is this many times as long as the interval before it. */
  private static final int LULL = 3;

  /** A busy host's hiccups are shorter. */
  private static final long SHORTEST_LULL = 1000;

  /** A lull that is shorter than the usual one by this factor lies within a burst. */
  private static final int MINOR_LULL = 4;

  final Traffic traffic;
  final long elements;

  /** Every call. */
  final Beat calls = new Beat();

  /** The first call after each lull. */
  final Beat bursts = new Beat();

  private long usualLull = SHORTEST_LULL;

  Cadence(Traffic traffic, long elements) {
    this.traffic = traffic;
    this.elements = elements;
  }

  void called(long time) {
    long before = calls.interval;
    calls.tick(time, traffic.elements());
    long lull = calls.interval;
    if (calls.count == 1) {
      bursts.tick(time, traffic.elements());
    } else if (calls.count > 2 && lull >= Math.max(SHORTEST_LULL, LULL * before)) {
      if (MINOR_LULL * lull >= usualLull) {
        bursts.tick(time, traffic.elements());
      }
      // It moves by little at a time, so that neither a checkpoint nor a hiccup becomes the rule.
      usualLull = Math.max(usualLull - usualLull / 8, Math.min(lull, 2 * usualLull));
    }
  }

  void write(ByteSink out, long origin) {
    out.number(usualLull);
    calls.write(out, origin);
    bursts.write(out, origin);
  }

  void read(ByteSource in, long origin) throws IOException {
    usualLull = in.number();
    calls.read(in, origin);
    bursts.read(in, origin);
  }
}

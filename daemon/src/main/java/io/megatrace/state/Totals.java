package io.megatrace.state;

import io.megatrace.event.DataTypes;
import io.megatrace.event.Operation;
import java.io.IOException;

/** How much a rank has called for, in all and lately. */
final class Totals {
  /** A rate covers one to two of these periods. */
  private static final long PERIOD = 3_000_000_000L;

  private static final int TIME = 0;
  private static final int CALLS = 1;
  private static final int BYTES = 2;
  private static final int WIDTH = 3;

  /** The totals now, at the start of this period, and at the start of the one before. */
  private final long[] samples = new long[3 * WIDTH];

  void add(Operation op) {
    long time = op.time();
    if (time - samples[WIDTH + TIME] >= PERIOD) {
      boolean first = samples[CALLS] == 0;
      samples[TIME] = time;
      System.arraycopy(samples, first ? 0 : WIDTH, samples, 2 * WIDTH, WIDTH);
      System.arraycopy(samples, 0, samples, WIDTH, WIDTH);
    }
    samples[TIME] = time;
    samples[CALLS]++;
    samples[BYTES] += op.count() * DataTypes.size(op.dataType());
  }

  long calls() {
    return samples[CALLS];
  }

  long bytes() {
    return samples[BYTES];
  }

  double callsPerSecond(long now) {
    return rate(CALLS, now);
  }

  double bytesPerSecond(long now) {
    return rate(BYTES, now);
  }

  private double rate(int field, long now) {
    long nanos = Math.max(now, samples[TIME]) - samples[2 * WIDTH + TIME];
    boolean idle = now - samples[TIME] > 2 * PERIOD;
    return idle || nanos <= 0 ? 0 : (samples[field] - samples[2 * WIDTH + field]) * 1e9 / nanos;
  }

  void write(StateOutput out) {
    for (int i = 0; i < samples.length; i++) {
      out.number(samples[i] - (i < WIDTH ? 0 : samples[i - WIDTH]));
    }
  }

  void read(StateInput in) throws IOException {
    for (int i = 0; i < samples.length; i++) {
      samples[i] = in.number() + (i < WIDTH ? 0 : samples[i - WIDTH]);
    }
  }
}

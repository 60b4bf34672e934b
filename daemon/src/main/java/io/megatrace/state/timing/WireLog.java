package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.SpanState;
import java.io.IOException;

/**
 * How long a rank's bytes are on the network, from the proxy's steps. A step enters SendWait only
 * when the GPU has the data ready and the peer has room for it, so no straggler lengthens it.
 */
public final class WireLog {
  /** When the step ended, in microseconds on the host's clock. */
  public static final int TIME = 0;

  /** Total bytes in the steps that were timed. */
  public static final int BYTES = 1;

  /** Total microseconds that they took. */
  public static final int MICROS = 2;

  private static final int SEND_WAIT = 9;

  /** Smaller steps measure latency and the proxy's polling, not the link. */
  private static final long LEAST_BYTES = 32 << 10;

  private final Samples samples;

  /** One step is followed at a time, which samples the rest at no cost in memory. */
  private long step;

  private long stepTime;
  private long stepBytes;
  private long steps;
  private long bytes;
  private long nanos;

  WireLog(int density) {
    samples = new Samples(3, density);
  }

  /** Running totals, numbered by step. */
  public Samples samples() {
    return samples;
  }

  void accept(SpanState state) {
    boolean free = step == 0 || Math.abs(state.time() - stepTime) > Timing.LONG_GAP;
    if (state.state() == SEND_WAIT && state.value() >= LEAST_BYTES && free) {
      step = state.id();
      stepTime = state.time();
      stepBytes = state.value();
    }
  }

  void stopped(long span, long time) {
    if (span != step || step == 0) {
      return;
    }
    step = 0;
    bytes += stepBytes;
    nanos += Math.max(0, time - stepTime);
    if (samples.add(steps++)) {
      samples.set(TIME, time / Timing.MICRO);
      samples.set(BYTES, bytes);
      samples.set(MICROS, nanos / Timing.MICRO);
    }
  }

  void write(ByteSink out) {
    out.numbers(step, stepTime, stepBytes, steps, bytes, nanos);
    samples.write(out);
  }

  void read(ByteSource in) throws IOException {
    step = in.number();
    stepTime = in.number();
    stepBytes = in.number();
    steps = in.number();
    bytes = in.number();
    nanos = in.number();
    samples.read(in);
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;
import java.util.Arrays;

/**
 * What a rank's steps took, in {@link Samples} that are numbered by step. Times are in
 * microseconds. Each column but the first is the median of the last {@link #SMOOTHED} steps: the
 * steps that are sampled come at round numbers, and so do checkpoints.
 */
public final class StepLog {
  /** When the step ended, on the host's clock. */
  public static final int END = 0;

  /** Its length. */
  public static final int DURATION = 1;

  /** How many operations it had. */
  public static final int CALLS = 2;

  /** Their counts times their element sizes. */
  public static final int BYTES = 3;

  /** How long the GPU was in no launch, and the host had not made the next call. */
  public static final int HOST = 4;

  /** How long the GPU was in NCCL's launches. */
  public static final int COMMUNICATION = 5;

  /** How much of the GPU's time was seen. */
  public static final int SEEN = 6;

  /** See the class's description. */
  public static final int SMOOTHED = 5;

  static final int COLUMNS = 7;

  private final int density;
  private Samples samples;

  /** The samples as they were read, until a step is added. Only a few ranks' are ever looked at. */
  private byte[] packed;

  /** Each column's running total when the newest step ended. */
  private final long[] totals = new long[COLUMNS];

  /** The last few steps, for each column. */
  private final long[] recent = new long[COLUMNS * SMOOTHED];

  /** How many steps have ended, of which the first has no known beginning. */
  private long ends;

  StepLog(int density) {
    this.density = density;
    samples = new Samples(COLUMNS, density);
  }

  boolean isEmpty() {
    return ends < 2;
  }

  /** Threads may judge one state at once, so this keeps nothing that it unpacks. */
  Samples samples() {
    if (packed == null) {
      return samples;
    }
    Samples unpacked = new Samples(COLUMNS, density);
    try {
      unpacked.read(new ByteSource("the state", packed));
    } catch (IOException e) {
      throw new IllegalStateException("steps that were checked cannot be read", e);
    }
    return unpacked;
  }

  /** A step has ended, with these running totals in the columns. */
  void ended(long step, long[] now) {
    samples = samples();
    packed = null;
    int filled = (int) Math.min(SMOOTHED, ends);
    boolean sampled = filled > 0 && samples.add(step);
    long[] sorted = new long[filled];
    for (int column = DURATION; filled > 0 && column < COLUMNS; column++) {
      int first = column * SMOOTHED;
      recent[first + (int) ((ends - 1) % SMOOTHED)] = Math.max(0, now[column] - totals[column]);
      if (sampled) {
        System.arraycopy(recent, first, sorted, 0, filled);
        Arrays.sort(sorted);
        samples.set(column, sorted[(filled - 1) / 2]);
      }
    }
    if (sampled) {
      samples.set(END, now[END]);
    }
    System.arraycopy(now, 0, totals, 0, COLUMNS);
    ends++;
  }

  void write(ByteSink out) {
    out.number(ends);
    if (ends > 0) {
      out.numbers(totals);
      out.numbers(recent);
      samples().write(out);
    }
  }

  void read(ByteSource in) throws IOException {
    ends = in.number();
    if (ends < 0) {
      throw in.damaged("it has " + ends + " steps");
    }
    if (ends > 0) {
      for (long[] values : new long[][] {totals, recent}) {
        for (int i = 0; i < values.length; i++) {
          values[i] = in.number();
        }
      }
      int start = in.position();
      samples.skip(in);
      packed = in.readSince(start);
    }
  }
}

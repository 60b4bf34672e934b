package io.megatrace.state.timing;

import io.megatrace.event.DataTypes;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.operation.Kernel;

/** The columns in which NCCL's kernel reports are sampled. Unlike marks, they time one transfer. */
public final class KernelColumns {
  /** When the kernel started, in microseconds on the host's clock. */
  public static final int START = 0;

  /** For how many microseconds it ran, waiting for peers included. */
  public static final int DURATION = 1;

  /** Its kind and size; see {@link #kind} and {@link #bytes}. */
  public static final int SHAPE = 2;

  static final int COUNT = 3;

  private static final int KIND_BITS = 5;

  private KernelColumns() {}

  /** The kind of operation in a {@link #SHAPE}. */
  public static OpKind kind(long shape) {
    return OpKind.ofCode((int) shape & (1 << KIND_BITS) - 1).orElse(OpKind.SEND);
  }

  /** The count times the element size in a {@link #SHAPE}. */
  public static long bytes(long shape) {
    return shape >>> KIND_BITS;
  }

  static void sample(Samples samples, Operation op, Kernel kernel) {
    if (samples.add(op.sequence())) {
      samples.set(START, kernel.startTime() / Timing.MICRO);
      samples.set(DURATION, (kernel.endTime() - kernel.startTime()) / Timing.MICRO);
      samples.set(
          SHAPE, op.count() * DataTypes.size(op.dataType()) << KIND_BITS | op.kind().ordinal());
    }
  }
}

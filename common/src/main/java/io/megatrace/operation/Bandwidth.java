package io.megatrace.operation;

import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;

/** Sizes and bandwidths by the formulas of nccl-tests. A GB is 10^9 bytes. */
public final class Bandwidth {
  private Bandwidth() {}

  /**
   * The size that nccl-tests would print: the whole buffer, which for some kinds holds {@code
   * count} elements for every rank.
   *
   * @return bytes, or {@link Event#UNKNOWN} if the type or a needed rank count is not known
   */
  public static long bytes(OpKind kind, long count, int dataType, int ranks) {
    long factor = (long) DataTypes.size(dataType) * (countsPerRank(kind) ? ranks : 1);
    if (factor <= 0 || count < 0 || count > Long.MAX_VALUE / factor) {
      return Event.UNKNOWN;
    }
    return count * factor;
  }

  /** Algorithm bandwidth in GB/s, or NaN if either is unknown. The time must be the GPU's. */
  public static double algorithm(long bytes, long gpuNanos) {
    return bytes < 0 || gpuNanos <= 0 ? Double.NaN : (double) bytes / gpuNanos;
  }

  /** Bus bandwidth in GB/s, or NaN if anything is unknown. The time must be the GPU's. */
  public static double bus(OpKind kind, long bytes, int ranks, long gpuNanos) {
    return algorithm(bytes, gpuNanos) * busFactor(kind, ranks);
  }

  /** Bus bandwidth over algorithm bandwidth, or NaN if it needs an unknown rank count. */
  public static double busFactor(OpKind kind, int ranks) {
    double others = ranks > 0 ? (ranks - 1.0) / ranks : Double.NaN;
    if (kind == OpKind.ALL_REDUCE) {
      return 2 * others;
    }
    return countsPerRank(kind) ? others : 1;
  }

  private static boolean countsPerRank(OpKind kind) {
    return switch (kind) {
      case ALL_GATHER, GATHER, REDUCE_SCATTER, SCATTER, ALL_TO_ALL -> true;
      case ALL_REDUCE, REDUCE, BROADCAST, SEND, RECV, SEND_RECV -> false;
    };
  }
}

package io.megatrace.dump;

import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;

/**
 * One of PyTorch's calls, in NCCL's terms.
 *
 * @param count elements, as NCCL counts them; for an all-to-all, all that the rank sends
 * @param peer of a send or a receive, as a rank of the group; else {@link Event#UNKNOWN}
 * @param square whether its input is as large as its output
 */
record DumpedCall(OpKind kind, int dataType, long count, int peer, boolean square) {
  long bytes() {
    return count * Math.max(1, DataTypes.size(dataType));
  }

  /** Whether no rank can finish it before all have begun it. */
  boolean needsEveryRank() {
    return count > 0
        && (kind == OpKind.ALL_REDUCE
            || kind == OpKind.ALL_GATHER
            || kind == OpKind.REDUCE_SCATTER);
  }
}

package io.megatrace.store.history;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;

/**
 * What encoder and decoder both expect of the next event. Each field is stored relative to this,
 * which turns a training loop into a run of constants. Changing it changes the format.
 */
final class Model {
  private final long[] lastIdOfThread = new long[64];
  private final long[] nextOpCount = new long[256];

  /** The newest id of any thread. */
  long lastId;

  /** The newest GPU timer. */
  long lastTimer;

  /** The newest operation, whose arguments its spans repeat. */
  Operation operation =
      new Operation(0, 0, 0, 0, OpKind.ALL_REDUCE, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

  long lastIdOf(int thread) {
    return lastIdOfThread[thread & 63];
  }

  void sawId(int thread, long id) {
    lastIdOfThread[thread & 63] = id;
    lastId = id;
  }

  long expectedOpCount(long comm, OpKind kind, int peer) {
    return nextOpCount[counter(comm, kind, peer)];
  }

  void saw(Operation next) {
    nextOpCount[counter(next.comm(), next.kind(), next.peer())] = next.opCount() + 1;
    operation = next;
  }

  private static int counter(long comm, OpKind kind, int peer) {
    return slot(kind.pointToPoint() ? comm + 2L * peer + (kind == OpKind.RECV ? 1 : 2) : comm);
  }

  /** Spreads values over 256 slots. */
  static int slot(long value) {
    return (int) ((value * 0x9E3779B97F4A7C15L) >>> 56);
  }

  /** Turns an id into its distance behind {@code base}, and back. Zero, for none, stays zero. */
  static long reference(long value, long base) {
    long pivot = base + 1;
    return value == 0 || value == pivot ? value : pivot - value;
  }
}

package io.megatrace.store.history;

import io.megatrace.event.OpKind;
import io.megatrace.record.Column;
import io.megatrace.record.EventBatch;

/**
 * What encoder and decoder both expect of the next event. Each field is stored relative to this,
 * which turns a training loop into a run of constants. Changing it changes the format.
 */
final class Model {
  private final long[] lastIdOfThread = new long[64];
  private final long[] nextOpCount = new long[256];

  /** The newest id of any thread. */
  long lastId;

  // Of the newest operation, which its spans name.
  long operationId;
  long operationComm;

  /**
   * By {@link SpanDetails}'s numbers for them, the values that a span's fields are likely to
   * repeat.
   */
  final long[] bases = new long[SpanDetails.BASES];

  private final int version;

  Model(int version) {
    this.version = version;
  }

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

  /** Notes the operation in a row. */
  void saw(EventBatch batch, int row) {
    long opCount = batch.get(row, Column.OP_COUNT);
    operationId = batch.get(row, Column.ID);
    operationComm = batch.get(row, Column.COMM);
    nextOpCount[counter(operationComm, batch.kind(row), batch.integer(row, Column.PEER))] =
        opCount + 1;
    bases[SpanDetails.OP_COUNT] = opCount;
    bases[SpanDetails.COUNT] = batch.get(row, Column.COUNT);
    bases[SpanDetails.STREAM] = batch.get(row, Column.STREAM);
    bases[SpanDetails.SEND] = batch.get(row, Column.SEND_BUFFER);
    bases[SpanDetails.RECV] = batch.get(row, Column.RECV_BUFFER);
    if (version >= 4) {
      bases[SpanDetails.KIND] = batch.get(row, Column.KIND);
      bases[SpanDetails.TYPE] = batch.get(row, Column.DATA_TYPE);
    }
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

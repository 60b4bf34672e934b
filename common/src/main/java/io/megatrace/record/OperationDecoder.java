package io.megatrace.record;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;

/**
 * Decodes a lane's operations, and remembers the last, on which the records of its spans and a
 * brief next operation lean. It mirrors {@code records.h} and {@code brief.h}.
 */
final class OperationDecoder {
  static final int FLAGS_AT = 97;
  private static final OpKind[] KINDS = OpKind.values();

  private final int extraFlags;
  private boolean seen;
  private long opCount;
  private long sequence;
  private long group;

  // What spans repeat of the last operation.
  long id;
  long comm;
  int kind;
  long count;
  int dataType;
  int root;
  long stream;
  long sendBuffer;
  long recvBuffer;

  OperationDecoder(int extraFlags) {
    this.extraFlags = extraFlags;
  }

  void requireOne() throws MalformedRecordException {
    if (!seen) {
      throw new MalformedRecordException("a record refers to an operation that is not there");
    }
  }

  void full(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    raw.require(100);
    kind = raw.choice(raw.byteAt(96), KINDS).ordinal();
    seen = true;
    comm = raw.longAt(24);
    sequence = raw.longAt(32);
    opCount = sequence + raw.longAt(40);
    count = raw.longAt(48);
    stream = raw.longAt(56);
    sendBuffer = raw.longAt(64);
    recvBuffer = raw.longAt(72);
    group = raw.idAt(80);
    add(raw, 88, time, thread, batch);
  }

  /** The next operation of the same communicator, stream and group. */
  void brief(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    requireOne();
    raw.require(48);
    kind = raw.choice(raw.byteAt(44), KINDS).ordinal();
    sequence++;
    opCount++;
    count = raw.longAt(12);
    sendBuffer = raw.longAt(20);
    recvBuffer = raw.longAt(28);
    add(raw, 36, time, thread, batch);
  }

  /** Both records end alike, from {@code at} on: peer, reduction, kind, flags and type. */
  private void add(RawRecord raw, int at, long time, int thread, EventBatch batch) {
    int peer = raw.intAt(at);
    id = raw.id();
    root = peer == Event.UNKNOWN ? 0 : peer;
    dataType = raw.shortAt(at + 10);
    batch.add(EventBatch.OPERATION, time, id).put(thread).put(comm);
    batch.put(kind).put(opCount).put(sequence).put(count);
    batch.put(dataType).put(raw.intAt(at + 4)).put(peer).put(stream);
    batch.put(sendBuffer).put(recvBuffer).put(group).put(raw.byteAt(at + 9) | extraFlags);
  }
}

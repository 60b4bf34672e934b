package io.megatrace.state;

import io.megatrace.event.Operation;
import java.io.IOException;

/**
 * An operation that the GPU is not yet known to have ended.
 *
 * @param index its place in its sequence, or -1 if it is in none
 * @param called when its group began
 */
record Enqueued(Operation op, long index, long called) {
  /** Tells its sequence that the GPU has ended it. */
  void finish(Comms comms) {
    CommState comm = index < 0 ? null : comms.get(op.comm());
    CallSequence sequence = comm == null ? null : comm.lane(CallSequence.key(op));
    if (sequence != null) {
      sequence.finish(index);
    }
  }

  void write(StateOutput out, Operation previous) {
    EventCodec.write(out, op, previous);
    out.number(op.sequence() - index);
    out.number(op.time() - called);
  }

  static Enqueued read(StateInput in, Operation previous) throws IOException {
    Operation op = EventCodec.readOperation(in, previous);
    return new Enqueued(op, op.sequence() - in.number(), op.time() - in.number());
  }
}

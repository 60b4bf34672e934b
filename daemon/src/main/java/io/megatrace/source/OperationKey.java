package io.megatrace.source;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import java.util.Optional;

/**
 * Names an operation alike on every rank that takes part: a collective on all members, a send on
 * its sender and its receiver.
 *
 * @param series a hash of the communicator, the two ends of a send, and whether a graph replayed it
 */
public record OperationKey(long series, long sequence) {
  /**
   * The meeting that an operation belongs to, unless it has none that can be known.
   *
   * @param self the caller's rank in the operation's communicator, or {@link Event#UNKNOWN}
   */
  public static Optional<OperationKey> of(Operation operation, int self) {
    if (operation.captured()) {
      return Optional.empty();
    }
    long series = mix(mix(0, operation.comm()), operation.is(Operation.REPLAY) ? 1 : 0);
    if (operation.kind().pointToPoint()) {
      int peer = operation.peer();
      if (self == Event.UNKNOWN || peer == Event.UNKNOWN) {
        return Optional.empty();
      }
      boolean receives = operation.kind() == OpKind.RECV;
      series = mix(mix(series, receives ? peer : self), receives ? self : peer);
    }
    return Optional.of(new OperationKey(series, operation.sequence()));
  }

  private static long mix(long hash, long value) {
    long mixed = (hash + value + 1) * 0x9e3779b97f4a7c15L;
    return mixed ^ mixed >>> 29;
  }
}

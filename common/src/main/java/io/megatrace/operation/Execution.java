package io.megatrace.operation;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;

/**
 * One operation that ran, with all that was learnt of it.
 *
 * @param comm its communicator, or null if the creation was not seen
 * @param enqueueNanos host time inside the call, or {@link Event#UNKNOWN}. In a group that is only
 *     the time to note it; the launch is part of {@code ncclGroupEnd}.
 * @param result the call's result, or {@link Event#UNKNOWN} if no return was seen
 * @param algorithm for example {@code RING}, or empty
 * @param protocol for example {@code LL128}, or empty
 * @param channels how many NCCL announced, or {@link Event#UNKNOWN}
 * @param unfinished whether the call or its kernel is known not to have ended when the communicator
 *     or the stream did
 */
public record Execution(
    Operation operation,
    CommReady comm,
    long enqueueNanos,
    int result,
    String algorithm,
    String protocol,
    int channels,
    Kernel kernel,
    boolean unfinished) {

  /** The size of its communicator, or {@link Event#UNKNOWN}. */
  public int ranks() {
    // A guessed communicator of one is a stream whose peers were not found.
    boolean unmatched = comm != null && comm.size() == 1 && operation.is(Operation.GUESSED_COMM);
    return comm == null || unmatched ? Event.UNKNOWN : comm.size();
  }

  /** Its size as nccl-tests counts it, or {@link Event#UNKNOWN}. */
  public long bytes() {
    return Bandwidth.bytes(operation.kind(), operation.count(), operation.dataType(), ranks());
  }

  /** GB/s from GPU time, or NaN. */
  public double algorithmBandwidth() {
    return Bandwidth.algorithm(bytes(), kernel.gpuNanos());
  }

  /** GB/s from GPU time, or NaN. */
  public double busBandwidth() {
    return Bandwidth.bus(operation.kind(), bytes(), ranks(), kernel.gpuNanos());
  }

  /** Whether the call returned an error. */
  public boolean failed() {
    return result != Event.UNKNOWN && result != 0 && result != Return.IN_PROGRESS;
  }
}

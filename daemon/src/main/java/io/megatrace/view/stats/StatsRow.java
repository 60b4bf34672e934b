package io.megatrace.view.stats;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.operation.Bandwidth;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import java.util.Comparator;

/** The figures of one communicator, operation and size, over all ranks. */
final class StatsRow {
  /**
   * What a row is about.
   *
   * @param comm 0 for the communicators that found no room of their own
   * @param inElements whether {@code size} counts elements, because the type is not known
   * @param upTo whether the row holds every size above half of {@code size} and up to it
   */
  record Key(long comm, OpKind kind, boolean inElements, long size, boolean upTo) {
    static final Comparator<Key> ORDER =
        Comparator.comparing(Key::comm, Long::compareUnsigned)
            .thenComparing(Key::kind)
            .thenComparing(Key::inElements)
            .thenComparing(Key::size, Long::compareUnsigned)
            .thenComparing(Key::upTo);

    Key roundedUp(long newComm) {
      long power = size <= 1 || size > 1L << 62 ? size : Long.highestOneBit(size - 1) << 1;
      return new Key(newComm, kind, inElements, power < 0 || power > 1L << 62 ? -1 : power, true);
    }
  }

  final Key key;
  final Times enqueue = new Times();
  final Times gpu = new Times();

  /** The time on the GPU by NCCL's reports, or else by the coarser marks around each launch. */
  final Times inNccl = new Times();

  private long lastLaunch;
  String name = "";
  int ranks = Event.UNKNOWN;
  long count;
  long bytes;
  long unfinished;
  long failed;
  long shared;
  long realigned;
  private double timedBytes;
  private double timedBusBytes;

  StatsRow(Key key) {
    this.key = key;
  }

  void add(Execution execution) {
    CommReady comm = execution.comm();
    if (comm != null && key.comm != 0) {
      name = name.isEmpty() ? comm.name() : name;
      ranks = Math.max(ranks, execution.ranks());
    }
    count++;
    long size = Math.max(0, execution.bytes());
    bytes = bytes + size < 0 ? Long.MAX_VALUE : bytes + size;
    unfinished += execution.unfinished() ? 1 : 0;
    failed += execution.failed() ? 1 : 0;
    if (execution.enqueueNanos() >= 0) {
      enqueue.add(execution.enqueueNanos());
    }
    Kernel kernel = execution.kernel();
    if (kernel.timed()) {
      inNccl.add(kernel.gpuNanos());
    } else if (kernel.marked() && kernel.endTime() != 0) {
      // Operations that were launched together share one time.
      inNccl.add(kernel.endTime() == lastLaunch ? 0 : kernel.endTime() - kernel.startTime());
      lastLaunch = kernel.endTime();
    }
    if (execution.kernel().timed()) {
      gpu.add(execution.kernel().gpuNanos());
      shared += execution.kernel().shared() ? 1 : 0;
      realigned += execution.kernel().realigned() ? 1 : 0;
      timedBytes += size;
      timedBusBytes += size * Bandwidth.busFactor(key.kind, execution.ranks());
    }
  }

  /** GB/s over the operations with a GPU time: their bytes over their time. NaN without any. */
  double algorithmBandwidth() {
    return bandwidth(timedBytes);
  }

  double busBandwidth() {
    return bandwidth(timedBusBytes);
  }

  private double bandwidth(double moved) {
    return key.inElements || gpu.sum() <= 0 ? Double.NaN : moved / gpu.sum();
  }
}

package io.megatrace.simulate;

import io.megatrace.event.OpKind;
import io.megatrace.event.RankEnd;
import java.util.List;

/** One thing that a rank's host thread does. */
sealed interface Action {
  /** A duration that never ends. */
  long FOREVER = Long.MAX_VALUE;

  /** Work on the host alone. */
  record Work(long nanos) implements Action {}

  /** Enqueues a kernel of the model's own. */
  record Compute(long nanos) implements Action {}

  /** Waits until the GPU has done all that was enqueued. */
  record Sync() implements Action {}

  /** Makes the compute stream wait for the side stream. */
  record Join() implements Action {}

  /** A blocking creation of a communicator. */
  record Init(Comm comm) implements Action {}

  /** Destroys a communicator. */
  record Destroy(Comm comm) implements Action {}

  /** The process ends. */
  record Exit(RankEnd.How how, int status) implements Action {}

  /** A call that NCCL refuses, so that nothing is enqueued. */
  record Refused(Comm comm, Op op) implements Action {}

  /**
   * One collective, or a group of sends and receives.
   *
   * @param side whether it runs on a stream of its own, beside the computation that follows
   * @param stuck whether its transfer never ends
   */
  record Launch(Comm comm, List<Op> ops, boolean side, boolean stuck) implements Action {
    Launch(Comm comm, Op... ops) {
      this(comm, List.of(ops), false, false);
    }

    boolean collective() {
      return !ops.get(0).kind().pointToPoint();
    }
  }

  /** A call's arguments. The peer is the job's number for it, or -1. */
  record Op(OpKind kind, long count, int dataType, int reduction, int peer) {
    static final int FLOAT = 7;

    static Op collective(OpKind kind, long count) {
      boolean reduces = kind == OpKind.ALL_REDUCE || kind == OpKind.REDUCE_SCATTER;
      return new Op(kind, count, FLOAT, reduces ? 0 : -1, -1);
    }

    static Op send(int peer, long count) {
      return new Op(OpKind.SEND, count, FLOAT, -1, peer);
    }

    static Op receive(int peer, long count) {
      return new Op(OpKind.RECV, count, FLOAT, -1, peer);
    }

    long bytes() {
      return count * Float.BYTES;
    }
  }
}

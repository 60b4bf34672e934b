package io.megatrace.event;

/** The fields that NCCL gives with each {@link SpanType}, as it gives them. */
public sealed interface SpanDetail {
  /** The detail of Group and ProxyCtrl. */
  None NONE = new None();

  /** No fields. */
  record None() implements SpanDetail {}

  /** GroupApi. */
  record GroupApi(boolean captured, int depth) implements SpanDetail {}

  /** CollApi and P2pApi, which hold the caller's own count and type. */
  record Api(OpKind kind, long count, int dataType, int root, long stream, boolean captured)
      implements SpanDetail {
    /** That of a collective whose arguments NCCL passed on as they were. */
    public static Api repeating(Operation call) {
      int root = call.peer() == Event.UNKNOWN ? 0 : call.peer();
      return new Api(call.kind(), call.count(), call.dataType(), root, call.stream(), false);
    }
  }

  /** KernelLaunch. */
  record Launch(long stream) implements SpanDetail {}

  /**
   * Coll. For AllGather and Broadcast the count is in bytes.
   *
   * @param algorithm for example {@code RING}, or {@code Unknown}
   * @param protocol for example {@code LL128} or {@code SYMMETRIC}, or {@code Unknown}
   */
  record Coll(
      OpKind kind,
      long seq,
      long sendBuffer,
      long recvBuffer,
      long count,
      int dataType,
      int root,
      int channels,
      int warps,
      String algorithm,
      String protocol)
      implements SpanDetail {
    /** Whether it runs in a symmetric kernel, whose protocol old recordings have as unknown. */
    public boolean symmetric() {
      return protocol.equals("SYMMETRIC") || protocol.equals("Unknown");
    }
  }

  /** P2p. It may announce more channels than it uses, or {@link Event#UNKNOWN}. */
  record P2p(OpKind kind, long buffer, long count, int dataType, int peer, int channels)
      implements SpanDetail {}

  /** ProxyOp. The peer is a rank of the communicator. */
  record ProxyOp(int pid, int channel, int peer, int steps, int chunkSize, boolean send)
      implements SpanDetail {}

  /** ProxyStep. */
  record ProxyStep(int step) implements SpanDetail {}

  /** KernelCh. The timer is the GPU's, 0 before NCCL 2.27, and may describe earlier work. */
  record KernelCh(int channel, long timer) implements SpanDetail {}

  /** NetPlugin. */
  record NetPlugin(long pluginId) implements SpanDetail {}

  /** CeColl. */
  record CeColl(
      OpKind kind, long seq, long count, int dataType, int root, int batchSize, int batches)
      implements SpanDetail {}

  /** CeSync. */
  record CeSync(boolean complete, int ranks) implements SpanDetail {}

  /** CeBatch. */
  record CeBatch(int operations, long bytes, boolean intraSync) implements SpanDetail {}
}

package io.megatrace.event;

/**
 * NCCL started a profiler event. A child may start long after its parent stopped, and some spans
 * never stop.
 *
 * @param parent a span, or 0 for none or for one of another process
 * @param comm the communicator's id, or 0 for another process's
 * @param operation the {@link Operation} that it serves, or 0. It is set on API, Coll, P2p, CeColl,
 *     KernelCh and ProxyOp spans. An all-to-all seen by the preload owns many P2p spans. With the
 *     plugin alone a P2pApi span has none, because the peer is not known yet. On a replay, Coll and
 *     P2p name the replay's operation while their parent is the capture's API span.
 */
public record SpanStart(
    long time,
    long id,
    long parent,
    int thread,
    SpanType type,
    long comm,
    long operation,
    SpanDetail detail)
    implements Event {}

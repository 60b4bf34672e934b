package io.megatrace.dump;

import java.util.List;

/**
 * What PyTorch launched and watched as one piece of work: a collective, a lone send or receive, or
 * a batch of sends and receives.
 *
 * @param group the name of its process group
 * @param calls one for a collective, or none if its name is not known; else the messages
 * @param batched whether its messages were launched as a batch
 * @param number how many collectives the group has had on this rank, this one included. It is the
 *     {@code SeqNum} of PyTorch's messages.
 * @param seenAt when PyTorch's watchdog saw it reach its state, or 0
 */
record DumpedLaunch(
    String group,
    List<DumpedCall> calls,
    boolean batched,
    long number,
    long time,
    State state,
    long seenAt) {
  /** Without {@code TORCH_NCCL_ENABLE_TIMING}, a running launch is still only scheduled. */
  enum State {
    SCHEDULED,
    STARTED,
    COMPLETED
  }

  boolean done() {
    return state == State.COMPLETED;
  }

  boolean collective() {
    return calls.isEmpty() || !calls.get(0).kind().pointToPoint();
  }

  /** Whether its end proves that every rank of the group has reached it. */
  boolean needsEveryRank() {
    return !calls.isEmpty() && calls.get(0).needsEveryRank();
  }
}

package io.megatrace.event;

import java.util.Optional;

/** The operations. Their order is part of the queue and history formats: only append. */
public enum OpKind {
  ALL_REDUCE("AllReduce"),
  REDUCE_SCATTER("ReduceScatter"),
  ALL_GATHER("AllGather"),
  REDUCE("Reduce"),
  BROADCAST("Broadcast"),
  SEND("Send"),
  RECV("Recv"),
  /** Not in stock NCCL. The event describes its sending half, and counts as a send. */
  SEND_RECV("SendRecv"),
  ALL_TO_ALL("AlltoAll"),
  GATHER("Gather"),
  SCATTER("Scatter");

  private static final OpKind[] ALL = values();

  private final String label;

  OpKind(String label) {
    this.label = label;
  }

  /** NCCL's name without its prefix, as in the rank log. */
  public String label() {
    return label;
  }

  /** Whether it involves one peer rather than every member. */
  public boolean pointToPoint() {
    return this == SEND || this == RECV || this == SEND_RECV;
  }

  /** Whether {@link Operation#peer} is a root. */
  public boolean rooted() {
    return this == REDUCE || this == BROADCAST || this == GATHER || this == SCATTER;
  }

  /** The kind with this ordinal, if there is one. */
  public static Optional<OpKind> ofCode(int code) {
    return code >= 0 && code < ALL.length ? Optional.of(ALL[code]) : Optional.empty();
  }
}

package io.megatrace.event;

/** The profiler's event types, in the order of their bits in NCCL's mask. */
public enum SpanType {
  GROUP("Group"),
  COLL("Coll"),
  P2P("P2p"),
  PROXY_OP("ProxyOp"),
  PROXY_STEP("ProxyStep"),
  PROXY_CTRL("ProxyCtrl"),
  KERNEL_CH("KernelCh"),
  NET_PLUGIN("NetPlugin"),
  GROUP_API("GroupApi"),
  COLL_API("CollApi"),
  P2P_API("P2pApi"),
  KERNEL_LAUNCH("KernelLaunch"),
  CE_COLL("CeColl"),
  CE_SYNC("CeSync"),
  CE_BATCH("CeBatch");

  private final String label;

  SpanType(String label) {
    this.label = label;
  }

  /** NCCL's name for it. */
  public String label() {
    return label;
  }

  /** Its bit in an event mask. */
  public int bit() {
    return 1 << ordinal();
  }
}

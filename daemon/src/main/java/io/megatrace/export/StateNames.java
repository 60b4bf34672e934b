package io.megatrace.export;

import java.util.List;

/** The names of the states that NCCL records for a span. */
public final class StateNames {
  private static final List<String> NAMES =
      List.of(
          "ProxyOpSendPosted",
          "ProxyOpSendRemFifoWait",
          "ProxyOpSendTransmitted",
          "ProxyOpSendDone",
          "ProxyOpRecvPosted",
          "ProxyOpRecvReceived",
          "ProxyOpRecvTransmitted",
          "ProxyOpRecvDone",
          "ProxyStepSendGPUWait",
          "ProxyStepSendWait",
          "ProxyStepRecvWait",
          "ProxyStepRecvFlushWait",
          "ProxyStepRecvGPUWait",
          "ProxyCtrlIdle",
          "ProxyCtrlActive",
          "ProxyCtrlSleep",
          "ProxyCtrlWakeup",
          "ProxyCtrlAppend",
          "ProxyCtrlAppendEnd",
          "ProxyOpInProgress",
          "ProxyStepSendPeerWait",
          "NetPluginUpdate",
          "KernelChStop",
          "GroupStartApiStop",
          "GroupEndApiStart",
          "CeCollStart",
          "CeCollComplete",
          "CeSyncStart",
          "CeSyncComplete",
          "CeBatchStart",
          "CeBatchComplete");

  private StateNames() {}

  /** For example {@code ProxyStepSendWait}; a state of a newer NCCL is {@code State31}. */
  public static String of(int state) {
    return state >= 0 && state < NAMES.size() ? NAMES.get(state) : "State" + state;
  }
}

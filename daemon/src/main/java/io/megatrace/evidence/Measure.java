package io.megatrace.evidence;

/** What is read of a GPU or a network port. The constants' names stand in stored states. */
public enum Measure {
  /** Written by a later release. */
  UNKNOWN,
  /** Whether the GPU answers queries: {@link HardwareState#ANSWERS}, or what went wrong. */
  GPU_RESPONSE,
  /** What the driver asks the operator to do, or {@code None}. */
  RECOVERY_ACTION,
  UNCORRECTED_ECC,
  ROWS_REMAPPED,
  REMAP_PENDING,
  REMAP_FAILED,
  PCIE_WIDTH,
  PCIE_REPLAYS,
  NVLINKS_ACTIVE,
  NVLINK_ERRORS,
  PORT_STATE,
  PORT_RATE,
  LINK_DOWNED,
  LINK_RECOVERIES,
  SYMBOL_ERRORS,
  RECEIVE_ERRORS,
  SEND_DISCARDS,
  ACK_TIMEOUTS,
  SEQUENCE_ERRORS
}

package io.megatrace.diagnose;

import java.util.Locale;

/** The kinds of finding. */
public enum FindingKind {
  MISSING_CALL,
  EXTRA_CALL,
  GPU_STALL,
  NETWORK_STALL,
  MISMATCH,
  DEADLOCK,
  DEAD_RANK,
  EARLY_EXIT,
  FAILED_CALL,
  INIT_STALL,
  STRAGGLER,
  PAUSE,
  ROTATING_PAUSE,
  SLOW_LINK,
  SILENT,
  SLOWDOWN;

  /** The name that users see, such as {@code missing-call}. */
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Whether the job goes on, only slower. */
  public boolean slowdown() {
    return this == STRAGGLER
        || this == PAUSE
        || this == ROTATING_PAUSE
        || this == SLOW_LINK
        || this == SLOWDOWN;
  }
}

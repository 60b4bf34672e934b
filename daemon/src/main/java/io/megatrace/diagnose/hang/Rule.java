package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import java.util.Locale;

/**
 * The ways in which a fault is found. A finding names its rule, and docs/diagnose.md lists them.
 */
public enum Rule {
  // A rank is gone. How it went decides between dead-rank, early-exit, failed-call and gpu-stall.
  DIED_FIRST(FindingKind.DEAD_RANK, Confidence.CERTAIN),
  AWAITED_WHEN_GONE(FindingKind.DEAD_RANK, Confidence.CERTAIN),
  PEERS_FAILED(FindingKind.DEAD_RANK, Confidence.CERTAIN),
  LAUNCHER_KILLED_REST(FindingKind.DEAD_RANK, Confidence.CERTAIN),
  PEERS_STOOD_STILL(FindingKind.DEAD_RANK, Confidence.CERTAIN),
  OUTLIVED_BY_JOB(FindingKind.DEAD_RANK, Confidence.CERTAIN),

  // Waits end at a rank that waits for nobody.
  REMOTE_ERROR(FindingKind.NETWORK_STALL, Confidence.SUSPECTED),
  GPU_MAY_BE_HELD(FindingKind.GPU_STALL, Confidence.SUSPECTED),
  GPU_LIKELY_STALLED(FindingKind.GPU_STALL, Confidence.LIKELY),
  GPU_NEVER_STARTED(FindingKind.GPU_STALL, Confidence.CERTAIN),
  NEVER_JOINED(FindingKind.INIT_STALL, Confidence.CERTAIN),
  REFUSED_CALL(FindingKind.FAILED_CALL, Confidence.CERTAIN),
  MAY_BE_HELD(FindingKind.MISSING_CALL, Confidence.SUSPECTED),
  NEVER_CALLED(FindingKind.MISSING_CALL, Confidence.CERTAIN),

  // Waits end at a call or a creation whose missing ranks are not in the graph.
  QUIT_COMMUNICATOR(FindingKind.EARLY_EXIT, Confidence.CERTAIN),
  LEFT_NO_LOG(FindingKind.INIT_STALL, Confidence.CERTAIN),
  JOINER_UNKNOWN(FindingKind.INIT_STALL, Confidence.SUSPECTED),
  CREATION_NEVER_ENDS(FindingKind.INIT_STALL, Confidence.NOBODY),
  PEER_UNKNOWN(FindingKind.MISSING_CALL, Confidence.SUSPECTED),
  PEER_UNSEEN(FindingKind.MISSING_CALL, Confidence.NOBODY),

  // Waits go round in a cycle.
  CANNOT_CONNECT(FindingKind.NETWORK_STALL, Confidence.NOBODY),
  STRAYED_FROM_CREATION(FindingKind.INIT_STALL, Confidence.CERTAIN),
  CROSSED_CREATIONS(FindingKind.INIT_STALL, Confidence.CERTAIN),
  REST_IN_BARRIER(FindingKind.EXTRA_CALL, Confidence.CERTAIN),
  ODD_ONE_OUT(FindingKind.DEADLOCK, Confidence.CERTAIN),
  CYCLE(FindingKind.DEADLOCK, Confidence.CERTAIN),

  // Waits end in operations that every rank has called.
  CROSSED_ORDER(FindingKind.DEADLOCK, Confidence.CERTAIN),
  ALL_INSIDE(FindingKind.NETWORK_STALL, Confidence.NOBODY),
  SOME_INSIDE(FindingKind.NETWORK_STALL, Confidence.SUSPECTED),
  PLACE_UNKNOWN(FindingKind.GPU_STALL, Confidence.SUSPECTED),
  CANNOT_LAUNCH(FindingKind.NETWORK_STALL, Confidence.NOBODY),

  // No wait explains an error that NCCL met in the background.
  NETWORK_ERROR(FindingKind.NETWORK_STALL, Confidence.SUSPECTED),

  // A few ranks wait for a call that most have not made.
  REST_ARE_DONE(FindingKind.EXTRA_CALL, Confidence.CERTAIN),
  NEW_CALL(FindingKind.EXTRA_CALL, Confidence.CERTAIN),
  PAST_END_OF_STEP(FindingKind.EXTRA_CALL, Confidence.CERTAIN),
  REST_MOVED_ON(FindingKind.EXTRA_CALL, Confidence.CERTAIN),
  REST_IN_LOADER(FindingKind.MISSING_CALL, Confidence.CERTAIN),
  TWO_READINGS(FindingKind.MISSING_CALL, Confidence.SUSPECTED);

  /** What a rule says of the ranks that it finds. */
  public enum Confidence {
    /** They are at fault. */
    CERTAIN,
    /** They are at fault if nothing else is wrong, and else are taken for victims. */
    LIKELY,
    /** No rank can be named. They too are taken for victims if anything else is wrong. */
    SUSPECTED,
    /** The fault is no rank's. */
    NOBODY;

    /** Whether the ranks are named as culprits. */
    public boolean accuses() {
      return this == CERTAIN || this == LIKELY;
    }

    boolean yields() {
      return this == LIKELY || this == SUSPECTED;
    }
  }

  private final FindingKind kind;
  private final Confidence confidence;

  Rule(FindingKind kind, Confidence confidence) {
    this.kind = kind;
    this.confidence = confidence;
  }

  FindingKind kind() {
    return kind;
  }

  /** What it says of the ranks that it finds. */
  public Confidence confidence() {
    return confidence;
  }

  /** The name that users see, such as {@code never-called}. */
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}

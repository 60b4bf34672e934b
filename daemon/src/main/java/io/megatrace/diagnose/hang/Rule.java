package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.Kind;
import java.util.Locale;

/**
 * The ways in which a fault is found. A finding names its rule, and docs/diagnose.md lists them.
 */
public enum Rule {
  // A rank is gone. How it went decides between dead-rank, early-exit, failed-call and gpu-stall.
  DIED_FIRST(Kind.DEAD_RANK, Confidence.CERTAIN),
  AWAITED_WHEN_GONE(Kind.DEAD_RANK, Confidence.CERTAIN),
  PEERS_FAILED(Kind.DEAD_RANK, Confidence.CERTAIN),
  LAUNCHER_KILLED_REST(Kind.DEAD_RANK, Confidence.CERTAIN),
  PEERS_STOOD_STILL(Kind.DEAD_RANK, Confidence.CERTAIN),
  OUTLIVED_BY_JOB(Kind.DEAD_RANK, Confidence.CERTAIN),

  // Waits end at a rank that waits for nobody.
  REMOTE_ERROR(Kind.NETWORK_STALL, Confidence.SUSPECTED),
  GPU_MAY_BE_HELD(Kind.GPU_STALL, Confidence.SUSPECTED),
  GPU_LIKELY_STALLED(Kind.GPU_STALL, Confidence.LIKELY),
  GPU_NEVER_STARTED(Kind.GPU_STALL, Confidence.CERTAIN),
  NEVER_JOINED(Kind.INIT_STALL, Confidence.CERTAIN),
  REFUSED_CALL(Kind.FAILED_CALL, Confidence.CERTAIN),
  MAY_BE_HELD(Kind.MISSING_CALL, Confidence.SUSPECTED),
  NEVER_CALLED(Kind.MISSING_CALL, Confidence.CERTAIN),

  // Waits end at a call or a creation whose missing ranks are not in the graph.
  QUIT_COMMUNICATOR(Kind.EARLY_EXIT, Confidence.CERTAIN),
  LEFT_NO_LOG(Kind.INIT_STALL, Confidence.CERTAIN),
  JOINER_UNKNOWN(Kind.INIT_STALL, Confidence.SUSPECTED),
  CREATION_NEVER_ENDS(Kind.INIT_STALL, Confidence.NOBODY),
  PEER_UNKNOWN(Kind.MISSING_CALL, Confidence.SUSPECTED),
  PEER_UNSEEN(Kind.MISSING_CALL, Confidence.NOBODY),

  // Waits go round in a cycle.
  CANNOT_CONNECT(Kind.NETWORK_STALL, Confidence.NOBODY),
  STRAYED_FROM_CREATION(Kind.INIT_STALL, Confidence.CERTAIN),
  CROSSED_CREATIONS(Kind.INIT_STALL, Confidence.CERTAIN),
  REST_IN_BARRIER(Kind.EXTRA_CALL, Confidence.CERTAIN),
  CYCLE(Kind.DEADLOCK, Confidence.CERTAIN),

  // Waits end in operations that every rank has called.
  CROSSED_ORDER(Kind.DEADLOCK, Confidence.CERTAIN),
  ALL_INSIDE(Kind.NETWORK_STALL, Confidence.NOBODY),
  SOME_INSIDE(Kind.NETWORK_STALL, Confidence.SUSPECTED),
  PLACE_UNKNOWN(Kind.GPU_STALL, Confidence.SUSPECTED),
  CANNOT_LAUNCH(Kind.NETWORK_STALL, Confidence.NOBODY),

  // No wait explains an error that NCCL met in the background.
  NETWORK_ERROR(Kind.NETWORK_STALL, Confidence.SUSPECTED),

  // A few ranks wait for a call that most have not made.
  REST_ARE_DONE(Kind.EXTRA_CALL, Confidence.CERTAIN),
  NEW_CALL(Kind.EXTRA_CALL, Confidence.CERTAIN),
  PAST_END_OF_STEP(Kind.EXTRA_CALL, Confidence.CERTAIN),
  REST_MOVED_ON(Kind.EXTRA_CALL, Confidence.CERTAIN),
  REST_IN_LOADER(Kind.MISSING_CALL, Confidence.CERTAIN),
  TWO_READINGS(Kind.MISSING_CALL, Confidence.SUSPECTED);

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

  private final Kind kind;
  private final Confidence confidence;

  Rule(Kind kind, Confidence confidence) {
    this.kind = kind;
    this.confidence = confidence;
  }

  Kind kind() {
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

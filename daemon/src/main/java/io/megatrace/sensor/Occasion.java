package io.megatrace.sensor;

/** Why a rank is read. */
public enum Occasion {
  /** This daemon sees it for the first time, or has learnt which GPU it uses. */
  START,
  /** Now and then, while it makes progress. */
  ROUTINE,
  /** It has been quiet for unusually long. This repeats, with growing pauses. */
  QUIET,
  /** A user has asked. */
  ASKED,
  /** It has died, or exited with an error. The daemon waits only briefly for this reading. */
  DEATH
}

package io.megatrace.sensor;

/** Why a rank is read. */
public enum Occasion {
  /** The daemon sees it for the first time. A daemon that has been started again does so too. */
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

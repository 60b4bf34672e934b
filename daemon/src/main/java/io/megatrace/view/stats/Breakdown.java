package io.megatrace.view.stats;

/** What the rows of {@code stats} are about. */
public enum Breakdown {
  COMMUNICATOR,
  RANK,
  HOST
}

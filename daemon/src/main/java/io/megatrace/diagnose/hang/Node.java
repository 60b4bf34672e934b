package io.megatrace.diagnose.hang;

import java.util.List;

/** A place in the graph of waits: ranks wait at wait points, and wait points wait for ranks. */
public abstract class Node {
  /** What it waits for. */
  public abstract List<? extends Node> next(boolean sureOnly);

  /** What waits for it. */
  public abstract List<? extends Node> previous();
}

package io.megatrace.diagnose.hang;

import java.util.List;

/** A place in the graph of waits: ranks wait at wait points, and wait points wait for ranks. */
public abstract class WaitNode {
  /** What it waits for. */
  abstract List<? extends WaitNode> next(boolean sureOnly);

  /** What waits for it. */
  abstract List<? extends WaitNode> previous();
}

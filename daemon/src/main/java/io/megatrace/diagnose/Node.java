package io.megatrace.diagnose;

import java.util.List;

/** A place in the graph of waits: ranks wait at wait points, and wait points wait for ranks. */
abstract class Node {
  /** What it waits for. */
  abstract List<? extends Node> next(boolean sureOnly);

  /** What waits for it. */
  abstract List<? extends Node> previous();
}

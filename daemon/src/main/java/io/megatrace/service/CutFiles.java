package io.megatrace.service;

import java.util.HashSet;
import java.util.Set;

/**
 * What each of one process's outputs does on finding a file cut short.
 *
 * <p>It starts again from the checkpoint, so that the new length is saved before more is written.
 * But the cut may come with every attempt, as when two writers share a name, and the logs would
 * then never go on. So after one such start that output carries on at the file's end, until the
 * daemon has caught up without another cut.
 */
final class CutFiles {
  private final Set<String> found = new HashSet<>();
  private final Set<String> tolerated = new HashSet<>();

  /** Notes a cut in a file of that output, and tells whether to carry on at the file's end. */
  boolean carryOn(String output) {
    found.add(output);
    return tolerated.contains(output);
  }

  /** Whether the next attempt will get past a cut that this one could not. */
  boolean learnt() {
    return !tolerated.containsAll(found);
  }

  /** A new attempt begins. */
  void restarted() {
    tolerated.addAll(found);
    found.clear();
  }

  /** A checkpoint has reached the queue's end, and so passed whatever stopped the last attempt. */
  void caughtUp() {
    tolerated.retainAll(found);
    found.clear();
  }
}

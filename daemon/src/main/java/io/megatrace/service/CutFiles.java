package io.megatrace.service;

/**
 * What one process's outputs do on finding a file cut short.
 *
 * <p>They start again from the checkpoint, so that the new length is saved before more is written.
 * But the cut may come with every attempt, as when two writers share a name, and the logs would
 * then never go on. So after one such start they carry on at the file's end, until a whole flush
 * has passed without a cut.
 */
final class CutFiles {
  private boolean found;
  private boolean tolerated;

  /** Notes a cut, and tells whether to carry on at the file's end. */
  boolean carryOn() {
    found = true;
    return tolerated;
  }

  /** A new attempt begins. */
  void restarted() {
    tolerated |= found;
    found = false;
  }

  /** A checkpoint has moved forward. */
  void flushed() {
    tolerated &= found;
    found = false;
  }
}

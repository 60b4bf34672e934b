package io.megatrace.diagnose.job;

import java.util.concurrent.CancellationException;

/** Lets work on a large job's states be given up, with its processor and its memory. */
public final class Cancellation {
  private Cancellation() {}

  /** Throws {@link CancellationException} if the thread has been interrupted. */
  public static void check() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("the diagnosis was interrupted");
    }
  }
}

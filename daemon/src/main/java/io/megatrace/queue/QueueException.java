package io.megatrace.queue;

import java.io.IOException;

/** A queue is corrupt, of a newer format, or not ours to read. Trying again will not help. */
public final class QueueException extends IOException {
  private static final long serialVersionUID = 1L;

  /** The message names the cause. */
  public QueueException(String message) {
    super(message);
  }

  /** The message names the cause. */
  public QueueException(String message, Throwable cause) {
    super(message, cause);
  }
}

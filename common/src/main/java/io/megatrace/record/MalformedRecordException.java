package io.megatrace.record;

import java.io.IOException;

/** Bytes in a queue are not what the library writes. */
public final class MalformedRecordException extends IOException {
  private static final long serialVersionUID = 1L;

  /** The message says what is wrong with them. */
  public MalformedRecordException(String message) {
    super(message);
  }
}

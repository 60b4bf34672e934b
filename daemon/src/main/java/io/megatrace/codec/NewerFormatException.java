package io.megatrace.codec;

import java.io.IOException;

/** A file was written by a later Megatrace. It is not damaged, and must be left as it is. */
public final class NewerFormatException extends IOException {
  private static final long serialVersionUID = 1L;

  /** The message names the format and both versions. */
  public NewerFormatException(String format, long found, int supported) {
    super(
        format
            + " format "
            + found
            + " is newer than this Megatrace reads ("
            + supported
            + "); upgrade Megatrace");
  }
}

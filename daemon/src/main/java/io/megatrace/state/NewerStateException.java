package io.megatrace.state;

import java.io.IOException;

/** A state was written by a newer Megatrace, in a format that this one does not know. */
public final class NewerStateException extends IOException {
  private static final long serialVersionUID = 1;

  NewerStateException(long version, int newestKnown) {
    super(
        "the state has format version %d, and this Megatrace reads up to %d: upgrade it"
            .formatted(version, newestKnown));
  }
}

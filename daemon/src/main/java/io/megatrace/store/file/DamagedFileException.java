package io.megatrace.store.file;

import java.io.IOException;

/** A file was read, and what it holds is of no use. Reading it again will not help. */
public final class DamagedFileException extends IOException {
  private static final long serialVersionUID = 1L;

  DamagedFileException(String message) {
    super(message);
  }
}

package io.megatrace.store.file;

import java.nio.file.FileSystemException;
import java.nio.file.Path;

/**
 * Someone deleted or emptied a file that is being appended to. Its writer must save the new length
 * before it goes on, or a resumption would take the old length for a place among the new bytes.
 */
public final class ShortenedFileException extends FileSystemException {
  private static final long serialVersionUID = 1L;

  ShortenedFileException(Path file) {
    super(file.toString(), null, "it was deleted or cut short");
  }
}

package io.megatrace.store.file;

import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;

/** Words for exceptions. Java's commonest file errors give a path and no reason. */
public final class Failures {
  private Failures() {}

  /** One line that names the cause, and the file where it is known. */
  public static String describe(Throwable failure) {
    if (failure instanceof UncheckedIOException unchecked) {
      return describe(unchecked.getCause());
    }
    if (failure instanceof FileSystemException file && file.getReason() == null) {
      return file.getMessage() + ": " + reason(file);
    }
    boolean explained = failure.getMessage() != null && !(failure instanceof Error);
    return explained ? failure.getMessage() : failure.toString();
  }

  private static String reason(FileSystemException failure) {
    if (failure instanceof NoSuchFileException) {
      return "No such file or directory";
    } else if (failure instanceof AccessDeniedException) {
      return "Permission denied";
    } else if (failure instanceof FileAlreadyExistsException) {
      return "File exists";
    } else if (failure instanceof NotDirectoryException) {
      return "Not a directory";
    } else if (failure instanceof DirectoryNotEmptyException) {
      return "Directory not empty";
    }
    return failure.getClass().getSimpleName();
  }
}

package io.megatrace.store.file;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;

/** File operations that a kill cannot leave half done, and that hold on NFS. */
public final class AtomicFiles {
  private AtomicFiles() {}

  /** Replaces a file that has one writer. Readers see the old bytes or the new. */
  public static void replace(Path file, byte[] bytes) throws IOException {
    Path draft = draftOf(file);
    NewFiles.write(draft, bytes);
    rename(draft, file);
  }

  /** The hidden name under which a file's next content is prepared. */
  public static Path draftOf(Path file) {
    return file.resolveSibling("." + file.getFileName() + ".new");
  }

  /** Renames in one step, replacing a file or an empty directory. */
  public static void rename(Path from, Path to) throws IOException {
    Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Renames a file if it is there. */
  public static void renameIfExists(Path from, Path to) throws IOException {
    if (Files.exists(from)) {
      rename(from, to);
    }
  }

  /** The length of a file, or 0 if there is none. */
  public static long sizeOrZero(Path file) throws IOException {
    try {
      return Files.size(file);
    } catch (NoSuchFileException absent) {
      return 0;
    }
  }

  /** The entries of a directory that match a glob; none if there is no such directory. */
  public static List<Path> list(Path directory, String glob) throws IOException {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, glob)) {
      entries.forEach(found::add);
    } catch (NoSuchFileException | NotDirectoryException absent) {
      return List.of();
    } catch (DirectoryIteratorException failure) {
      throw failure.getCause();
    }
    return found;
  }

  /** Whether a file belongs to another user than this process does. */
  public static boolean anotherUsers(Path file) throws IOException {
    return !Files.getAttribute(file, "unix:uid")
        .equals(Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
  }

  /** Deletes a directory unless something is in it, and tells whether it is gone. */
  public static boolean deleteIfEmpty(Path directory) throws IOException {
    try {
      Files.deleteIfExists(directory);
      return true;
    } catch (DirectoryNotEmptyException inUse) {
      return false;
    }
  }
}

package io.megatrace.queue;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Looks at a queue directory without taking it from its daemon. Not for use inside a daemon. */
public final class QueueSurvey {
  /**
   * A queue that is still there.
   *
   * @param alive whether its process still runs
   */
  public record Queued(Path queue, Path logPath, boolean alive) {}

  private QueueSurvey() {}

  /** The user whose queues these are. */
  public static int user() {
    return Ownership.user();
  }

  /** Every directory that a job may have used: unless told, it chooses by the space left. */
  public static List<Path> candidates() {
    String given = System.getenv("MEGATRACE_QUEUE_DIR");
    if (given != null && !given.isEmpty()) {
      return List.of(QueueDirectory.defaultPath());
    }
    return Stream.of("/dev/shm", "/tmp").map(top -> Path.of(top, "megatrace-" + user())).toList();
  }

  /** Throws what would make library and daemon refuse an existing directory. */
  public static void requirePrivate(Path directory) throws IOException {
    Ownership.check(directory);
    if (!Files.isDirectory(directory)) {
      throw new QueueException(directory + " is not a directory");
    }
  }

  /** Whether a daemon holds the directory now. */
  public static boolean served(Path directory) throws IOException {
    Path file = directory.resolve("daemon.lock");
    if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
      return false;
    }
    try (FileChannel channel = FileChannel.open(file, LinkOption.NOFOLLOW_LINKS);
        FileLock lock = channel.tryLock(0, 1, true)) {
      return lock == null;
    } catch (OverlappingFileLockException heldHere) {
      return true;
    }
  }

  /** The readable queues. The others are the daemon's to set aside. */
  public static List<Queued> queues(Path directory) throws IOException {
    List<Queued> found = new ArrayList<>();
    for (Path queue : list(directory, "q-*")) {
      try (ControlFile control = ControlFile.open(queue)) {
        Path logPath = Manifest.of(control.layout()).settings().logPath();
        found.add(
            new Queued(
                queue, logPath.normalize(), control.hasWriter() && !control.layout().died()));
      } catch (IOException unreadableOrGone) {
        continue;
      }
    }
    return found;
  }

  /** The queues that a daemon could not read, and kept. */
  public static List<Path> setAside(Path directory) throws IOException {
    return list(directory, "set-aside-*");
  }

  private static List<Path> list(Path directory, String glob) throws IOException {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, glob)) {
      entries.forEach(found::add);
    } catch (NoSuchFileException none) {
      return List.of();
    }
    return found;
  }
}

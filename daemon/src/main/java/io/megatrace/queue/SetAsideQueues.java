package io.megatrace.queue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves set-aside queues from memory to a disk, and leaves a link to each in its place. They may be
 * all that is left of a job, so none is deleted.
 */
final class SetAsideQueues {
  private static final Logger LOG = LoggerFactory.getLogger(SetAsideQueues.class);

  /** A queue, its lanes and their segments. */
  private static final int DEPTH = 2;

  private SetAsideQueues() {}

  /** Does so if the queue directory is in memory. A queue that cannot be moved stays. */
  static void leaveMemory(Path directory) {
    Path disk = Path.of("/var/tmp");
    try {
      if (inMemory(directory) && !inMemory(disk)) {
        move(directory, disk.resolve("megatrace-" + Ownership.user()));
      }
    } catch (IOException failure) {
      LOG.error("The set-aside queues in {} stay in memory: {}", directory, failure.toString());
    }
  }

  static void move(Path directory, Path store) throws IOException {
    Files.createDirectories(
        store, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Ownership.check(store);
    for (Path queue : QueueSurvey.setAside(directory)) {
      if (isOwn(queue)) {
        Path kept = Files.createTempDirectory(store, queue.getFileName() + "-");
        try {
          copy(queue, kept);
        } catch (IOException failure) {
          Trees.delete(kept);
          throw failure;
        }
        Trees.delete(queue);
        Files.createSymbolicLink(queue, kept);
      }
    }
  }

  /** Not a link, such as one to a queue that has moved, and with nothing foreign in it. */
  private static boolean isOwn(Path queue) throws IOException {
    try {
      Ownership.checkTree(queue, DEPTH);
      return Files.isDirectory(queue);
    } catch (QueueException foreign) {
      return false;
    }
  }

  private static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path entry : tree.skip(1).toList()) {
        Files.copy(entry, to.resolve(from.relativize(entry)), LinkOption.NOFOLLOW_LINKS);
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private static boolean inMemory(Path path) throws IOException {
    return Files.getFileStore(path).type().matches("tmpfs|ramfs");
  }
}

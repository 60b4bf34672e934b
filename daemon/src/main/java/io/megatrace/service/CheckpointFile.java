package io.megatrace.service;

import io.megatrace.queue.QueueException;
import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Where one process's {@link Checkpoint} is kept: in the log directory, beside the files that it
 * describes. The queue's file system may be full, and draining is what frees it.
 */
final class CheckpointFile {
  private static final int MAX_BYTES = 64 << 20;

  private final Path path;

  /** The last that was saved, which outlives the deletion of the log directory. */
  private byte[] saved;

  CheckpointFile(Path logPath, long process) {
    path = logPath.resolve(".resume").resolve(Long.toHexString(process));
  }

  /**
   * The last checkpoint, if there is one.
   *
   * @throws QueueException if it cannot be understood; starting over would overwrite the logs
   */
  Optional<Checkpoint> load() throws IOException {
    if (saved == null) {
      if (!Files.isDirectory(path.getParent())) {
        return Optional.empty();
      }
      try (InputStream in = Files.newInputStream(path)) {
        saved = in.readNBytes(MAX_BYTES);
      } catch (NoSuchFileException none) {
        return Optional.empty();
      }
    }
    try {
      return Optional.of(Checkpoint.decode(saved));
    } catch (IOException unusable) {
      throw new QueueException(path + ": " + unusable.getMessage(), unusable);
    }
  }

  void save(Checkpoint checkpoint) throws IOException {
    write(checkpoint.encode());
  }

  /** Whether one has been loaded or saved. */
  boolean known() {
    return saved != null;
  }

  /** Puts a deleted checkpoint back. A job that hangs causes no flush that would. */
  void repair() throws IOException {
    if (saved != null && Files.notExists(path)) {
      write(saved);
    }
  }

  private void write(byte[] bytes) throws IOException {
    try {
      AtomicFiles.replace(path, bytes);
    } catch (NoSuchFileException noFolder) {
      Files.createDirectories(path.getParent());
      AtomicFiles.replace(path, bytes);
    }
    saved = bytes;
  }

  void delete() throws IOException {
    Files.deleteIfExists(AtomicFiles.draftOf(path));
    Files.deleteIfExists(path);
    AtomicFiles.deleteIfEmpty(path.getParent());
  }
}

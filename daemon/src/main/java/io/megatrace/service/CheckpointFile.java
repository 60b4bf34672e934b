package io.megatrace.service;

import io.megatrace.queue.QueueException;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.DamagedFileException;
import io.megatrace.store.file.NewFiles;
import io.megatrace.store.file.SlotFile;
import java.io.IOException;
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
  private final SlotFile file;

  /** The last that was saved, which outlives the deletion of the log directory. */
  private byte[] saved;

  CheckpointFile(Path logPath, long process) {
    path = logPath.resolve(".resume").resolve(Long.toHexString(process));
    file = new SlotFile(path);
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
      try {
        saved = SlotFile.read(path, MAX_BYTES);
      } catch (NoSuchFileException none) {
        return Optional.empty();
      } catch (DamagedFileException unusable) {
        throw new QueueException(path + ": " + unusable.getMessage(), unusable);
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

  /** Puts a deleted checkpoint back. */
  void repair() throws IOException {
    if (saved != null && !file.intact()) {
      file.close();
      write(saved);
    }
  }

  private void write(byte[] bytes) throws IOException {
    try {
      file.write(bytes);
    } catch (NoSuchFileException noFolder) {
      NewFiles.commonFolder(path.getParent());
      file.write(bytes);
    }
    saved = bytes;
  }

  void close() {
    Quietly.close(file);
  }

  void delete() throws IOException {
    close();
    Files.deleteIfExists(AtomicFiles.draftOf(path));
    Files.deleteIfExists(path);
    // A sticky log directory lets only its maker do that.
    if (Files.exists(path.getParent()) && !AtomicFiles.anotherUsers(path.getParent())) {
      AtomicFiles.deleteIfEmpty(path.getParent());
    }
  }
}

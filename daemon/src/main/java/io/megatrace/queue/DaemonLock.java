package io.megatrace.queue;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * A queue directory's {@code daemon.lock}, which gives each queue one daemon. A daemon for all
 * queues has the first two bytes to itself. One for a {@link Heritage} shares those, and has that
 * heritage's byte to itself.
 */
final class DaemonLock implements Closeable {
  private static final String NAME = "daemon.lock";

  /** Every release locks these bytes. */
  private static final int COMMON_BYTES = 2;

  /** Closing any channel to a file drops the process's locks on it, so none is opened twice. */
  private static final Set<Object> HELD = new HashSet<>();

  private final Path file;
  private final FileChannel channel;
  private final Set<Integer> heritages = new HashSet<>();
  private boolean forAll;
  private Object inode;

  private DaemonLock(Path file) throws IOException {
    this.file = file;
    channel =
        FileChannel.open(
            file,
            Set.of(CREATE, READ, WRITE, NOFOLLOW_LINKS),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
  }

  /** Takes it for one heritage, or for all. Empty if another daemon serves any of those queues. */
  static synchronized Optional<DaemonLock> acquire(Path directory, OptionalInt heritage)
      throws IOException {
    Path file = directory.resolve(NAME);
    if (inodeOf(file).filter(HELD::contains).isPresent()) {
      return Optional.empty();
    }
    DaemonLock lock = new DaemonLock(file);
    try {
      if (lock.take(heritage)) {
        lock.inode = inodeOf(file).orElseThrow(() -> new NoSuchFileException(file.toString()));
        HELD.add(lock.inode);
        return Optional.of(lock);
      }
      return Optional.empty();
    } finally {
      if (lock.inode == null) {
        lock.channel.close();
      }
    }
  }

  /** Whether a daemon serves this heritage now, or any. Not for use inside a daemon. */
  static boolean taken(Path directory, OptionalInt heritage) throws IOException {
    Path file = directory.resolve(NAME);
    if (!Files.isRegularFile(file, NOFOLLOW_LINKS)) {
      return false;
    }
    try (FileChannel probe = FileChannel.open(file, NOFOLLOW_LINKS)) {
      return heritage.isEmpty()
          ? probe.tryLock(0, Long.MAX_VALUE, true) == null
          : probe.tryLock(0, 1, true) == null
              || probe.tryLock(byteOf(heritage.getAsInt()), 1, true) == null;
    } catch (OverlappingFileLockException heldHere) {
      return true;
    }
  }

  /** Whether the queues of this heritage are this daemon's, or were when it let go. */
  boolean covers(int heritage) {
    return forAll || heritages.contains(heritage);
  }

  /** Makes them this daemon's, unless they are another's. */
  boolean extend(int heritage) throws IOException {
    FileLock lock = channel.isOpen() ? channel.tryLock(byteOf(heritage), 1, false) : null;
    if (lock != null
        && DeletedLock.isHeld(
            file.getParent().toRealPath().resolve(NAME),
            (start, shared) -> !shared && (start == 0 || start == byteOf(heritage)))) {
      lock.release();
    } else if (lock != null) {
      heritages.add(heritage);
    }
    return covers(heritage);
  }

  /** Whether the file still has its name. */
  boolean held() {
    return inodeOf(file).filter(inode::equals).isPresent();
  }

  @Override
  public void close() throws IOException {
    synchronized (DaemonLock.class) {
      if (channel.isOpen()) {
        HELD.remove(inode);
        channel.close();
      }
    }
  }

  private boolean take(OptionalInt heritage) throws IOException {
    forAll = heritage.isEmpty();
    if (forAll) {
      return !DeletedLock.isHeld(file.toRealPath(), (start, shared) -> start == 0)
          && channel.tryLock(0, COMMON_BYTES, false) != null;
    }
    return channel.tryLock(0, COMMON_BYTES, true) != null && extend(heritage.getAsInt());
  }

  private static long byteOf(int heritage) {
    return COMMON_BYTES + (long) heritage;
  }

  private static Optional<Object> inodeOf(Path file) {
    try {
      return Optional.of(
          Files.readAttributes(file, BasicFileAttributes.class, NOFOLLOW_LINKS).fileKey());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}

package io.megatrace.queue;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A queue directory, held through the lock on its {@code daemon.lock}. */
public final class QueueDirectory implements QueueSource {
  static final String REMOVED = "removed-";
  private static final String LOCK = "daemon.lock";

  /** Every release locks these bytes, so that any daemon excludes any other. */
  private static final int LOCKED_BYTES = 2;

  private static final long ROOM_TO_SPARE = 512L << 20;
  private static final Duration ABANDONED = Duration.ofMinutes(10);

  /** Closing any channel to a file drops the process's lock on it, so none is opened twice. */
  private static final Set<Object> HELD = ConcurrentHashMap.newKeySet();

  private final Path path;
  private final Object lockInode;
  private final FileChannel lock;
  private final Set<Path> refusedWhileAlive = new HashSet<>();
  private Map<Path, Instant> born = Map.of();

  private QueueDirectory(Path path, Object lockInode, FileChannel lock) {
    this.path = path;
    this.lockInode = lockInode;
    this.lock = lock;
  }

  /** MEGATRACE_QUEUE_DIR, or the directory that the library would choose now. */
  public static Path defaultPath() {
    String given = System.getenv("MEGATRACE_QUEUE_DIR");
    if (given != null && !given.isEmpty()) {
      return Path.of(given).toAbsolutePath();
    }
    Path shared = Path.of("/dev/shm");
    Path parent = shared.toFile().getUsableSpace() >= ROOM_TO_SPARE ? shared : Path.of("/tmp");
    return parent.resolve("megatrace-" + Ownership.user());
  }

  /** Takes the directory, making it if need be. Empty if another daemon holds it. */
  public static synchronized Optional<QueueDirectory> acquire(Path path) throws IOException {
    if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
      Files.createDirectories(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
    Ownership.check(path);
    Path file = path.resolve(LOCK);
    if (inodeOf(file).filter(HELD::contains).isPresent()) {
      return Optional.empty();
    }
    OpenOption[] options = {
      StandardOpenOption.CREATE, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS
    };
    FileChannel channel = FileChannel.open(file, options);
    QueueDirectory taken = null;
    try {
      if (!DeletedLock.isHeld(file.toRealPath())
          && channel.tryLock(0, LOCKED_BYTES, false) != null) {
        Files.deleteIfExists(path.resolve("daemon.starting"));
        taken =
            new QueueDirectory(
                path,
                inodeOf(file).orElseThrow(() -> new NoSuchFileException(file.toString())),
                channel);
        HELD.add(taken.lockInode);
      }
      return Optional.ofNullable(taken);
    } finally {
      if (taken == null) {
        channel.close();
      }
    }
  }

  @Override
  public List<Path> list() throws IOException {
    Map<Path, Instant> found = new HashMap<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
      for (Path entry : entries) {
        Instant known = born.get(entry);
        String name = entry.getFileName().toString();
        if (refusedWhileAlive.contains(entry)) {
          setAside(entry);
        } else if (known != null) {
          found.put(entry, known);
        } else if (name.startsWith("q-")) {
          birthOf(entry).ifPresent(time -> found.put(entry, time));
        } else if (name.startsWith(REMOVED)) {
          Trees.delete(entry);
        }
      }
    }
    born = found;
    List<Path> queues = new ArrayList<>(found.keySet());
    queues.sort(Comparator.comparing(found::get));
    return queues;
  }

  @Override
  public boolean held() {
    return inodeOf(path.resolve(LOCK)).filter(lockInode::equals).isPresent();
  }

  @Override
  public EventQueue open(Path queue) throws IOException {
    return ProcessQueue.open(queue);
  }

  /**
   * A living writer would make its queue anew, so that one is passed over until the writer ends.
   */
  @Override
  public Path setAside(Path queue) throws IOException {
    if (ControlFile.hasWriter(queue)) {
      refusedWhileAlive.add(queue);
      return queue;
    }
    Path aside = path.resolve("set-aside-" + queue.getFileName());
    for (int n = 2; Files.exists(aside, LinkOption.NOFOLLOW_LINKS); n++) {
      aside = path.resolve("set-aside-" + n + "-" + queue.getFileName());
    }
    Files.move(queue, aside);
    refusedWhileAlive.remove(queue);
    SetAsideQueues.leaveMemory(path);
    return aside;
  }

  @Override
  public void close() throws IOException {
    synchronized (QueueDirectory.class) {
      if (lock.isOpen()) {
        HELD.remove(lockInode);
        lock.close();
      }
    }
  }

  /** Empty while the queue is being made. What a process left half made is swept away later. */
  private static Optional<Instant> birthOf(Path queue) throws IOException {
    try {
      Instant changed = Files.getLastModifiedTime(queue, LinkOption.NOFOLLOW_LINKS).toInstant();
      Path control = queue.resolve(ControlFile.NAME);
      if (!Files.isDirectory(queue, LinkOption.NOFOLLOW_LINKS)
          || !Files.notExists(control, LinkOption.NOFOLLOW_LINKS)) {
        return Optional.of(changed);
      }
      if (changed.plus(ABANDONED).isBefore(Instant.now())) {
        Trees.delete(queue);
      }
      return Optional.empty();
    } catch (NoSuchFileException gone) {
      return Optional.empty();
    }
  }

  private static Optional<Object> inodeOf(Path file) {
    try {
      return Optional.of(
          Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
              .fileKey());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}

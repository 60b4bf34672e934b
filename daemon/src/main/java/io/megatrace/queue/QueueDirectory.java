package io.megatrace.queue;

import io.megatrace.text.PathNames;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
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
import java.util.OptionalInt;
import java.util.Set;

/** A queue directory, held through the lock on its {@code daemon.lock}. */
public final class QueueDirectory implements QueueSource {
  static final String REMOVED = "removed-";
  private static final long ROOM_TO_SPARE = 512L << 20;
  private static final Duration ABANDONED = Duration.ofMinutes(10);

  private final Path path;
  private final DaemonLock lock;
  private final Set<Path> refusedWhileAlive = new HashSet<>();
  private Map<Path, Instant> born = Map.of();

  private QueueDirectory(Path path, DaemonLock lock) {
    this.path = path;
    this.lock = lock;
  }

  /** MEGATRACE_QUEUE_DIR, or the directory that the library would choose now. */
  public static Path defaultPath() {
    String given = System.getenv("MEGATRACE_QUEUE_DIR");
    if (given != null && !given.isEmpty()) {
      return PathNames.of(given).toAbsolutePath();
    }
    Path shared = Path.of("/dev/shm");
    Path parent = shared.toFile().getUsableSpace() >= ROOM_TO_SPARE ? shared : Path.of("/tmp");
    return parent.resolve("megatrace-" + Ownership.user());
  }

  /** Takes all of the directory, making it if need be. Empty if another daemon is there. */
  public static Optional<QueueDirectory> acquire(Path path) throws IOException {
    return acquire(path, OptionalInt.empty());
  }

  /** The same, or only the queues of one heritage, and those that have none and no daemon. */
  public static Optional<QueueDirectory> acquire(Path path, OptionalInt heritage)
      throws IOException {
    if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
      Files.createDirectories(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
    Ownership.check(path);
    Optional<DaemonLock> lock = DaemonLock.acquire(path, heritage);
    if (lock.isPresent()) {
      try {
        clearStamps(path, lock.get());
      } catch (IOException failure) {
        lock.get().close();
        throw failure;
      }
    }
    return lock.map(taken -> new QueueDirectory(path, taken));
  }

  /** A rank that starts a daemon leaves one, so that the other ranks do not. */
  private static void clearStamps(Path path, DaemonLock lock) throws IOException {
    try (DirectoryStream<Path> stamps = Files.newDirectoryStream(path, "daemon.starting*")) {
      for (Path stamp : stamps) {
        if (lock.covers(Heritage.of(stamp))) {
          Files.deleteIfExists(stamp);
        }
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
        } else if (name.startsWith("q-") && serves(entry)) {
          birthOf(entry).ifPresent(time -> found.put(entry, time));
        } else if (name.startsWith(REMOVED) && serves(entry)) {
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
    return lock.held();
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
  public void tell(Path queue, String trouble) throws IOException {
    try (ControlFile control = ControlFile.open(queue)) {
      control.layout().setTrouble(trouble);
    }
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }

  private boolean serves(Path queue) throws IOException {
    int heritage = Heritage.of(queue);
    return lock.covers(heritage)
        || heritage == Heritage.NONE && Heritage.largestFile().isEmpty() && lock.extend(heritage);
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
}

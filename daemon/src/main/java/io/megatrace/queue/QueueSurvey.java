package io.megatrace.queue;

import io.megatrace.record.ControlLayout;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** Looks at a queue directory without taking it from its daemon. */
public final class QueueSurvey {
  /**
   * A queue that is still there.
   *
   * @param alive whether its process still runs
   * @param process as in {@code RankInfo}
   * @param started when the process began to record, in Unix nanoseconds
   * @param trouble why a daemon could not write its logs, or empty
   */
  public record Queued(
      Path queue,
      Path logPath,
      boolean alive,
      long process,
      String host,
      long started,
      String trouble) {
    /** Which daemons may serve it. */
    public int heritage() {
      return Heritage.of(queue);
    }
  }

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

  /** Whether any daemon is there now. Inside one, asking would drop its lock. */
  public static boolean served(Path directory) throws IOException {
    return DaemonLock.taken(directory, OptionalInt.empty());
  }

  /** The same for one queue. */
  public static boolean served(Queued queued) throws IOException {
    return DaemonLock.taken(queued.queue().getParent(), OptionalInt.of(queued.heritage()));
  }

  /** The heritages of the queues, readable or not. */
  public static List<Integer> heritages(Path directory) throws IOException {
    return list(directory, "q-*").stream().map(Heritage::of).distinct().toList();
  }

  /** The readable queues. The others are the daemon's to set aside. */
  public static List<Queued> queues(Path directory) throws IOException {
    return queues(directory, heritage -> true);
  }

  /** Those of some heritages. */
  public static List<Queued> queues(Path directory, IntPredicate heritage) throws IOException {
    List<Queued> found = new ArrayList<>();
    for (Path queue : list(directory, "q-*")) {
      if (!heritage.test(Heritage.of(queue))) {
        continue;
      }
      try (ControlFile control = ControlFile.open(queue)) {
        ControlLayout layout = control.layout();
        Manifest manifest = Manifest.of(layout);
        found.add(
            new Queued(
                queue,
                manifest.settings().logPath().normalize(),
                control.hasWriter() && !layout.died(),
                layout.process(),
                manifest.host(),
                layout.startedAt(),
                layout.trouble()));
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

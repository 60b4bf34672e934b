package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The hangs for which a command has been run, kept on disk so that a watcher that is started again
 * does not run it twice. Each is an empty file, named for the watch, the run, a rank in the hang
 * and a time at which the hang was going on.
 */
public final class ActedHangs {
  private static final Duration KEPT = Duration.ofDays(30);

  private final Path directory;
  private final String watch;

  /** {@code watch} tells this watcher from others that share the directory. */
  public ActedHangs(Path directory, String watch) {
    this.directory = directory;
    this.watch = watch;
  }

  /** Notes the hang, and returns whether it is a new one. */
  public boolean add(Notice notice) throws IOException {
    Finding hang = notice.finding();
    byte[] key = (watch + '\0' + notice.run()).getBytes(StandardCharsets.UTF_8);
    String run = UUID.nameUUIDFromBytes(key) + "_";
    List<Integer> ranks = FindingTracker.involved(hang);
    List<Path> files;
    try (Stream<Path> entries = Files.list(Files.createDirectories(directory))) {
      files = entries.filter(file -> name(file).matches("[-\\w]{36}_\\d{1,9}_\\d{19}")).toList();
    }
    for (Path file : files) {
      String[] parts = name(file).split("_");
      long seen = Long.parseLong(parts[2]);
      if (name(file).startsWith(run)
          && hang.since() <= seen
          && (ranks.isEmpty() || ranks.contains(Integer.parseInt(parts[1])))) {
        return false;
      } else if (Instant.ofEpochSecond(0, seen).plus(KEPT).isBefore(Instant.now())) {
        Files.deleteIfExists(file);
      }
    }
    int rank = ranks.isEmpty() ? 0 : ranks.get(0);
    Files.createFile(directory.resolve(run + rank + "_" + (hang.since() + hang.durationNanos())));
    return true;
  }

  private static String name(Path file) {
    return file.getFileName().toString();
  }
}

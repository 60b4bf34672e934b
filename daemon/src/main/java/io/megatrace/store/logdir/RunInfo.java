package io.megatrace.store.logdir;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Event;
import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * What the first rank of a run said of it, in the run's {@code run.info}. It never changes.
 *
 * @param started Unix nanoseconds; it orders the runs of a log directory
 * @param world the first communicator that spans the whole job, or 0 if that was not known yet
 */
record RunInfo(Path run, long format, long started, int worldSize, long world) {
  static final String FILE = "run.info";
  static final int VERSION = 1;
  static final Comparator<RunInfo> BY_AGE =
      Comparator.comparingLong(RunInfo::started)
          .thenComparingInt(info -> info.run().toString().length())
          .thenComparing(RunInfo::run);

  private static final int MAX_BYTES = 4096;

  /** Empty if the folder is no run. If only its description is lost, the file times stand in. */
  static Optional<RunInfo> read(Path run) throws IOException {
    if (!Files.isDirectory(run)) {
      return Optional.empty();
    }
    try (InputStream in = Files.newInputStream(run.resolve(FILE))) {
      return Optional.of(parse(run, new String(in.readNBytes(MAX_BYTES), StandardCharsets.UTF_8)));
    } catch (NoSuchFileException | NumberFormatException lost) {
      return guess(run);
    }
  }

  /** Every run under {@code runs} that can be read, oldest first. */
  static List<RunInfo> readAll(Path runs) throws IOException {
    List<RunInfo> all = new ArrayList<>();
    IOException refusal = null;
    for (Path run : AtomicFiles.list(runs, "[!.]*")) {
      try {
        read(run).ifPresent(all::add);
      } catch (AccessDeniedException anotherUsers) {
        refusal = anotherUsers;
      }
    }
    if (all.isEmpty() && refusal != null) {
      throw refusal;
    }
    all.sort(BY_AGE);
    return all;
  }

  void requireReadable() throws IOException {
    if (format > VERSION) {
      throw new NewerFormatException(run + ": log directory", format, VERSION);
    }
  }

  byte[] bytes() {
    String text =
        "format="
            + format
            + "\nstarted="
            + started
            + "\nworld_size="
            + worldSize
            + "\nworld="
            + world
            + "\n";
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static RunInfo parse(Path run, String text) {
    Map<String, String> values = new HashMap<>();
    text.lines()
        .map(line -> line.split("=", 2))
        .filter(pair -> pair.length == 2)
        .forEach(pair -> values.put(pair[0], pair[1]));
    return new RunInfo(
        run,
        Long.parseLong(values.get("format")),
        Long.parseLong(values.getOrDefault("started", "0")),
        Integer.parseInt(values.getOrDefault("world_size", "-1")),
        Long.parseLong(values.getOrDefault("world", "0")));
  }

  private static Optional<RunInfo> guess(Path run) throws IOException {
    if (AtomicFiles.list(run, RunLayout.OWN_FILES).isEmpty()) {
      return Optional.empty();
    }
    long changed = Files.getLastModifiedTime(run).to(TimeUnit.NANOSECONDS);
    return Optional.of(new RunInfo(run, VERSION, changed, Event.UNKNOWN, 0));
  }
}

package io.megatrace.view.runs;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.NewFiles;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.view.runs.RunSummary.Blame;
import io.megatrace.view.runs.RunSummary.Ending;
import io.megatrace.view.runs.RunSummary.Folder;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.zip.CRC32C;

/**
 * The summaries in a log directory's {@code .verdicts}, a file for each run. They spare the list a
 * second diagnosis, and outlive a run that {@code clean} deletes.
 */
final class KeptVerdicts {
  private static final String CHECKSUM = "checksum";
  private static final int VERSION = 1;

  /** Enough for {@code project/logs/<job>}. */
  private static final int SEARCH_DEPTH = 3;

  private KeptVerdicts() {}

  /** Those of the log directories at or below a path, and of those that hold these folders. */
  static List<RunSummary> under(Path path, List<RunDirectory> folders, Consumer<String> notes)
      throws IOException {
    Set<Path> logDirectories = new TreeSet<>();
    search(path, SEARCH_DEPTH, logDirectories);
    folders.forEach(folder -> logDirectory(folder.path()).ifPresent(logDirectories::add));
    if (path.endsWith("runs")) {
      logDirectories.add(path.getParent());
    }
    List<RunSummary> kept = new ArrayList<>();
    for (Path logs : logDirectories) {
      Path real = logs.toRealPath();
      if (!logs.equals(real) && logDirectories.contains(real)) {
        continue;
      }
      for (Path file : list(logs.resolve(RunLayout.VERDICTS))) {
        try {
          kept.add(read(file, logs));
        } catch (AccessDeniedException anotherUsers) {
          continue; // as that user's runs are
        } catch (IOException | IllegalArgumentException unusable) {
          notes.accept(file + " is left out: " + Failures.describe(unusable));
        }
      }
    }
    return kept;
  }

  /** The log directory of a run's folder. One that was copied alone has none. */
  static Optional<Path> logDirectory(Path folder) {
    return Optional.ofNullable(folder.getParent())
        .filter(runs -> runs.endsWith("runs"))
        .map(Path::getParent);
  }

  static void save(RunSummary run) throws IOException {
    Optional<Path> logs = logDirectory(run.folders().get(0).path());
    if (logs.isEmpty()) {
      return;
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    properties(run, logs.get()).store(bytes, null);
    Path folder = NewFiles.commonFolder(logs.get().resolve(RunLayout.VERDICTS));
    // Two users may list at once.
    Path draft = folder.resolve("." + UUID.randomUUID());
    try {
      Files.write(draft, bytes.toByteArray());
      AtomicFiles.rename(draft, folder.resolve(run.name() + "-" + run.started()));
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static void search(Path folder, int depth, Set<Path> found) throws IOException {
    if (Files.isDirectory(folder.resolve(RunLayout.VERDICTS))) {
      found.add(folder);
    }
    if (depth > 0 && !folder.endsWith("runs")) {
      for (Path entry : list(folder)) {
        if (!entry.getFileName().toString().startsWith("rank_") && Files.isDirectory(entry)) {
          search(entry, depth - 1, found);
        }
      }
    }
  }

  private static List<Path> list(Path folder) throws IOException {
    try {
      return AtomicFiles.list(folder, "[!.]*");
    } catch (AccessDeniedException anotherUsers) {
      return List.of();
    }
  }

  private static Properties properties(RunSummary run, Path logs) {
    Properties out = new Properties();
    put(out, "format", VERSION);
    put(out, "name", run.name());
    put(out, "started", run.started());
    put(out, "last_seen", run.lastSeen());
    put(out, "ranks", run.ranks());
    put(out, "hosts", run.hosts());
    put(out, "steps", run.steps());
    put(out, "step_nanos", run.stepNanos());
    put(out, "ending", run.ending());
    put(out, "verdict", run.verdict());
    put(out, "findings", run.findings());
    put(out, "deleted", run.deleted());
    for (int i = 0; i < run.folders().size(); i++) {
      Folder folder = run.folders().get(i);
      put(out, "folder." + i, logs.relativize(folder.path()));
      put(out, "folder." + i + ".stamp", folder.stamp());
      put(out, "folder." + i + ".runs", folder.runs());
    }
    for (int i = 0; i < run.blamed().size(); i++) {
      Blame blame = run.blamed().get(i);
      put(out, "blame." + i, blame.kind());
      put(out, "blame." + i + ".host", blame.host());
      put(out, "blame." + i + ".pod", blame.pod());
      put(out, "blame." + i + ".pci", blame.gpuPci());
      put(out, "blame." + i + ".uuid", blame.gpuUuid());
    }
    put(out, CHECKSUM, checksum(out));
    return out;
  }

  /** A damaged verdict could put a healthy host on the list of those to exclude. */
  private static long checksum(Properties all) {
    CRC32C crc = new CRC32C();
    for (String key : new TreeSet<>(all.stringPropertyNames())) {
      if (!key.equals(CHECKSUM)) {
        crc.update((key + "=" + all.getProperty(key) + "\n").getBytes(StandardCharsets.UTF_8));
      }
    }
    return crc.getValue();
  }

  private static RunSummary read(Path file, Path logs) throws IOException {
    Properties in = new Properties();
    try (InputStream bytes = Files.newInputStream(file)) {
      in.load(bytes);
    }
    if (number(in, "format") > VERSION) {
      throw new NewerFormatException("verdict", number(in, "format"), VERSION);
    }
    if (!Long.toString(checksum(in)).equals(in.getProperty(CHECKSUM))) {
      throw new IOException("it is damaged");
    }
    List<Folder> folders = new ArrayList<>();
    for (int i = 0; i == 0 || in.containsKey("folder." + i); i++) {
      String key = "folder." + i;
      Path path = logs.resolve(text(in, key)).normalize();
      folders.add(new Folder(path, text(in, key + ".stamp"), (int) number(in, key + ".runs")));
    }
    List<Blame> blamed = new ArrayList<>();
    for (int i = 0; in.containsKey("blame." + i); i++) {
      String key = "blame." + i;
      blamed.add(
          new Blame(
              text(in, key),
              text(in, key + ".host"),
              text(in, key + ".pod"),
              text(in, key + ".pci"),
              text(in, key + ".uuid")));
    }
    return new RunSummary(
        text(in, "name"),
        folders,
        number(in, "started"),
        number(in, "last_seen"),
        (int) number(in, "ranks"),
        (int) number(in, "hosts"),
        number(in, "steps"),
        number(in, "step_nanos"),
        Ending.valueOf(text(in, "ending")),
        text(in, "verdict"),
        text(in, "findings"),
        blamed,
        Boolean.parseBoolean(text(in, "deleted")));
  }

  private static void put(Properties out, String key, Object value) {
    out.setProperty(key, value.toString());
  }

  private static String text(Properties in, String key) throws IOException {
    return Optional.ofNullable(in.getProperty(key))
        .orElseThrow(() -> new IOException("it lacks " + key));
  }

  private static long number(Properties in, String key) throws IOException {
    return Long.parseLong(text(in, key));
  }
}

package io.megatrace.source;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.dump.FlightDumps;
import io.megatrace.event.Recording;
import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.textlog.TextLogs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.DoubleConsumer;

/**
 * Opens what a user names: run folders or anything above them, text logs or Flight Recorder dumps,
 * or a tar archive of these. An {@link IOException} from here has a message for the user. A
 * progress callback is told the share done, from 0 to 1.
 */
public final class Sources {
  /** Of the work on text logs or dumps, about this much is parsing. */
  private static final double PARSING = 0.7;

  private Sources() {}

  /** The run's events. */
  public static Recording recording(Path path) throws IOException {
    if (UnpackedArchive.at(path).isPresent()) {
      return open(path).recording();
    }
    Optional<StoredRun> run = inFolders(path, Thresholds.DEFAULT, share -> {});
    return run.isPresent() ? run.get().recording() : looseFiles(loose(path), share -> {});
  }

  /** Where a path into an archive is, once that is unpacked. Empty for any other path. */
  public static Optional<Path> unpacked(Path path) throws IOException {
    Optional<UnpackedArchive> archive = UnpackedArchive.at(path);
    if (archive.isPresent() && Files.notExists(archive.get().resolve(path))) {
      throw new IOException(path + ": no such file or directory");
    }
    return archive.map(found -> found.resolve(path));
  }

  /** The run's states. */
  public static States states(Path path) throws IOException {
    return open(path).states();
  }

  /** The run that a path means. */
  public static StoredRun open(Path path) throws IOException {
    return open(path, Thresholds.DEFAULT, share -> {});
  }

  /** The same, with progress. Of several runs, the thresholds say which are hung. */
  public static StoredRun open(Path path, Thresholds thresholds, DoubleConsumer progress)
      throws IOException {
    Optional<UnpackedArchive> archive = UnpackedArchive.at(path);
    if (archive.isEmpty()) {
      return read(path, thresholds, progress);
    }
    try {
      return read(archive.get().resolve(path), thresholds, progress).reword(archive.get()::reword);
    } catch (IOException failure) {
      throw new IOException(archive.get().reword(Failures.describe(failure)), failure);
    }
  }

  private static StoredRun read(Path path, Thresholds thresholds, DoubleConsumer progress)
      throws IOException {
    Optional<StoredRun> run = inFolders(path, thresholds, progress);
    if (run.isPresent()) {
      return run.get();
    }
    Recording files = looseFiles(loose(path), share -> progress.accept(share * PARSING));
    States states =
        files instanceof FlightDumps dumps
            ? DumpStates.of(dumps)
            : TextLogStates.of(
                (TextLogs) files, share -> progress.accept(PARSING + share * (1 - PARSING)));
    return new StoredRun(states, List.of(), true, () -> files);
  }

  /**
   * The run of a job that {@code megatrace run} started, whatever else logs to its directory.
   *
   * @param since when the job began, in Unix nanoseconds
   * @param launch the mark that its ranks were given
   */
  public static Optional<StoredRun> launched(Path logs, long since, String launch)
      throws IOException {
    return new RunChoice(Thresholds.DEFAULT).launched(RunDirectory.under(logs), since, launch);
  }

  private static Optional<StoredRun> inFolders(
      Path path, Thresholds thresholds, DoubleConsumer progress) throws IOException {
    Path folder = withoutSuffix(path);
    List<RunDirectory> folders = folders(folder);
    if (folders.isEmpty()) {
      return Optional.empty();
    }
    RunDirectory newest = folders.get(folders.size() - 1);
    newest.requireReadable();
    if (newest.stateFiles().isEmpty() && newest.streams().isEmpty()) {
      return Optional.empty();
    }
    RunChoice choice = new RunChoice(thresholds);
    String suffix = path.toString().substring(folder.toString().length());
    return Optional.of(
        newest.path().equals(folder)
            ? choice.named(newest, newest.name() + suffix, progress)
            : choice.among(folder, folders, progress));
  }

  /** The folder of a run that shares it, and is therefore named like {@code runs/4711#2}. */
  private static Path withoutSuffix(Path path) {
    Path folder = Path.of(path.toString().replaceFirst("#[0-9]+$", ""));
    return Files.notExists(path) && Files.isDirectory(folder) ? folder : path;
  }

  /** Of a run, perhaps only the rank logs were copied. */
  private static Path loose(Path path) throws IOException {
    List<RunDirectory> folders = folders(path);
    return folders.isEmpty() ? path : folders.get(folders.size() - 1).path();
  }

  /** Dumps or text logs. */
  static Recording looseFiles(Path path, DoubleConsumer progress) throws IOException {
    FileSurvey survey = FileSurvey.of(path);
    List<Path> dumps = survey.dumps();
    if (!dumps.isEmpty()) {
      return FlightDumps.read(path, dumps, progress);
    }
    try {
      return TextLogs.read(path, progress);
    } catch (IOException none) {
      if (Files.isDirectory(path.resolve(RunLayout.VERDICTS))) {
        throw new IOException(path + " holds no run. megatrace runs lists the deleted ones", none);
      }
      throw survey.unread().map(refusal -> new IOException(refusal, none)).orElse(none);
    }
  }

  private static List<RunDirectory> folders(Path path) throws IOException {
    if (Files.notExists(path)) {
      throw new IOException(path + ": no such file or directory");
    }
    if (!Files.isReadable(path)) {
      throw new IOException(path + ": permission denied");
    }
    if (!Files.isDirectory(path) && !Files.isRegularFile(path)) {
      throw new IOException(path + ": neither a directory nor a plain file");
    }
    List<RunDirectory> folders = RunDirectory.under(path);
    boolean own =
        folders.stream()
            .anyMatch(
                run -> run.path().equals(path) || run.path().startsWith(path.resolve("runs")));
    return !own && holdsRankLogs(path) ? List.of() : folders;
  }

  /** Text logs right at a path are what it means, whatever is kept in its subfolders. */
  private static boolean holdsRankLogs(Path path) throws IOException {
    return RunLayout.ranksWithLog(path).stream()
        .map(rank -> RunLayout.log(path, rank))
        .anyMatch(log -> Files.isRegularFile(log) && FileKind.of(log) == FileKind.TEXT_LOG);
  }
}

package io.megatrace.source;

import io.megatrace.event.Recording;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.textlog.TextLogs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.DoubleConsumer;

/**
 * Opens what a user names: a log directory, one run's folder, or text logs. An {@link IOException}
 * from here has a message for the user. A progress callback is told the share done, from 0 to 1.
 */
public final class Sources {
  /** Of the work on text logs, about this much is parsing. */
  private static final double PARSING = 0.7;

  private Sources() {}

  /** The run's events. */
  public static Recording recording(Path path) throws IOException {
    return recording(path, share -> {});
  }

  /** The same, with progress. */
  public static Recording recording(Path path, DoubleConsumer progress) throws IOException {
    Optional<RunDirectory> run = findRun(path);
    if (run.isPresent() && !run.get().streams().isEmpty()) {
      return run.get();
    }
    return TextLogs.read(textLogs(path, run), progress);
  }

  /** The run's states. */
  public static States states(Path path) throws IOException {
    return states(path, share -> {});
  }

  /** The same, with progress. */
  public static States states(Path path, DoubleConsumer progress) throws IOException {
    Optional<RunDirectory> run = findRun(path);
    if (run.isPresent() && !(run.get().stateFiles().isEmpty() && run.get().streams().isEmpty())) {
      return SavedStates.of(run.get(), progress);
    }
    TextLogs logs = TextLogs.read(textLogs(path, run), share -> progress.accept(share * PARSING));
    return TextLogStates.of(logs, share -> progress.accept(PARSING + share * (1 - PARSING)));
  }

  /** Of a run, perhaps only the rank logs were copied. */
  private static Path textLogs(Path path, Optional<RunDirectory> run) {
    return run.map(RunDirectory::path).orElse(path);
  }

  private static Optional<RunDirectory> findRun(Path path) throws IOException {
    if (Files.notExists(path)) {
      throw new IOException(path + ": no such file or directory");
    }
    if (!Files.isReadable(path)) {
      throw new IOException(path + ": permission denied");
    }
    if (!Files.isDirectory(path) && !Files.isRegularFile(path)) {
      throw new IOException(path + ": neither a directory nor a plain file");
    }
    return Files.isDirectory(path) ? RunDirectory.find(path) : Optional.empty();
  }
}

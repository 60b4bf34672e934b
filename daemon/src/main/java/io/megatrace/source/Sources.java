package io.megatrace.source;

import io.megatrace.dump.FlightDumps;
import io.megatrace.event.Recording;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.textlog.TextLogs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.DoubleConsumer;

/**
 * Opens what a user names: a log directory, one run's folder, text logs or Flight Recorder dumps.
 * An {@link IOException} from here has a message for the user. A progress callback is told the
 * share done, from 0 to 1.
 */
public final class Sources {
  /** Of the work on text logs or dumps, about this much is parsing. */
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
    return looseFiles(path, run, progress);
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
    Recording files = looseFiles(path, run, share -> progress.accept(share * PARSING));
    return files instanceof FlightDumps dumps
        ? DumpStates.of(dumps)
        : TextLogStates.of(
            (TextLogs) files, share -> progress.accept(PARSING + share * (1 - PARSING)));
  }

  /** Dumps or text logs. Of a run, perhaps only the rank logs were copied. */
  private static Recording looseFiles(
      Path named, Optional<RunDirectory> run, DoubleConsumer progress) throws IOException {
    Path path = run.map(RunDirectory::path).orElse(named);
    FileSurvey survey = FileSurvey.of(path);
    List<Path> dumps = survey.dumps();
    if (!dumps.isEmpty()) {
      return FlightDumps.read(path, dumps, progress);
    }
    try {
      return TextLogs.read(path, progress);
    } catch (IOException none) {
      throw survey.unread().map(refusal -> new IOException(refusal, none)).orElse(none);
    }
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

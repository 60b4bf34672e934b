package io.megatrace.store.logdir;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.UUID;
import java.util.stream.Stream;

/** Deletes a run's folder, and the links into it. It follows no link. */
public final class RunRemoval {
  private static final String DOOMED = ".deleted-";

  private RunRemoval() {}

  /** The folder is first renamed, so that an interruption leaves no half of a run to be judged. */
  public static void remove(Path run) throws IOException {
    for (int rank : RunLayout.ranksWithLog(run)) {
      RankLinks.remove(run, rank);
    }
    AtomicFiles.rename(run, run.resolveSibling(DOOMED + UUID.randomUUID()));
    for (Path doomed : AtomicFiles.list(run.getParent(), DOOMED + "*")) {
      try (Stream<Path> tree = Files.walk(doomed)) {
        for (Path entry : tree.sorted(Comparator.reverseOrder()).toList()) {
          Files.deleteIfExists(entry);
        }
      } catch (UncheckedIOException failure) {
        throw failure.getCause();
      }
    }
  }
}

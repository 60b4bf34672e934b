package io.megatrace.store.logdir;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds the run folders at or below a path, however the logs were gathered. */
final class RunSearch {
  /** Enough for {@code top/gathered/node0/logs/<job>/runs/<run>}. */
  private static final int MAX_DEPTH = 7;

  private final List<RunInfo> found = new ArrayList<>();
  private AccessDeniedException refusal;

  private RunSearch() {}

  /**
   * Oldest first. The search ends one level below its first find, which reaches {@code
   * logs/<job>/runs} beside {@code logs/runs} and spares whatever else is kept nearby.
   */
  static List<RunInfo> under(Path path) throws IOException {
    RunSearch search = new RunSearch();
    List<Path> level = List.of(path);
    int deepest = MAX_DEPTH;
    for (int depth = 0; depth <= deepest; depth++) {
      List<Path> below = new ArrayList<>();
      for (Path folder : level) {
        search.visit(folder, depth < deepest, below);
      }
      deepest = search.found.isEmpty() ? deepest : Math.min(deepest, depth + 1);
      level = below;
    }
    if (search.found.isEmpty() && search.refusal != null) {
      throw search.refusal;
    }
    search.found.sort(RunInfo.BY_AGE);
    return search.found;
  }

  private void visit(Path folder, boolean descend, List<Path> below) throws IOException {
    try {
      Optional<RunInfo> run = RunInfo.read(folder);
      run.ifPresent(found::add);
      if (run.isEmpty() && descend) {
        AtomicFiles.list(folder, "[!.]*").stream()
            .filter(RunSearch::mayHoldRuns)
            .forEach(below::add);
      }
    } catch (AccessDeniedException anotherUsers) {
      Path parent = folder.toAbsolutePath().getParent();
      boolean ofLogs =
          folder.endsWith(RunLayout.RUNS) || parent != null && parent.endsWith(RunLayout.RUNS);
      refusal = ofLogs ? anotherUsers : refusal;
    }
  }

  /** Names are tested first, since a large job has a link for every rank. */
  private static boolean mayHoldRuns(Path entry) {
    String name = entry.getFileName().toString();
    boolean displaced =
        name.equals(Displacement.FOLDER) && !entry.getParent().endsWith(RunLayout.RUNS);
    return !name.matches("rank_\\d+\\.log") && !displaced && Files.isDirectory(entry);
  }
}

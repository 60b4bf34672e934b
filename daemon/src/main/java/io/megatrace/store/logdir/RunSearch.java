package io.megatrace.store.logdir;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Finds the run folders at or below a path, however the logs were gathered. */
final class RunSearch {
  /** Enough for {@code top/gathered/node0/logs/<job>/runs/<run>}. */
  private static final int MAX_DEPTH = 7;

  private final List<RunInfo> found = new ArrayList<>();
  private AccessDeniedException refusal;

  private RunSearch() {}

  /**
   * Oldest first. The search ends one level below its first find, which reaches {@code
   * logs/<job>/runs} beside {@code logs/runs} and spares whatever else is kept nearby. A run's
   * folder that was copied alone counts as a log directory, so that it hides none beside it.
   */
  static List<RunInfo> under(Path path) throws IOException {
    RunSearch search = new RunSearch();
    List<Path> level = List.of(path);
    int deepest = MAX_DEPTH;
    for (int depth = 0; depth <= deepest; depth++) {
      List<Path> below = new ArrayList<>();
      int before = search.found.size();
      for (Path folder : level) {
        search.visit(folder, depth < deepest, below);
      }
      for (RunInfo run : search.found.subList(before, search.found.size())) {
        deepest = Math.min(deepest, depth + (inRuns(run.run()) ? 1 : 3));
      }
      level = below;
    }
    if (search.found.isEmpty() && search.refusal != null) {
      throw search.refusal;
    }
    search.found.sort(RunInfo.BY_AGE);
    return withoutAliases(path, search.found);
  }

  /** A folder that links such as {@code latest} lead to as well counts once, by its own path. */
  private static List<RunInfo> withoutAliases(Path top, List<RunInfo> runs) throws IOException {
    Map<Long, Long> starts =
        runs.stream().collect(Collectors.groupingBy(RunInfo::started, Collectors.counting()));
    Map<Path, RunInfo> distinct = new LinkedHashMap<>();
    for (RunInfo run : runs) {
      // Asking for a real path costs a shared file system a call for each of its names.
      Path real = starts.get(run.started()) > 1 ? run.run().toRealPath() : run.run();
      if (!distinct.containsKey(real) || real.endsWith(top.relativize(run.run()))) {
        distinct.put(real, run);
      }
    }
    return List.copyOf(distinct.values());
  }

  private static boolean inRuns(Path folder) {
    Path parent = folder.toAbsolutePath().getParent();
    return parent != null && parent.endsWith(RunLayout.RUNS);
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
      refusal = folder.endsWith(RunLayout.RUNS) || inRuns(folder) ? anotherUsers : refusal;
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

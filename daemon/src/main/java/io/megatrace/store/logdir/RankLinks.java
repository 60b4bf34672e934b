package io.megatrace.store.logdir;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotLinkException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Keeps a log directory's {@code rank_<r>.log} links pointing into its newest run. */
final class RankLinks {
  private RankLinks() {}

  /**
   * Links a rank of this run, unless a newer run exists. Daemons can undo one another's change, so
   * each calls this again with every heartbeat; when all is well it costs one system call.
   */
  static void ensure(Path run, int rank, String writer) throws IOException {
    Path directory = run.getParent().getParent();
    Path link = RunLayout.log(directory, rank);
    Path target = directory.relativize(RunLayout.log(run, rank));
    if (target(link).equals(Optional.of(target)) || !isNewest(run)) {
      return;
    }
    Path draft = directory.resolve(".link-" + writer);
    Files.deleteIfExists(draft);
    Files.createSymbolicLink(draft, target);
    displace(link);
    AtomicFiles.rename(draft, link);
    removeStale(directory, run);
  }

  /** Removes a rank's link if it leads into this run. */
  static void remove(Path run, int rank) throws IOException {
    Path link = RunLayout.log(run.getParent().getParent(), rank);
    if (linkedRun(link).equals(Optional.of(run))) {
      Files.deleteIfExists(link);
    }
  }

  private static boolean isNewest(Path run) throws IOException {
    List<RunInfo> runs = RunInfo.readAll(run.getParent());
    return !runs.isEmpty() && runs.get(runs.size() - 1).run().equals(run);
  }

  /** Links to older runs would mix two jobs for anyone who reads {@code rank_*.log}. */
  private static void removeStale(Path directory, Path newest) throws IOException {
    Path marker = newest.resolve(".linked");
    if (Files.exists(marker)) {
      return;
    }
    Files.write(marker, new byte[0]);
    for (int rank : RunLayout.ranksWithLog(directory)) {
      Path link = RunLayout.log(directory, rank);
      if (linkedRun(link).filter(run -> !run.equals(newest)).isPresent()) {
        Files.deleteIfExists(link);
      }
    }
  }

  private static void displace(Path link) throws IOException {
    if (!Files.exists(link, LinkOption.NOFOLLOW_LINKS) || linkedRun(link).isPresent()) {
      return;
    }
    AtomicFiles.rename(
        link, Displacement.placeFor(link.getParent(), link.getFileName().toString()));
  }

  private static Optional<Path> linkedRun(Path link) throws IOException {
    return target(link)
        .filter(target -> target.getNameCount() == 3 && target.startsWith(RunLayout.RUNS))
        .map(target -> link.resolveSibling(target).getParent());
  }

  private static Optional<Path> target(Path link) throws IOException {
    try {
      return Optional.of(Files.readSymbolicLink(link));
    } catch (NoSuchFileException | NotLinkException none) {
      return Optional.empty();
    }
  }
}

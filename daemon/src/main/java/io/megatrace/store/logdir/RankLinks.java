package io.megatrace.store.logdir;

import io.megatrace.event.RankInfo;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotLinkException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Keeps one rank's {@code rank_<r>.log} link pointing into the log directory's newest run. The
 * links themselves say which run that has been so far, so the old runs need not be read.
 */
final class RankLinks {
  private final Path run;
  private final Path directory;
  private final RankInfo rank;
  private final boolean hasLog;
  private Optional<Path> newer = Optional.empty();
  private boolean staleRemoved;

  RankLinks(Path run, RankInfo rank, boolean hasLog) {
    this.run = run;
    this.rank = rank;
    this.hasLog = hasLog;
    directory = run.getParent().getParent();
  }

  /**
   * Links the rank, unless a newer run exists. Daemons can undo one another's change, so each calls
   * this again from time to time; when nothing has changed it costs one system call.
   */
  void ensure() throws IOException {
    Path link = RunLayout.log(directory, rank.rank());
    Path target = directory.relativize(RunLayout.log(run, rank.rank()));
    boolean settled =
        newer.isPresent()
            ? Files.exists(newer.get())
            : hasLog ? target(link).equals(Optional.of(target)) : staleRemoved;
    if (settled) {
      return;
    }
    newer = findNewer(link);
    if (newer.isPresent()) {
      return;
    }
    if (hasLog) {
      Path draft = directory.resolve(".link-" + Long.toHexString(rank.process()));
      Files.deleteIfExists(draft);
      Files.createSymbolicLink(draft, target);
      try {
        displace(link);
        AtomicFiles.rename(draft, link);
      } catch (IOException refused) {
        // As a sticky directory does, where the link is another user's.
        Files.deleteIfExists(draft);
        throw refused;
      }
    }
    removeStale(directory, run);
    staleRemoved = true;
  }

  /** The run into which a log directory's links lead, if there is one. */
  static Optional<RunInfo> linked(Path directory) throws IOException {
    for (int rank : RunLayout.ranksWithLog(directory)) {
      Optional<RunInfo> run = behind(RunLayout.log(directory, rank));
      if (run.isPresent()) {
        return run;
      }
    }
    return Optional.empty();
  }

  /** Removes a rank's link if it leads into this run. */
  static void remove(Path run, int rank) throws IOException {
    Path link = RunLayout.log(run.getParent().getParent(), rank);
    if (linkedRun(link).equals(Optional.of(run))) {
      Files.deleteIfExists(link);
    }
  }

  private Optional<Path> findNewer(Path link) throws IOException {
    Optional<RunInfo> newest = behind(link);
    if (newest.isEmpty()) {
      newest = linked(directory);
    }
    if (newest.isEmpty() && hasLog) {
      newest = RunInfo.readAll(run.getParent()).stream().max(RunInfo.BY_AGE);
    }
    RunInfo own = RunInfo.read(run).orElseThrow(() -> new NoSuchFileException(run.toString()));
    return newest.filter(other -> RunInfo.BY_AGE.compare(other, own) > 0).map(RunInfo::run);
  }

  private static Optional<RunInfo> behind(Path link) throws IOException {
    Optional<Path> run = linkedRun(link);
    try {
      return run.isPresent() ? RunInfo.read(run.get()) : Optional.empty();
    } catch (AccessDeniedException anotherUsers) {
      return Optional.empty();
    }
  }

  /** Links to older runs would mix two jobs for anyone who reads {@code rank_*.log}. */
  private static void removeStale(Path directory, Path newest) throws IOException {
    Path marker = newest.resolve(".linked");
    if (Files.exists(marker)) {
      return;
    }
    NewFiles.write(marker, new byte[0]);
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

package io.megatrace.store.logdir;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/**
 * Finds the run that one rank belongs to, or founds it.
 *
 * <p>Daemons on many nodes do this at once and without locks. Both a run and a rank's place in it
 * are taken by renaming a folder that is not empty, which only one contender can do, on NFS too.
 * The outcome is then read back rather than trusted.
 */
final class RunPlacer {
  private static final int RECENT_REPEATS = 64;
  private static final int MAX_ATTEMPTS = 1000;

  /** The ranks of one job start this close together. */
  private static final long ONE_LAUNCH = TimeUnit.SECONDS.toNanos(60);

  private final Path runs;
  private final String base;
  private final Optional<String> launch;
  private final RankInfo rank;
  private final long world;
  private final long now;

  /** {@code world} is the first communicator that spans the job, or 0. */
  RunPlacer(JobSettings settings, RankInfo rank, long world, long now) {
    this.runs = settings.logPath().resolve(RunLayout.RUNS);
    this.base = RunNames.base(settings);
    this.launch = settings.variable(RunLayout.LAUNCH_VARIABLE);
    this.rank = rank;
    this.world = world;
    this.now = now;
  }

  /** Whether the folder is the history of this very process and seat. */
  static boolean owns(RankInfo rank, Path history) throws IOException {
    try {
      return RunLayout.owner(history)
          .filter(owner -> owner.process() == rank.process() && owner.seat() == rank.seat())
          .isPresent();
    } catch (AccessDeniedException denied) {
      if (AtomicFiles.anotherUsers(history)) {
        return false;
      }
      throw denied;
    }
  }

  /** The run in which the rank has a history folder already. */
  Optional<Path> placed() throws IOException {
    for (RunInfo run : describe(repeats())) {
      if (owns(rank, RunLayout.history(run.run(), rank.rank()))) {
        return Optional.of(run.run());
      }
    }
    return Optional.empty();
  }

  /** Returns the rank's run, in which it then has a history folder. */
  Path place() throws IOException {
    Optional<Path> placed = placed();
    if (placed.isPresent()) {
      return placed.get();
    }
    Path draft = draft("rank");
    RunLayout.writeOwner(draft, rank);
    if (launch.isPresent()) {
      NewFiles.write(RunLayout.launchFile(draft), launch.get().getBytes(StandardCharsets.UTF_8));
    }
    return place(draft, rank.time());
  }

  /** Moves a history folder into the rank's run, and returns the run. */
  Path place(Path history, long started) throws IOException {
    NavigableSet<Integer> repeats = repeats();
    for (RunInfo run : candidates(describe(repeats))) {
      if (claim(history, run.run())) {
        return run.run();
      }
    }
    int first = repeats.isEmpty() ? 1 : repeats.last() + 1;
    for (int repeat = first; repeat < first + MAX_ATTEMPTS; repeat++) {
      Path run = runs.resolve(RunNames.name(base, repeat));
      found(run, started);
      if (Files.isWritable(run)
          && RunInfo.read(run).filter(this::fits).isPresent()
          && claim(history, run)) {
        return run;
      }
    }
    throw new IOException("no run named " + base + " in " + runs + " takes rank " + rank.rank());
  }

  private NavigableSet<Integer> repeats() throws IOException {
    NavigableSet<Integer> repeats = new TreeSet<>();
    for (Path run : AtomicFiles.list(runs, "*")) {
      repeats.add(RunNames.repeat(base, run.getFileName().toString()));
    }
    repeats.remove(0);
    while (repeats.size() > RECENT_REPEATS) {
      repeats.pollFirst();
    }
    return repeats;
  }

  private List<RunInfo> describe(NavigableSet<Integer> repeats) throws IOException {
    List<RunInfo> found = new ArrayList<>();
    for (int repeat : repeats) {
      Path run = runs.resolve(RunNames.name(base, repeat));
      if (Files.isWritable(run)) {
        RunInfo.read(run).ifPresent(found::add);
      }
    }
    return found;
  }

  /**
   * The likeliest run and those after it. An earlier one may lack this rank too, but a later job
   * must not fill the gaps of an earlier one.
   */
  private List<RunInfo> candidates(List<RunInfo> all) {
    Comparator<RunInfo> likeliest =
        Comparator.comparing((RunInfo run) -> world == 0 || run.world() != world)
            .thenComparingLong(this::apart);
    Optional<RunInfo> best = all.stream().min(likeliest);
    return all.stream()
        .dropWhile(run -> !run.equals(best.orElseThrow()) && !concurrent(run, best.orElseThrow()))
        .filter(this::fits)
        .toList();
  }

  /** Whether {@code run} may be this rank's although another job's run started nearer to it. */
  private boolean concurrent(RunInfo run, RunInfo nearest) {
    return !fits(nearest) && apart(run) < ONE_LAUNCH;
  }

  private boolean fits(RunInfo run) {
    boolean otherSize =
        run.worldSize() > 0 && rank.worldSize() > 0 && run.worldSize() != rank.worldSize();
    boolean otherWorld = run.world() != 0 && world != 0 && run.world() != world;
    return run.format() == RunInfo.VERSION && !otherSize && !otherWorld;
  }

  private long apart(RunInfo run) {
    return Math.abs(run.started() - rank.time());
  }

  private boolean claim(Path history, Path run) throws IOException {
    Path target = RunLayout.history(run, rank.rank());
    return renameUnlessTaken(history, target) || owns(rank, target);
  }

  private void found(Path run, long started) throws IOException {
    Path draft = draft("run");
    RunInfo info = new RunInfo(run, RunInfo.VERSION, order(started), rank.worldSize(), world);
    NewFiles.write(draft.resolve(RunInfo.FILE), info.bytes());
    if (!renameUnlessTaken(draft, run)) {
      Files.deleteIfExists(draft.resolve(RunInfo.FILE));
      Files.deleteIfExists(draft);
    }
  }

  /** A run from the future means a stepped or skewed clock; the new run is still the newest. */
  private long order(long started) throws IOException {
    List<RunInfo> recent = describe(repeats());
    RankLinks.linked(runs.getParent()).ifPresent(recent::add);
    long newest = recent.stream().mapToLong(RunInfo::started).max().orElse(0);
    return newest > now ? Math.max(started, newest + 1) : started;
  }

  private static boolean renameUnlessTaken(Path from, Path to) throws IOException {
    try {
      AtomicFiles.rename(from, to);
      return true;
    } catch (IOException failure) {
      // An NFS client may still remember that there was no such name; a listing asks again.
      boolean taken =
          Files.exists(to, LinkOption.NOFOLLOW_LINKS)
              || AtomicFiles.list(to.getParent(), "*").contains(to);
      if (taken) {
        return false;
      }
      throw failure;
    }
  }

  private Path draft(String what) throws IOException {
    String name = "." + what + "-" + Long.toHexString(rank.process()) + "-" + rank.seat();
    return NewFiles.folders(NewFiles.commonFolder(runs).resolve(name));
  }
}

package io.megatrace.view.runs;

import io.megatrace.source.StoredRun;
import io.megatrace.source.StoredRuns;
import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.view.runs.RunSummary.Folder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.DoubleConsumer;

/** Every run at or below a directory, with those that were deleted. An ended run is judged once. */
public final class RunList {
  private final Path directory;
  private final long now;
  private final boolean remember;
  private final List<RunSummary> runs = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();

  /** Taken before the folders are read, so that a write during the reading shows later. */
  private final Map<Path, String> stamps = new HashMap<>();

  private boolean toldUnsaved;

  private RunList(Path directory, long now, boolean remember) {
    this.directory = directory;
    this.now = now;
    this.remember = remember;
  }

  /**
   * Lists the runs.
   *
   * @param now Unix nanoseconds
   * @param remember whether to keep the new verdicts for the next time
   */
  public static RunList of(Path directory, long now, boolean remember, DoubleConsumer progress)
      throws IOException {
    RunList list = new RunList(directory.toRealPath(), now, remember);
    if (!Files.isDirectory(directory)) {
      throw new NotDirectoryException(directory.toString());
    }
    list.read(progress);
    return list;
  }

  /** The newest first. */
  public List<RunSummary> runs() {
    return runs;
  }

  /** What could not be read or kept. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** A run's name; in a log directory further down, where names may repeat, its path. */
  String label(RunSummary run) {
    Path runs = run.folders().get(0).path().getParent();
    boolean below =
        runs != null && runs.startsWith(directory) && !runs.equals(directory.resolve("runs"));
    return below ? directory.relativize(runs).resolve(run.name()).toString() : run.name();
  }

  long now() {
    return now;
  }

  /** Takes out the runs that share a folder with one that is not among them. */
  static void dropPartners(List<RunSummary> runs) {
    boolean dropped = true;
    while (dropped) {
      Map<Path, Integer> present = new HashMap<>();
      runs.forEach(run -> run.folders().forEach(own -> present.merge(own.path(), 1, Integer::sum)));
      dropped =
          runs.removeIf(
              run -> run.folders().stream().anyMatch(own -> present.get(own.path()) != own.runs()));
    }
  }

  private void read(DoubleConsumer progress) throws IOException {
    List<RunDirectory> folders = RunDirectory.under(directory);
    folders.forEach(folder -> stamps.put(folder.path(), Folder.stamp(folder)));
    List<RunSummary> kept = KeptVerdicts.under(directory, folders, notes::add);
    kept.stream().filter(run -> !run.deleted() && run.ended() && current(run)).forEach(runs::add);
    dropPartners(runs);
    Set<Path> covered = covered();
    judge(folders.stream().filter(folder -> !covered.contains(folder.path())).toList(), progress);
    // An interrupted clean may have left a run that it had marked as deleted.
    Set<String> present = new HashSet<>();
    runs.forEach(run -> present.add(run.name() + " " + run.started()));
    kept.stream()
        .filter(run -> run.deleted() && !present.contains(run.name() + " " + run.started()))
        .filter(this::within)
        .forEach(runs::add);
    runs.sort(
        Comparator.comparingLong(RunSummary::started).thenComparing(RunSummary::name).reversed());
  }

  private boolean within(RunSummary run) {
    return run.folders().stream().anyMatch(own -> own.path().startsWith(directory));
  }

  private boolean current(RunSummary run) {
    return run.folders().stream().allMatch(own -> own.stamp().equals(stamps.get(own.path())));
  }

  private Set<Path> covered() {
    Set<Path> covered = new HashSet<>();
    runs.forEach(run -> run.folders().forEach(folder -> covered.add(folder.path())));
    return covered;
  }

  /** Only the folders that lack ranks are in memory together. */
  private void judge(List<RunDirectory> folders, DoubleConsumer progress) throws IOException {
    List<RunDirectory> parts = new ArrayList<>();
    for (int i = 0; i < folders.size(); i++) {
      List<StoredRun> own = StoredRuns.of(List.of(folders.get(i)));
      if (own.isEmpty()) {
        notes.add(folders.get(i).path() + " is left out: it cannot be read; diagnose says why");
      } else if (own.stream().allMatch(StoredRun::whole)) {
        add(own);
      } else if (folders.get(i).path().equals(directory)) {
        List<RunDirectory> beside = folders.get(i).neighbours();
        beside.forEach(folder -> stamps.put(folder.path(), Folder.stamp(folder)));
        add(StoredRuns.around(folders.get(i), beside));
      } else {
        parts.add(folders.get(i));
      }
      progress.accept((i + 1.0) / folders.size());
    }
    add(StoredRuns.of(parts));
  }

  private void add(List<StoredRun> together) throws IOException {
    Map<Path, Integer> sharers = new HashMap<>();
    together.forEach(
        run -> run.folders().forEach(own -> sharers.merge(own.path(), 1, Integer::sum)));
    for (StoredRun run : together) {
      List<Folder> folders =
          run.folders().stream()
              .map(RunDirectory::path)
              .map(path -> new Folder(path, stamps.get(path), sharers.get(path)))
              .toList();
      RunSummary summary = RunSummary.of(run, folders, now);
      if (within(summary)) {
        runs.add(summary);
      }
      if (remember && summary.ended() && run.whole()) {
        keep(summary);
      }
    }
  }

  private void keep(RunSummary summary) {
    try {
      KeptVerdicts.save(summary);
    } catch (IOException failure) {
      if (!toldUnsaved) {
        notes.add("Verdicts cannot be kept for the next time: " + Failures.describe(failure));
      }
      toldUnsaved = true;
    }
  }
}

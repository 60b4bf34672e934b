package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.source.workload.Workloads;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleConsumer;

/** Which run a path means, and what its verdict must say of the runs beside it. */
final class RunChoice {
  /** So many of a job's newest attempts are looked at, however long ago they ended. */
  private static final int ATTEMPTS = 5;

  private static final int MOST_TOLD = 8;

  /** The ranks of jobs that are killed together are seen to end this far apart. */
  private static final long TOGETHER = TimeUnit.SECONDS.toNanos(1);

  private final Thresholds thresholds;
  private final StoredRuns reader = new StoredRuns();
  private final Map<StoredRun, Optional<Finding>> faults = new HashMap<>();

  RunChoice(Thresholds thresholds) {
    this.thresholds = thresholds;
  }

  /** The run of this name in a folder, with its ranks in the folders beside it. */
  StoredRun named(RunDirectory folder, String name, DoubleConsumer progress) throws IOException {
    reader.require(folder, progress);
    List<StoredRun> runs = reader.reach(List.of(folder), List.of());
    if (!runs.stream().allMatch(StoredRun::whole)) {
      runs = reader.reach(List.of(folder), folder.neighbours());
    }
    StoredRun chosen =
        runs.stream()
            .filter(run -> run.name().equals(name))
            .findFirst()
            .or(name.equals(folder.name()) ? runs.stream()::findFirst : Optional::empty)
            .orElseThrow(() -> new IOException(folder.path() + " holds no run " + name));
    return chosen.withNotes(others(chosen, runs));
  }

  /**
   * The newest run, unless another one hung for at least as long as that was seen.
   *
   * @param folders all under {@code path}, oldest first
   */
  StoredRun among(Path path, List<RunDirectory> folders, DoubleConsumer progress)
      throws IOException {
    RunDirectory last = folders.get(folders.size() - 1);
    reader.require(last, progress);
    Set<RunDirectory> wanted = recent(folders, last);
    List<StoredRun> runs = new ArrayList<>(reader.reach(wanted, folders));
    Collections.reverse(runs);
    // The folders' order holds when a clock was stepped.
    runs.sort(Comparator.comparing(run -> !run.folders().contains(last)));
    if (runs.isEmpty()) {
      throw new IOException(last.path() + ": its states hold no rank");
    }
    StoredRun chosen = choose(runs);
    List<String> notes = others(chosen, runs);
    wanted.forEach(
        folder -> reader.failure(folder).ifPresent(why -> notes.add("Left out: " + why)));
    if (chosen.anotherUsers()) {
      notes.add(0, whose(chosen.folders().get(0).path()));
    }
    if (elsewhere(chosen, folders)) {
      notes.add(
          path
              + " holds several log directories. This run is "
              + chosen.address()
              + "; name another's folder to judge that.");
    }
    return chosen.withNotes(notes);
  }

  /** Of the runs with a launch's mark. Where a launcher dropped that, the time has to do. */
  Optional<StoredRun> launched(List<RunDirectory> folders, long since, String launch)
      throws IOException {
    List<RunDirectory> written =
        folders.stream().filter(folder -> writtenSince(folder, since)).toList();
    List<StoredRun> marked = new ArrayList<>();
    List<StoredRun> unmarked = new ArrayList<>();
    for (StoredRun run : reader.reach(written, folders)) {
      Set<String> launches = run.launches();
      if (launches.contains(launch)) {
        marked.add(0, run);
      } else if (launches.isEmpty() && run.started() >= since && !run.anotherUsers()) {
        unmarked.add(0, run);
      }
    }
    List<StoredRun> own = marked.isEmpty() ? unmarked : marked;
    return own.isEmpty()
        ? Optional.empty()
        : Optional.of(choose(own)).map(chosen -> chosen.withNotes(others(chosen, own)));
  }

  /** The run to report on, of some that are given newest first. */
  private StoredRun choose(List<StoredRun> runs) {
    StoredRun newest = runs.get(0);
    List<StoredRun> rivals =
        runs.stream().skip(1).filter(run -> outlasts(run, newest) && hung(run)).toList();
    boolean stands =
        rivals.isEmpty()
            || hung(newest) && (newest.running() || rivals.stream().noneMatch(StoredRun::running));
    return stands
        ? newest
        : rivals.stream().filter(StoredRun::running).findFirst().orElse(rivals.get(0));
  }

  /** A sentence on each other run that has a fault or is alive, the faults first. */
  private List<String> others(StoredRun chosen, List<StoredRun> runs) {
    List<StoredRun> told =
        runs.stream()
            .filter(run -> run != chosen)
            .filter(run -> fault(run).isPresent() || alive(run, chosen) || newer(run, chosen))
            .sorted(Comparator.comparing(run -> fault(run).isEmpty()))
            .toList();
    List<String> notes = new ArrayList<>();
    told.stream().limit(MOST_TOLD).forEach(run -> notes.add(describe(run, chosen)));
    if (told.size() > MOST_TOLD) {
      notes.add(
          "Not listed: " + Text.count(told.size() - MOST_TOLD, "more run") + " of this time.");
    }
    return notes;
  }

  /** The folders that were written in the newest one's time, and that job's last attempts. */
  private static Set<RunDirectory> recent(List<RunDirectory> folders, RunDirectory last) {
    Set<RunDirectory> recent = new LinkedHashSet<>();
    // The file server's clock may be behind the job's.
    long since = Math.min(last.started(), last.lastWritten());
    Set<String> attempts = new LinkedHashSet<>();
    for (int i = folders.size() - 1; i >= 0; i--) {
      RunDirectory folder = folders.get(i);
      if (folder.sameJob(last) && attempts.size() < ATTEMPTS) {
        attempts.add(folder.name());
      }
      if (attempts.contains(folder.name()) || writtenSince(folder, since)) {
        recent.add(folder);
      }
    }
    return recent;
  }

  private static String whose(Path run) throws IOException {
    Path runs = run.toAbsolutePath().getParent();
    return "This run is another user's: "
        + Files.getOwner(run).getName()
        + (Files.isWritable(runs)
            ? "."
            : ". You cannot write to " + runs + ", so your own jobs log nothing there.");
  }

  private static boolean writtenSince(RunDirectory folder, long time) {
    return Math.max(folder.started(), folder.lastWritten()) >= time - Workloads.CLOCK_SKEW;
  }

  private static boolean elsewhere(StoredRun chosen, List<RunDirectory> folders) {
    List<Path> own = chosen.folders().stream().map(folder -> folder.path().getParent()).toList();
    return folders.stream().anyMatch(folder -> !own.contains(folder.path().getParent()));
  }

  private static boolean outlasts(StoredRun run, StoredRun newest) {
    long overlap = run.lastSeen() - newest.started();
    return overlap > 0 && (alive(run, newest) || run.lastSeen() + TOGETHER >= newest.lastSeen());
  }

  /** A run whose daemons were killed looks alive for ever, so its heartbeat must keep up. */
  private static boolean alive(StoredRun run, StoredRun beside) {
    return run.running() && run.lastSeen() + Workloads.CLOCK_SKEW >= beside.lastSeen();
  }

  private static boolean newer(StoredRun run, StoredRun than) {
    return run.started() > than.started();
  }

  private boolean hung(StoredRun run) {
    return fault(run)
        .filter(found -> found.hang() || found.kind() == FindingKind.SILENT)
        .isPresent();
  }

  private Optional<Finding> fault(StoredRun run) {
    return faults.computeIfAbsent(
        run,
        unjudged ->
            run.states().diagnose(thresholds).findings().stream()
                .filter(finding -> !finding.kind().slowdown())
                .findFirst());
  }

  private String describe(StoredRun run, StoredRun chosen) {
    boolean attempt = !newer(run, chosen) && run.folders().get(0).sameJob(chosen.folders().get(0));
    boolean alive = alive(run, chosen);
    String which =
        newer(run, chosen)
            ? "A newer run"
            : attempt && !alive ? "An earlier attempt" : "An older run";
    return "%s, %s, %s with %s"
        .formatted(
            which,
            run.address(),
            alive ? "is alive" : "ended",
            fault(run).map(FindingText::headline).orElse("no hang."));
  }
}

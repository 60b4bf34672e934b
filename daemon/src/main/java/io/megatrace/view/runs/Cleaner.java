package io.megatrace.view.runs;

import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunRemoval;
import io.megatrace.text.Text;
import io.megatrace.view.runs.RunSummary.Ending;
import io.megatrace.view.runs.RunSummary.Folder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Deletes ended runs, each only after its verdict has been kept. */
public final class Cleaner {
  /** A suspended job's daemon is silent too, so a run with no recorded end gets this long. */
  private static final Duration GIVE_UP = Duration.ofDays(1);

  private final RunList list;
  private final Consumer<String> notes;
  private final Set<Path> removed = new HashSet<>();

  /** Tells {@code notes} why a run is spared or could not be deleted. */
  public Cleaner(RunList list, Consumer<String> notes) {
    this.list = list;
    this.notes = notes;
  }

  /** The ended runs beyond the newest {@code keep} that were last seen at least that long ago. */
  public List<RunSummary> choose(Duration olderThan, int keep) throws IOException {
    List<RunSummary> chosen = new ArrayList<>();
    int ended = 0;
    for (RunSummary run : list.runs()) {
      long age = Math.max(0, list.now() - run.lastSeen());
      if (run.deleted() || run.ending() == Ending.RUNNING) {
        continue;
      }
      if (!run.ended() && age < GIVE_UP.toNanos()) {
        notes.accept(
            run.name()
                + " is kept: it has no recorded end, and was alive "
                + Text.duration(age)
                + " ago");
      } else if (ended++ >= keep && age >= olderThan.toNanos() && inside(run)) {
        chosen.add(run);
      }
    }
    List<RunSummary> wanted = List.copyOf(chosen);
    RunList.dropPartners(chosen);
    if (chosen.size() < wanted.size()) {
      wanted.stream()
          .filter(run -> !chosen.contains(run))
          .forEach(
              run ->
                  notes.accept(run.name() + " is kept: it shares a folder with a run that stays"));
    }
    return chosen;
  }

  /** Deletes the runs, tells {@code deleted} of each, and returns whether none failed. */
  public boolean delete(List<RunSummary> chosen, Consumer<RunSummary> deleted) throws IOException {
    // Runs may share a folder, so every verdict is safe before any folder goes.
    for (RunSummary run : chosen) {
      KeptVerdicts.save(run.asDeleted());
    }
    boolean complete = true;
    for (RunSummary run : chosen) {
      try {
        for (Folder folder : run.folders()) {
          remove(folder);
        }
        deleted.accept(run);
      } catch (IOException failure) {
        notes.accept("cannot delete " + run.name() + ": " + Failures.describe(failure));
        complete = false;
      }
    }
    return complete;
  }

  private void remove(Folder folder) throws IOException {
    if (!removed.contains(folder.path())) {
      Optional<String> stamp = RunDirectory.find(folder.path()).map(Folder::stamp);
      if (!stamp.equals(Optional.of(folder.stamp()))) {
        throw new IOException(folder.path() + " has changed meanwhile");
      }
      RunRemoval.remove(folder.path());
      removed.add(folder.path());
    }
  }

  private boolean inside(RunSummary run) throws IOException {
    for (Folder folder : run.folders()) {
      Path path = folder.path();
      if (!path.toRealPath().equals(path) || KeptVerdicts.logDirectory(path).isEmpty()) {
        notes.accept(
            run.name() + " is kept: " + path + " is behind a link, or in no log directory");
        return false;
      }
    }
    return true;
  }
}

package io.megatrace.source;

import io.megatrace.event.Recording;
import io.megatrace.source.workload.Filing;
import io.megatrace.source.workload.RankGroup;
import io.megatrace.source.workload.Workloads;
import io.megatrace.state.NodeState;
import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.DoubleConsumer;

/** Reads run folders, and gives the workloads in them. */
public final class StoredRuns {
  private record Folder(RunDirectory directory, States states) implements Filing {
    @Override
    public String name() {
      return directory.name();
    }

    @Override
    public List<NodeState> nodes() {
      return states.nodes();
    }
  }

  /** Reading a folder in vain does no harm, so this allows for clocks that are far apart. */
  private static final long MARGIN = 10 * Workloads.CLOCK_SKEW;

  private final List<Folder> folders = new ArrayList<>();

  /** Each folder that was tried, and why it could not be read. */
  private final Map<RunDirectory, Optional<String>> tried = new LinkedHashMap<>();

  StoredRuns() {}

  /** The runs in those of the folders that can be read, the first to have started first. */
  public static List<StoredRun> of(List<RunDirectory> directories) {
    StoredRuns runs = new StoredRuns();
    directories.forEach(runs::offer);
    return runs.sort();
  }

  /**
   * The runs that have ranks in a folder, with their ranks in the folders beside it, and the runs
   * that share those.
   */
  public static List<StoredRun> around(RunDirectory directory, List<RunDirectory> neighbours) {
    StoredRuns runs = new StoredRuns();
    List<StoredRun> own = runs.reach(List.of(directory), neighbours);
    return runs.reach(own.stream().flatMap(run -> run.folders().stream()).toList(), neighbours);
  }

  /** Reads a folder that must be readable. */
  void require(RunDirectory directory, DoubleConsumer progress) throws IOException {
    directory.requireReadable();
    folders.add(new Folder(directory, SavedStates.of(directory, progress)));
    tried.put(directory, Optional.empty());
  }

  /**
   * The runs that have ranks in the wanted folders. While one of them lacks ranks, those of the
   * others that were written in its time are read too.
   */
  List<StoredRun> reach(Collection<RunDirectory> wanted, Collection<RunDirectory> others) {
    wanted.forEach(this::offer);
    while (true) {
      List<StoredRun> runs =
          sort().stream().filter(run -> !Collections.disjoint(run.folders(), wanted)).toList();
      int before = tried.size();
      for (StoredRun run : runs) {
        if (!run.whole()) {
          long from = run.started() - MARGIN;
          long to = run.lastSeen() + MARGIN;
          others.stream()
              .filter(
                  other ->
                      other.started() <= to
                          && Math.max(other.started(), other.lastWritten()) >= from)
              .forEach(this::offer);
        }
      }
      if (tried.size() == before) {
        return runs;
      }
    }
  }

  /** Why a folder that was asked for could not be read. */
  Optional<String> failure(RunDirectory directory) {
    return tried.get(directory);
  }

  private void offer(RunDirectory directory) {
    if (!tried.containsKey(directory)) {
      try {
        require(directory, share -> {});
      } catch (IOException | UncheckedIOException failure) {
        tried.put(directory, Optional.of(Failures.describe(failure)));
      }
    }
  }

  private List<StoredRun> sort() {
    return Workloads.of(folders).stream().map(StoredRuns::run).toList();
  }

  private static StoredRun run(RankGroup<Folder> group) {
    List<NodeState> nodes = group.nodes();
    List<String> notes = new ArrayList<>();
    group.renumbering(folder -> folder.directory().path().toString()).ifPresent(notes::add);
    group.filings().forEach(folder -> notes.addAll(folder.states().notes()));
    long now = nodes.stream().mapToLong(NodeState::heartbeat).max().orElseThrow();
    return new StoredRun(
        new States(nodes, now, notes, Optional.empty()),
        group.filings().stream().map(Folder::directory).toList(),
        group.whole(),
        () -> recording(group));
  }

  private static Recording recording(RankGroup<Folder> group) throws IOException {
    Folder first = group.filings().get(0);
    if (first.directory().streams().isEmpty()) {
      return Sources.looseFiles(first.directory().path(), share -> {});
    }
    if (group.oneFiling()) {
      return first.directory();
    }
    return new RunRecording(
        group.name(), group.filings().stream().map(Folder::directory).toList(), group.nodes());
  }
}

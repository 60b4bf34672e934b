package io.megatrace.store.logdir;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.store.history.HistoryReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * One run's folder, for reading, live or copied. Listings are made anew by each call, and throw
 * {@link UncheckedIOException} if they fail.
 */
public final class RunDirectory implements Recording {
  private final Path path;

  private RunDirectory(Path path) {
    this.path = path;
  }

  /**
   * The run in this folder, or the newest run of this log directory; empty if there is neither.
   *
   * @throws IOException if it cannot be read, or is of a newer format
   */
  public static Optional<RunDirectory> find(Path logDirOrRun) throws IOException {
    List<RunInfo> runs = RunInfo.readAll(logDirOrRun.resolve(RunLayout.RUNS));
    Optional<RunInfo> run =
        runs.isEmpty() ? RunInfo.read(logDirOrRun) : Optional.of(runs.get(runs.size() - 1));
    if (run.isPresent()) {
      run.get().requireReadable();
    }
    return run.map(info -> new RunDirectory(info.run()));
  }

  /** The runs of a log directory in which a node has saved its state since this time. */
  public static List<RunDirectory> activeSince(Path logDir, long unixMillis) throws IOException {
    List<RunDirectory> active = new ArrayList<>();
    for (RunInfo run : RunInfo.readAll(logDir.resolve(RunLayout.RUNS))) {
      // A state file is replaced by renaming, which touches its folder.
      if (run.run().toFile().lastModified() >= unixMillis) {
        run.requireReadable();
        active.add(new RunDirectory(run.run()));
      }
    }
    return active;
  }

  /** The run's folder. */
  public Path path() {
    return path;
  }

  @Override
  public String name() {
    Path name = path.toAbsolutePath().normalize().getFileName();
    return name == null ? "" : name.toString();
  }

  /** The state file of each node, by name. */
  public List<Path> stateFiles() {
    try {
      return RunLayout.stateFiles(path);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  @Override
  public List<? extends Stream> streams() {
    try {
      return RunLayout.ranksWithHistory(path).stream()
          .map(rank -> new RankStream(rank, RunLayout.history(path, rank)))
          .toList();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static final class RankStream implements Stream {
    private final int rank;
    private final Path history;
    private RankInfo info;

    RankStream(int rank, Path history) {
      this.rank = rank;
      this.history = history;
    }

    @Override
    public RankInfo info() {
      if (info == null) {
        info = readInfo();
      }
      return info;
    }

    @Override
    public void replay(Consumer<Event> sink, Consumer<String> problems) throws IOException {
      HistoryReader.replay(history, sink, problems);
    }

    @Override
    public void replayFrom(long time, Consumer<Event> sink, Consumer<String> problems)
        throws IOException {
      HistoryReader.replayFrom(history, time, sink, problems);
    }

    /** A replay reports whatever makes this fail, so here the folder's name is enough. */
    private RankInfo readInfo() {
      RankInfo bare =
          new RankInfo(0, 0, 0, rank, Event.UNKNOWN, false, 0, "", "", Event.UNKNOWN, "", "", 0);
      try {
        Optional<RankInfo> owner = RunLayout.owner(history);
        return owner.isPresent() ? owner.get() : latestInHistory(bare);
      } catch (IOException unreadable) {
        return bare;
      }
    }

    private RankInfo latestInHistory(RankInfo otherwise) throws IOException {
      AtomicReference<RankInfo> latest = new AtomicReference<>(otherwise);
      HistoryReader.replayRecent(
          history,
          event -> {
            if (event instanceof RankInfo found) {
              latest.set(found);
            }
          },
          problem -> {});
      return latest.get();
    }
  }
}

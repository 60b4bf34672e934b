package io.megatrace.store.logdir;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.store.history.HistoryReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * One run's folder, for reading, live or copied. Listings are made anew by each call, and throw
 * {@link UncheckedIOException} if they fail.
 */
public final class RunDirectory implements Recording {
  private final Path path;
  private final RunInfo info;

  private RunDirectory(RunInfo info) {
    this.info = info;
    path = info.run();
  }

  /**
   * Every run folder at or below a path, oldest first. Some may be of a newer format.
   *
   * @throws IOException if none can be read
   */
  public static List<RunDirectory> under(Path path) throws IOException {
    return RunSearch.under(path).stream().map(RunDirectory::new).toList();
  }

  /**
   * The newest run folder at or below a path, if there is one.
   *
   * @throws IOException if it cannot be read, or is of a newer format
   */
  public static Optional<RunDirectory> find(Path path) throws IOException {
    Optional<RunDirectory> newest = under(path).stream().reduce((older, newer) -> newer);
    if (newest.isPresent()) {
      newest.get().requireReadable();
    }
    return newest;
  }

  /** Whether this is a run's folder itself. */
  public static boolean isOne(Path path) throws IOException {
    return RunInfo.read(path).isPresent();
  }

  /** The other folders of its log directory. A folder that was copied alone has none. */
  public List<RunDirectory> neighbours() throws IOException {
    Path own = Files.isSymbolicLink(path.normalize()) ? path.toRealPath() : path;
    Path runs = own.resolve("..").normalize();
    if (!runs.toAbsolutePath().normalize().endsWith(RunLayout.RUNS)) {
      return List.of();
    }
    return RunInfo.readAll(runs).stream()
        .map(RunDirectory::new)
        .filter(other -> !own.toAbsolutePath().normalize().endsWith(other.name()))
        .toList();
  }

  /** Refuses a folder of a newer format. */
  public void requireReadable() throws IOException {
    info.requireReadable();
  }

  /** When its first rank began, in Unix nanoseconds. */
  public long started() {
    return info.started();
  }

  /** When it was last written, in Unix nanoseconds: up to 30 s early, and later if it is a copy. */
  public long lastWritten() {
    // While a run is recorded, its daemons see to it that the folder is touched that often.
    return TimeUnit.MILLISECONDS.toNanos(path.toFile().lastModified());
  }

  /** Whether the two are attempts, steps or parts of a job with one id. */
  public boolean sameJob(RunDirectory other) {
    return RunNames.sameId(name(), other.name());
  }

  /** The mark that {@code megatrace run} gave a rank, if it did and the rank is in this folder. */
  public Optional<String> launch(RankInfo rank) throws IOException {
    return label(rank, RunLayout::launchFile);
  }

  /** The Kubernetes node of a rank in this folder, if its job named one. */
  public Optional<String> kubernetesNode(RankInfo rank) throws IOException {
    return label(rank, RunLayout::nodeFile);
  }

  private Optional<String> label(RankInfo rank, UnaryOperator<Path> inHistory) throws IOException {
    Path history = RunLayout.history(path, rank.rank());
    Path file = inHistory.apply(history);
    return Files.isRegularFile(file) && RunPlacer.owns(rank, history)
        ? Optional.of(Files.readString(file))
        : Optional.empty();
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
    public Optional<Map<String, String>> ncclSettings() throws IOException {
      return NcclSettings.read(history);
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

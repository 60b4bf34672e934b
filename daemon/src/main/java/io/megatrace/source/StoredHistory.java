package io.megatrace.source;

import io.megatrace.diagnose.History;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.format.logdir.RunDirectory;
import io.megatrace.state.Excerpt;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;

/** A stored run's events, opened only if a diagnosis asks for them. */
public final class StoredHistory implements History {
  /** What can be replayed in a second or two. */
  private static final long REPLAYED_OPERATIONS = 1_000_000;

  /** Kernel reports make an operation about this many times as dear. */
  private static final int KERNEL_WEIGHT = 4;

  private final Path path;
  private Recording recording;

  /** The history of what {@link Sources} finds at this path. */
  public StoredHistory(Path path) {
    this.path = path;
  }

  @Override
  public void replay(RankInfo rank, Excerpt excerpt) {
    try {
      for (Recording.Stream stream : recording().streams()) {
        RankInfo info = stream.info();
        if (info.rank() == rank.rank() && info.process() == rank.process()) {
          stream.replay(
              event -> {
                if (excerpt.complete()) {
                  throw new CancellationException();
                }
                excerpt.accept(event);
              },
              problem -> {});
          return;
        }
      }
    } catch (CancellationException | IOException stopped) {
      // The finding stands without the history, and then says that its place is a range.
    }
  }

  @Override
  public Optional<List<Timing>> timings(List<RankState> ranks) {
    long work =
        ranks.stream()
            .mapToLong(rank -> rank.operations() * (rank.gpu().asked() ? KERNEL_WEIGHT : 1))
            .sum();
    boolean whole =
        ranks.stream().allMatch(rank -> rank.operations() <= Timing.Bounds.LIVE.calls());
    try {
      // Text logs have no saved states, and were folded whole to begin with.
      boolean due =
          !whole
              && work <= REPLAYED_OPERATIONS
              && Files.isDirectory(path)
              && RunDirectory.find(path).filter(run -> !run.streams().isEmpty()).isPresent();
      return due ? replayAll(ranks) : Optional.empty();
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }

  /** Gives nothing unless every rank's history is there and sound. */
  private Optional<List<Timing>> replayAll(List<RankState> ranks) throws IOException {
    List<Timing> timings = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    for (Recording.Stream stream : recording().streams()) {
      RankState state = new RankState(new Timing(Timing.Bounds.history(ranks.size())));
      stream.replay(state, problems::add);
      if (state.info() != null) {
        timings.add(state.timing());
      }
    }
    return problems.isEmpty() && timings.size() == ranks.size()
        ? Optional.of(timings)
        : Optional.empty();
  }

  private Recording recording() throws IOException {
    if (recording == null) {
      recording = Sources.recording(path);
    }
    return recording;
  }
}

package io.megatrace.source;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.state.Superseded;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;

/** Reads a run's state files. Ranks that none of them covers are folded from their history. */
final class SavedStates {

  private record Read(NodeState node, Path file, IOException failure) {}

  private final RunDirectory run;
  private final DoubleConsumer progress;
  private final List<NodeState> nodes = new ArrayList<>();
  private final List<String> notes = new ArrayList<>();
  private int filesRead;

  private SavedStates(RunDirectory run, DoubleConsumer progress) {
    this.run = run;
    this.progress = progress;
  }

  static States of(RunDirectory run, DoubleConsumer progress) throws IOException {
    SavedStates saved = new SavedStates(run, progress);
    saved.readFiles();
    Superseded.drop(saved.nodes);
    return saved.withUncoveredRanks();
  }

  private void readFiles() throws IOException {
    List<Path> files = run.stateFiles();
    for (Read read : files.parallelStream().map(file -> read(file, files.size())).toList()) {
      if (read.failure == null) {
        nodes.add(read.node);
      } else if (read.failure instanceof NewerFormatException) {
        throw new IOException(read.file + ": " + read.failure.getMessage(), read.failure);
      } else {
        notes.add(read.file + " was left out: " + Failures.describe(read.failure) + ".");
      }
    }
  }

  private Read read(Path file, int files) {
    try {
      return new Read(
          StateCodec.decode(SlotFile.read(file, StateCodec.MAX_UNPACKED_BYTES)), file, null);
    } catch (IOException failure) {
      return new Read(null, file, failure);
    } finally {
      synchronized (this) {
        progress.accept((double) ++filesRead / files);
      }
    }
  }

  private States withUncoveredRanks() throws IOException {
    List<Fold> folds = foldUncovered();
    if (nodes.isEmpty() && folds.isEmpty()) {
      throw new IOException(
          run.path() + ": no state or history could be read. " + String.join(" ", notes));
    }
    long now =
        nodes.isEmpty()
            ? folds.stream().mapToLong(fold -> fold.newest).max().orElseThrow()
            : nodes.stream().mapToLong(NodeState::heartbeat).max().orElseThrow();
    if (!folds.isEmpty()) {
      describe(folds);
    }
    folds.forEach(fold -> nodes.add(States.alone(run.name(), fold.state, now)));
    return new States(nodes, now, notes, Optional.empty());
  }

  private List<Fold> foldUncovered() throws IOException {
    Set<Integer> covered = new HashSet<>();
    nodes.forEach(node -> node.ranks().forEach(rank -> covered.add(rank.state().info().rank())));
    List<? extends Recording.Stream> streams = uncovered(covered);
    List<Fold> folds = new ArrayList<>();
    for (int i = 0; i < streams.size(); i++) {
      Fold fold = new Fold();
      int notesBefore = notes.size();
      streams.get(i).replay(fold, notes::add);
      if (fold.state.info() != null) {
        if (notes.size() > notesBefore) {
          // Calls may be missing from the end, and that must not look like a rank that stopped.
          fold.accept(new Loss(fold.newest, 0, 0, Loss.Cause.DAMAGED));
        }
        folds.add(fold);
      }
      progress.accept((i + 1.0) / streams.size());
    }
    return folds;
  }

  /** Asking a stream who it is opens a file, so that is spared when all are covered. */
  private List<? extends Recording.Stream> uncovered(Set<Integer> covered) {
    List<? extends Recording.Stream> streams = run.streams();
    if (streams.size() == covered.size() && notes.isEmpty()) {
      return List.of();
    }
    return streams.stream().filter(stream -> !covered.contains(stream.info().rank())).toList();
  }

  private void describe(List<Fold> folds) {
    List<Integer> ranks = folds.stream().map(fold -> fold.state.info().rank()).toList();
    notes.add(
        "No saved state covers "
            + Text.ranks(ranks, Text.MOST_RANGES)
            + ", so the history was read instead. It does not show whether a node is still up.");
    if (nodes.isEmpty()) {
      notes.add(
          "With no heartbeat, a stall is measured only up to the newest event. If the job did"
              + " hang, --stall-after 0s judges it as it stands.");
    }
  }

  private static final class Fold implements Consumer<Event> {
    final RankState state = new RankState();
    long newest;

    @Override
    public void accept(Event event) {
      newest = Math.max(newest, event.time());
      state.accept(event);
    }
  }
}

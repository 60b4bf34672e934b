package io.megatrace.source;

import io.megatrace.diagnose.History;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** One workload as it is stored: in one or more run folders, in text logs or in dumps. */
public final class StoredRun {
  /** Finds a run's events. */
  interface Opener {
    Recording open() throws IOException;
  }

  private final States states;
  private final List<RunDirectory> folders;
  private final boolean whole;
  private final Opener opener;
  private Recording recording;

  StoredRun(States states, List<RunDirectory> folders, boolean whole, Opener opener) {
    this.states = states;
    this.folders = folders;
    this.whole = whole;
    this.opener = opener;
  }

  /** Its first folder's name, with {@code #} and a rank if another run has that. */
  public String name() {
    return states.run();
  }

  /** The folders that hold its ranks, which may hold other runs' too. None for loose files. */
  public List<RunDirectory> folders() {
    return folders;
  }

  /** Its states as they were saved. */
  public States states() {
    return states;
  }

  /** Its events, with the ranks numbered as in the states. */
  public Recording recording() throws IOException {
    if (recording == null) {
      recording = opener.open();
    }
    return recording;
  }

  /** Its events, opened only if a diagnosis asks for them. */
  public History history() {
    return new StoredHistory(this::recording);
  }

  /** The full verdict, for which the history may be replayed. */
  public Verdict verdict(Thresholds thresholds) {
    return ReplayedStates.read(this).diagnose(thresholds, history());
  }

  /** Whether every rank that its launchers and communicators tell of is here. */
  public boolean whole() {
    return whole;
  }

  /** When its first rank began, in Unix nanoseconds. */
  public long started() {
    return ranks().mapToLong(rank -> rank.state().info().time()).min().orElseThrow();
  }

  /** When its last rank ended or was last seen alive, in Unix nanoseconds. */
  public long lastSeen() {
    return ranks()
        .mapToLong(rank -> rank.state().end().map(RankEnd::time).orElse(rank.aliveAt()))
        .max()
        .orElseThrow();
  }

  /** Whether, when it was last seen, a rank was alive and a daemon was recording it. */
  public boolean running() {
    return states.nodes().stream()
        .filter(node -> !node.left())
        .flatMap(node -> node.ranks().stream())
        .anyMatch(rank -> rank.state().end().isEmpty());
  }

  /** Whether its folders belong to another user than the reader. */
  public boolean anotherUsers() throws IOException {
    for (RunDirectory folder : folders) {
      if (!AtomicFiles.anotherUsers(folder.path())) {
        return false;
      }
    }
    return !folders.isEmpty();
  }

  /** The same run as its folders show it now. */
  public StoredRun again() throws IOException {
    return StoredRuns.of(folders).stream()
        .filter(run -> run.name().equals(name()))
        .findFirst()
        .orElseThrow(() -> new IOException(address() + " can no longer be read"));
  }

  /** What to pass to a command to get this run. It must have a folder. */
  String address() {
    RunDirectory first = folders.get(0);
    return first.path() + name().substring(first.name().length());
  }

  /** The Kubernetes node of one of its ranks, if the job named one. */
  public Optional<String> kubernetesNode(RankInfo rank) throws IOException {
    RankInfo recorded =
        ranks()
            .filter(saved -> saved.state().info().rank() == rank.rank())
            .map(saved -> saved.state().recordedInfo())
            .findFirst()
            .orElse(rank);
    for (RunDirectory folder : folders) {
      Optional<String> node = folder.kubernetesNode(recorded);
      if (node.isPresent()) {
        return node;
      }
    }
    return Optional.empty();
  }

  /** The marks that {@code megatrace run} gave its ranks. */
  Set<String> launches() throws IOException {
    Set<String> launches = new HashSet<>();
    for (RankInfo rank : ranks().map(saved -> saved.state().recordedInfo()).toList()) {
      for (RunDirectory folder : folders) {
        folder.launch(rank).ifPresent(launches::add);
      }
    }
    return launches;
  }

  StoredRun withNotes(List<String> more) {
    List<String> notes = new ArrayList<>(more);
    notes.addAll(states.notes());
    return with(notes);
  }

  StoredRun reword(UnaryOperator<String> wording) {
    return with(states.notes().stream().map(wording).toList());
  }

  private StoredRun with(List<String> notes) {
    return new StoredRun(
        states.with(states.nodes(), notes, states.lookback()), folders, whole, opener);
  }

  private Stream<NodeState.Rank> ranks() {
    return states.nodes().stream().flatMap(node -> node.ranks().stream());
  }
}

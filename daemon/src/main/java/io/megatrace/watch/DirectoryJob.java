package io.megatrace.watch;

import io.megatrace.source.workload.Filing;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.state.Superseded;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The state files of one run. A file that cannot be read leaves its node's last state standing. */
final class DirectoryJob implements StateSource.FollowedJob, Filing {
  private static final int MAX_FILE_BYTES = 64 << 20;

  private record Node(byte[] bytes, NodeState state) {}

  private final RunDirectory run;
  private final Consumer<String> rejections;
  private final Map<Path, Node> nodes = new TreeMap<>();
  private final Map<Path, String> problems = new TreeMap<>();
  private Continuity continuity;
  private long revision;
  private long changedAt;
  private boolean current;
  private boolean replaced;
  private boolean bystander;

  DirectoryJob(RunDirectory run, long now, Consumer<String> rejections) {
    this.run = run;
    this.rejections = rejections;
    changedAt = now;
  }

  @Override
  public String name() {
    return run.name();
  }

  @Override
  public long revision() {
    return revision;
  }

  @Override
  public long heartbeat() {
    return continuity == null ? 0 : continuity.newest();
  }

  @Override
  public boolean current() {
    return current;
  }

  @Override
  public boolean held() {
    return nodes.values().stream()
        .map(Node::state)
        .anyMatch(node -> !node.left() && continuity.excuses(node.heartbeat()));
  }

  @Override
  public List<NodeState> states() {
    List<NodeState> states = new ArrayList<>();
    nodes.values().forEach(node -> states.add(node.state()));
    Superseded.drop(states);
    return states;
  }

  @Override
  public List<NodeState> nodes() {
    return states();
  }

  @Override
  public int ranks() {
    return nodes.values().stream().mapToInt(node -> node.state().ranks().size()).sum();
  }

  @Override
  public boolean bystander() {
    return bystander;
  }

  void setBystander(boolean bystander) {
    this.bystander = bystander;
  }

  RunDirectory run() {
    return run;
  }

  Path path() {
    return run.path();
  }

  /** When a file last changed, in monotonic nanoseconds. */
  long changedAt() {
    return changedAt;
  }

  /** Whether the folder was deleted, or another run has taken its name. */
  boolean replaced() {
    return replaced;
  }

  /** Reads every file, since on NFS only opening one shows for certain that it has changed. */
  void refresh(long now) {
    current = false;
    List<Path> files = run.stateFiles();
    replaced |= files.isEmpty() && !nodes.isEmpty();
    List<NodeState> news = new ArrayList<>();
    for (Path file : files) {
      try {
        read(file, news);
        problems.remove(file);
      } catch (NoSuchFileException e) {
        problems.remove(file);
      } catch (IOException e) {
        String problem = Failures.describe(e);
        if (!problem.equals(problems.put(file, problem))) {
          rejections.accept(file + " is ignored: " + problem);
        }
      }
    }
    if (!news.isEmpty()) {
      hear(news);
      revision++;
      changedAt = now;
    }
    current = true;
  }

  private void read(Path file, List<NodeState> news) throws IOException {
    byte[] bytes = SlotFile.read(file, MAX_FILE_BYTES);
    Node old = nodes.get(file);
    if (old != null && Arrays.equals(bytes, old.bytes())) {
      return;
    }
    NodeState state =
        old == null ? StateCodec.decode(bytes) : StateCodec.decode(bytes, old.bytes(), old.state());
    // None of its ranks was there at the last state.
    replaced |= old != null && started(state) > old.state().heartbeat();
    nodes.put(file, new Node(bytes, state));
    news.add(state);
  }

  private void hear(List<NodeState> news) {
    news.sort(Comparator.comparingLong(NodeState::heartbeat));
    if (continuity == null) {
      // The files say nothing of earlier breaks, so the first look is believed, as diagnose does.
      continuity = Continuity.unbroken(news.get(news.size() - 1).heartbeat());
    }
    news.forEach(node -> continuity.heard(node.heartbeat(), node.windowMillis()));
  }

  private static long started(NodeState node) {
    return node.ranks().stream()
        .mapToLong(rank -> rank.state().info().time())
        .min()
        .orElse(node.heartbeat());
  }
}

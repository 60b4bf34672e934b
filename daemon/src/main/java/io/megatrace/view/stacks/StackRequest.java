package io.megatrace.view.stacks;

import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import io.megatrace.source.Sources;
import io.megatrace.source.StoredRun;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.logdir.RunLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Asks a run's daemons for its stacks, through the one thing that they and the asker share: the
 * run's folder. The answers come in their states.
 */
public final class StackRequest {
  private static final long POLL_MILLIS = 300;

  /** For taking the stacks. A daemon first needs up to a window to notice the request. */
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  private StackRequest() {}

  /**
   * Each rank's stacks. For a rank that has ended or does not answer, they say so.
   *
   * @throws IOException with a message for the user, also if the job is over
   */
  public static SortedMap<Integer, Stacks> ask(Path logs) throws IOException, InterruptedException {
    StoredRun run = Sources.open(logs);
    List<NodeState> nodes = run.states().nodes();
    if (run.folders().isEmpty() || nodes.stream().allMatch(NodeState::left)) {
      throw new IOException(
          logs
              + ": no daemon is recording a job here. megatrace diagnose shows the stacks that were kept");
    }
    Map<Integer, Long> before = new HashMap<>();
    ranks(nodes).forEach(rank -> before.put(rank.info().rank(), takenAt(rank)));
    int window = nodes.stream().mapToInt(NodeState::windowMillis).max().orElse(0);
    long deadline = System.nanoTime() + PATIENCE.plusMillis(window).toNanos();
    List<Path> requests =
        run.folders().stream().map(folder -> RunLayout.stacksRequest(folder.path())).toList();
    try {
      for (Path request : requests) {
        AtomicFiles.replace(request, new byte[0]);
      }
      do {
        Thread.sleep(POLL_MILLIS);
        nodes = run.again().states().nodes();
      } while (System.nanoTime() - deadline < 0 && !answered(nodes, before));
    } finally {
      for (Path request : requests) {
        Files.deleteIfExists(request);
      }
    }
    SortedMap<Integer, Stacks> stacks = new TreeMap<>();
    ranks(nodes).forEach(rank -> stacks.put(rank.info().rank(), answer(rank, before)));
    return stacks;
  }

  private static boolean answered(List<NodeState> nodes, Map<Integer, Long> before) {
    return ranks(nodes.stream().filter(node -> !node.left()).toList()).stream()
        .allMatch(rank -> rank.end().isPresent() || fresh(rank, before));
  }

  private static Stacks answer(RankState rank, Map<Integer, Long> before) {
    if (fresh(rank, before)) {
      return rank.readings().latest(Stacks.TOPIC).orElseThrow().value();
    }
    return Stacks.missing(
        rank.end().isPresent() ? "the process has ended" : "the node's daemon did not answer");
  }

  /** The hosts' clocks need not agree with this one, so a new reading is one of another time. */
  private static boolean fresh(RankState rank, Map<Integer, Long> before) {
    long taken = takenAt(rank);
    return taken != 0 && taken != before.getOrDefault(rank.info().rank(), 0L);
  }

  private static long takenAt(RankState rank) {
    return rank.readings().latest(Stacks.TOPIC).map(Reading::time).orElse(0L);
  }

  private static List<RankState> ranks(List<NodeState> nodes) {
    return nodes.stream()
        .flatMap(node -> node.ranks().stream())
        .map(NodeState.Rank::state)
        .toList();
  }
}

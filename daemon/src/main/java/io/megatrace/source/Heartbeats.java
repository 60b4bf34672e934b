package io.megatrace.source;

import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Finds the nodes whose daemon has stopped while their ranks were alive. The reader's clock only
 * raises the suspicion, since it may be wrong: a heartbeat must also be seen to stand still.
 */
public final class Heartbeats {
  /** A daemon that is short of a core, or being started again, is late by less than this. */
  private static final long SLACK_MILLIS = 2000;

  private static final long LONGEST_WATCH_MILLIS = 10_000;
  private static final long POLL_MILLIS = 250;

  private Heartbeats() {}

  /**
   * Takes about a flush window if there are any, and otherwise no time or little.
   *
   * @param readAt when the reading of the run began, which for a large one is a while ago
   */
  public static List<NodeState> stopped(StoredRun run, Instant readAt, Predicate<NodeState> wanted)
      throws InterruptedException {
    long now = readAt.toEpochMilli();
    List<NodeState> late =
        run.states().nodes().stream().filter(wanted).filter(node -> late(node, now)).toList();
    long window = late.stream().mapToLong(NodeState::windowMillis).max().orElse(0);
    long watch = Math.min(window + SLACK_MILLIS, LONGEST_WATCH_MILLIS);
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(watch);
    while (true) {
      late = late.stream().filter(node -> standsStill(run, node)).toList();
      if (late.isEmpty() || System.nanoTime() - deadline >= 0) {
        return late;
      }
      Thread.sleep(POLL_MILLIS);
    }
  }

  /** Ranks that were read from their history or from text have no window, and no heartbeat. */
  private static boolean late(NodeState node, long nowMillis) {
    long age = nowMillis - TimeUnit.NANOSECONDS.toMillis(node.heartbeat());
    return node.windowMillis() > 0
        && age > node.windowMillis()
        && node.ranks().stream().anyMatch(rank -> rank.state().end().isEmpty());
  }

  private static boolean standsStill(StoredRun run, NodeState node) {
    for (RunDirectory folder : run.folders()) {
      Path file = RunLayout.state(folder.path(), node.node());
      try {
        if (Files.exists(file)
            && StateCodec.decode(SlotFile.read(file, StateCodec.MAX_UNPACKED_BYTES)).heartbeat()
                == node.heartbeat()) {
          return true;
        }
      } catch (IOException beingReplaced) {
        continue;
      }
    }
    return false;
  }
}

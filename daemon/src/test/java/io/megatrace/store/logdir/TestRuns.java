package io.megatrace.store.logdir;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Writes a complete run, as daemons would have, for tests of whatever reads one. */
public final class TestRuns {
  private TestRuns() {}

  /** The default settings of a job that logs to {@code logDir}. */
  public static JobSettings settings(Path logDir, String runId) {
    Path absolute = logDir.toAbsolutePath();
    return new JobSettings(
        absolute.getParent(),
        absolute,
        3000,
        false,
        1L << 30,
        "ERROR",
        runId,
        "",
        Event.UNKNOWN,
        Map.of());
  }

  /** Writes a run whose heartbeat is its last event, and returns its folder. */
  public static Path write(Path logDir, Map<Integer, List<Event>> ranks) throws IOException {
    long last =
        ranks.values().stream().flatMap(List::stream).mapToLong(Event::time).max().orElseThrow();
    return write(logDir, ranks, last);
  }

  /** Writes a run whose daemons were last heard of at {@code heartbeat}. */
  public static Path write(Path logDir, Map<Integer, List<Event>> ranks, long heartbeat)
      throws IOException {
    return write(settings(logDir, ""), ranks, heartbeat);
  }

  /**
   * Writes a run with these settings and a state file for each host. Each rank's events begin with
   * a RankInfo.
   */
  public static Path write(JobSettings settings, Map<Integer, List<Event>> ranks, long heartbeat)
      throws IOException {
    Path run = null;
    Map<String, List<NodeState.Rank>> hosts = new TreeMap<>();
    for (List<Event> events : new TreeMap<>(ranks).values()) {
      RankState state = new RankState();
      events.forEach(state);
      run = writeRank(settings, state.info(), events, heartbeat);
      hosts
          .computeIfAbsent(state.info().host(), host -> new ArrayList<>())
          .add(new NodeState.Rank(state, heartbeat));
    }
    for (Map.Entry<String, List<NodeState.Rank>> host : hosts.entrySet()) {
      boolean left = host.getValue().stream().allMatch(rank -> rank.state().end().isPresent());
      String name = run.getFileName().toString();
      NodeState node =
          new NodeState(
              name,
              host.getKey(),
              host.getKey(),
              heartbeat,
              settings.windowMillis(),
              left,
              host.getValue());
      AtomicFiles.replace(RunLayout.state(run, host.getKey()), StateCodec.encode(node));
    }
    return run;
  }

  private static Path writeRank(JobSettings settings, RankInfo latest, List<Event> events, long now)
      throws IOException {
    try (RankFiles files = RankFiles.create(settings, latest, 0, now)) {
      for (Event event : events) {
        files.append(EventBatch.of(event));
        if (files.trimDue()) {
          files.flush(false);
          files.trim();
        }
      }
      files.flush(true);
      files.link();
      return files.run();
    }
  }
}

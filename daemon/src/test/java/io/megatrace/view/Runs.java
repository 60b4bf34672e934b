package io.megatrace.view;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.JudgedRun;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Runs on disk for the views to show. */
public final class Runs {
  /** A name that tries to be markup, script, a chart template and terminal commands. */
  public static final String HOSTILE =
      "\"'</script><img src=x onerror=alert(1)>&lt;{a|b}\u001b[2J\u001b]0;x\u0007\n\u202e\u009b";

  /** How the views show it. */
  public static final String HOSTILE_SHOWN =
      "\"'</script><img src=x onerror=alert(1)>&lt;{a|b}\\x1b[2J\\x1b]0;x\\x07\\n\\u202e\\x9b";

  private Runs() {}

  /** Records a simulated job in a log directory. */
  public static Path write(Path logDir, JobSpec job) throws IOException {
    return write(logDir, job, UnaryOperator.identity());
  }

  /** The same, with each event changed first. */
  public static Path write(Path logDir, JobSpec job, UnaryOperator<Event> change)
      throws IOException {
    Map<Integer, List<Event>> events = new TreeMap<>();
    JobSimulator.Outcome outcome =
        JobSimulator.run(
            job,
            (rank, e) -> events.computeIfAbsent(rank, r -> new ArrayList<>()).add(change.apply(e)));
    return TestRuns.write(logDir, events, outcome.now());
  }

  /** Reads a run back and judges it. */
  public static JudgedRun judge(Path path) throws IOException {
    return JudgedRun.read(path, Thresholds.DEFAULT, share -> {});
  }

  /** Deletes a directory and all that is in it. */
  public static void delete(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }

  /** Gives a rank's host and GPU the hostile name. */
  public static Event hostile(Event event) {
    if (!(event instanceof RankInfo i)) {
      return event;
    }
    return new RankInfo(
        i.time(),
        i.process(),
        i.seat(),
        i.rank(),
        i.worldSize(),
        i.fromLauncher(),
        i.world(),
        HOSTILE,
        i.address(),
        i.pid(),
        i.gpuPci(),
        HOSTILE,
        i.mask());
  }

  /**
   * Logs of the original tool in which rank 1 of 3 stops early. The host's name has bytes that are
   * not UTF-8, and reads {@code no\ufffd\ufffdde}.
   */
  public static Path textLogs(Path directory) throws IOException {
    Files.createDirectories(directory);
    for (int rank = 0; rank < 3; rank++) {
      StringBuilder log = new StringBuilder();
      for (int call = 0; call < (rank == 1 ? 20 : 23); call++) {
        log.append("[job] [0] [10.0.0.1] [no\u00ff\u00c0de] [save_count 1] [")
            .append(1_768_121_700 + call)
            .append(".082548236] [Rank " + rank + "] [Fun ncclAllReduce] [Data 8] [stream 0x1]")
            .append(" [opCount " + call + "] [groupHash 0x8e5988b6aea85fa7]\n");
      }
      Files.writeString(
          directory.resolve("rank_" + rank + ".log"), log, StandardCharsets.ISO_8859_1);
    }
    return directory;
  }
}

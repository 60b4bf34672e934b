package io.megatrace.bench;

import io.megatrace.it.TracedJob;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The time that the preload adds to an empty call: {@code CallBench [ORIGINAL_LIBRARY]}. The cases
 * take turns, and each figure is the median of the rounds. A round that loses a record fails.
 * {@link LimitCosts} follow.
 */
public final class CallBench {
  private static final String PROGRAM =
      TracedJob.ROOT.resolve("intercept/target/bench/call-cost").toString();
  private static final String FLOOR =
      TracedJob.ROOT.resolve("intercept/target/bench/floor.so").toString();
  private static final int ROUNDS = 5;
  private static final int WARM_UP_JOBS = 6;

  private enum Daemon {
    RUNNING,
    STOPPED,
    NONE
  }

  private record Case(
      String name,
      String mode,
      int threads,
      int bursts,
      Daemon daemon,
      Map<String, String> variables) {
    boolean records() {
      return daemon != Daemon.NONE;
    }
  }

  private CallBench() {}

  public static void main(String[] args) throws Exception {
    List<Case> cases =
        new ArrayList<>(
            List.of(
                new Case("one thread", "paced", 1, 2000, Daemon.RUNNING, Map.of()),
                new Case("two threads", "paced", 2, 1000, Daemon.RUNNING, Map.of()),
                new Case("stopped daemon", "paced", 1, 240, Daemon.STOPPED, Map.of()),
                new Case("each call timed", "tail", 1, 2000, Daemon.RUNNING, Map.of()),
                new Case("no rest between calls", "flood", 1, 240, Daemon.STOPPED, Map.of()),
                new Case("the floor", "paced", 1, 2000, Daemon.NONE, Map.of("LD_PRELOAD", FLOOR)),
                new Case(
                    "the floor, each timed",
                    "tail",
                    1,
                    2000,
                    Daemon.NONE,
                    Map.of("LD_PRELOAD", FLOOR)),
                new Case(
                    "disabled",
                    "paced",
                    1,
                    500,
                    Daemon.NONE,
                    Map.of("NCCL_MEGATRACE_ENABLE", "0"))));
    if (args.length > 0) {
      cases.add(
          new Case(
              "the original",
              "paced",
              1,
              200,
              Daemon.NONE,
              Map.of(
                  "LD_PRELOAD",
                  Path.of(args[0]).toAbsolutePath().toString(),
                  "OMPI_COMM_WORLD_RANK",
                  "0",
                  "NCCL_MEGATRACE_ENABLE",
                  "1",
                  "NCCL_MEGATRACE_LOG_PATH",
                  ".")));
    }
    Map<Case, List<Map<String, Double>>> results = new LinkedHashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (Case one : cases) {
        results.computeIfAbsent(one, key -> new ArrayList<>()).add(run(one));
      }
    }
    double base = median(results.get(cases.get(0)), "added");
    System.out.printf("%-24s %9s %12s %12s%n", "", "added ns", "clock reads", "/ one thread");
    results.forEach((one, rounds) -> print(one, rounds, base));
    LimitCosts.print();
  }

  private static void print(Case one, List<Map<String, Double>> rounds, double base) {
    double added = median(rounds, "added");
    System.out.printf(
        "%-24s %9.1f %12.2f %12.2f",
        one.name(), added, added / median(rounds, "clock"), added / base);
    if (rounds.get(0).containsKey("p50")) {
      System.out.printf(
          "   p50 %.0f, p99 %.0f, p99.9 %.0f, p99.99 %.0f ns",
          median(rounds, "p50"),
          median(rounds, "p99"),
          median(rounds, "p999"),
          median(rounds, "p9999"));
    }
    System.out.println();
  }

  private static Map<String, Double> run(Case one) throws Exception {
    Path directory = Files.createTempDirectory(Path.of("/dev/shm"), "megatrace-bench");
    try (TracedJob job = new TracedJob(directory).env("RANK", "0")) {
      one.variables().forEach(job::env);
      TracedJob.Started daemon = one.records() ? warmDaemon(job, one.threads()) : null;
      if (one.daemon() == Daemon.STOPPED) {
        daemon.signal("STOP");
      }
      String out =
          job.traced(PROGRAM, one.mode(), "" + one.threads(), "" + one.bursts()).succeed().out();
      Map<String, Double> figures = figures(out);
      if (one.records()) {
        daemon.signal("CONT");
        requireAllRecorded(job, figures.get("calls").longValue());
      }
      return figures;
    } finally {
      delete(directory);
    }
  }

  /** The {@code name=number} words of the last line. */
  static Map<String, Double> figures(String out) {
    Map<String, Double> figures = new HashMap<>();
    for (String pair : out.strip().lines().reduce((first, last) -> last).orElseThrow().split(" ")) {
      figures.put(pair.split("=")[0], Double.valueOf(pair.split("=")[1]));
    }
    return figures;
  }

  static void delete(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    }
  }

  /** A daemon that is still compiling itself would take the core that the keeper needs. */
  private static TracedJob.Started warmDaemon(TracedJob job, int threads) throws Exception {
    TracedJob.Started daemon = job.daemon();
    for (int i = 0; i < WARM_UP_JOBS; i++) {
      job.traced(PROGRAM, "paced", "" + threads, "" + 200 / threads).succeed();
      TracedJob.await("the warm-up", () -> job.queues().isEmpty());
    }
    return daemon;
  }

  private static void requireAllRecorded(TracedJob job, long calls) throws Exception {
    TracedJob.await("the daemon", () -> job.queues().isEmpty());
    NodeState.Rank rank = Sources.states(job.logs()).nodes().get(0).ranks().get(0);
    if (rank.state().operations() != calls || rank.state().lostRecords() != 0) {
      throw new IOException(rank.state().operations() + " of " + calls + " calls were recorded");
    }
  }

  private static double median(List<Map<String, Double>> rounds, String figure) {
    return rounds.stream().map(round -> round.get(figure)).sorted().toList().get(rounds.size() / 2);
  }
}

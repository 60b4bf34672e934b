package io.megatrace.bench;

import io.megatrace.it.TracedJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * What a call costs at the library's limits, as a multiple of what it cost earlier in the same
 * process. The time is the whole call's, on an NCCL that only reports it.
 */
final class LimitCosts {
  private static final String PROGRAM =
      TracedJob.ROOT.resolve("intercept/target/test/limits").toString();
  private static final int ROUNDS = 3;

  private record Limit(String name, String play, int bursts, String ring) {}

  private record Way(String name, TracedJob.Door door, int pluginInterface) {}

  private static final List<Limit> LIMITS =
      List.of(
          new Limit("8,000 communicators", "many-communicators", 100, "256M"),
          new Limit("past 8,192 of them", "too-many-communicators", 100, "256M"),
          new Limit("two threads share a lane", "too-many-threads", 100, "256M"),
          new Limit("a full queue", "full-queue", 50, "32M"),
          new Limit("a group of 40,000 calls", "large-group", 3, "256M"));

  private static final List<Way> WAYS =
      List.of(
          new Way("preload", TracedJob.Door.PRELOAD, 5),
          new Way("plugin", TracedJob.Door.PLUGIN, 5),
          new Way("both", TracedJob.Door.BOTH, 5),
          new Way("both, 2.27", TracedJob.Door.BOTH, 4));

  private LimitCosts() {}

  static void print() throws Exception {
    System.out.printf("%n%-24s", "/ usual (target 10)");
    WAYS.forEach(way -> System.out.printf(" %10s", way.name()));
    for (Limit limit : LIMITS) {
      System.out.printf("%n%-24s", limit.name());
      for (Way way : WAYS) {
        double[] ratios = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
          ratios[round] = ratio(limit, way);
        }
        Arrays.sort(ratios);
        System.out.printf(" %10.1f", ratios[ROUNDS / 2]);
      }
    }
    System.out.println();
  }

  private static double ratio(Limit limit, Way way) throws Exception {
    Path directory = Files.createTempDirectory(Path.of("/dev/shm"), "megatrace-bench");
    try (TracedJob job = new TracedJob(directory).door(way.door())) {
      job.env("NCCL_SIM_PROFILER_VERSION", "" + way.pluginInterface());
      job.env("MEGATRACE_RING_SIZE", limit.ring());
      Map<String, Double> figures =
          CallBench.figures(job.traced(PROGRAM, limit.play(), "" + limit.bursts()).succeed().out());
      return figures.get("past") / figures.get("usual");
    } finally {
      CallBench.delete(directory);
    }
  }
}

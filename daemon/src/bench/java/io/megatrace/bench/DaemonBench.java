package io.megatrace.bench;

import static io.megatrace.bench.Gauges.cpuNanos;
import static io.megatrace.bench.Gauges.lines;
import static io.megatrace.bench.Gauges.status;

import io.megatrace.bench.LineRates.Load;
import io.megatrace.it.TracedJob;
import io.megatrace.it.TracedJob.Door;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.service.Workload;
import io.megatrace.watch.Loopback;
import io.megatrace.watch.kafka.TestBroker;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The installed daemon on real queues: lines a second on one core, memory with eight busy ranks,
 * and processor use when idle. Arguments: calls (4000000), then any of speed, node, cluster,
 * detail, memory and idle.
 */
public final class DaemonBench {
  private static final int RANKS = 8;
  private static final int IDLE_SECONDS = 20;

  private DaemonBench() {}

  public static void main(String[] arguments) throws Exception {
    int calls = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 4_000_000;
    List<String> parts =
        arguments.length > 1
            ? List.of(arguments)
            : List.of("speed", "node", "cluster", "detail", "memory", "idle");
    Path temp = Files.createTempDirectory("megatrace-bench");
    try {
      double baseline = formatterRate(temp.resolve("baseline.log"), calls / 4);
      System.out.printf("String.format to a file      %5.2f million lines/s%n", baseline / 1e6);
      LineRates rates = new LineRates(temp.resolve("speed"), baseline);
      if (parts.contains("speed")) {
        for (Load load : List.of(Load.UNIFORM, Load.MIXED)) {
          rates.ofJobs("preload", Door.PRELOAD, "progress", load, calls);
          rates.ofJobs("preload and plugin", Door.BOTH, "progress", load, calls / 2);
        }
      }
      if (parts.contains("node")) {
        rates.ofNode(RANKS);
      }
      if (parts.contains("cluster")) {
        cluster(temp, rates, calls / 2);
      }
      if (parts.contains("detail")) {
        rates.ofJobs("plugin", Door.PLUGIN, "progress", Load.MIXED, calls / 2);
        rates.ofJobs("preload and plugin", Door.BOTH, "progress", Load.STREAMS, calls / 4);
        rates.ofJobs("preload and plugin", Door.BOTH, "progress", Load.GROUPS, calls / 8);
        rates.ofJobs("preload and plugin at gpu", Door.BOTH, "gpu", Load.MIXED, calls / 8);
      }
      if (parts.contains("memory")) {
        memory(temp.resolve("memory"), calls / RANKS / 10);
      }
      if (parts.contains("idle")) {
        idle(temp.resolve("idle"));
      }
    } finally {
      Workload.deleteTree(temp);
    }
  }

  /** While the daemon publishes to a real broker, and while it serves metrics. */
  private static void cluster(Path temp, LineRates rates, int calls) throws Exception {
    try (TestBroker broker = new TestBroker(temp.resolve("broker"))) {
      String topic = "--kafka-topic=" + broker.topic("speed", 1).topic();
      String kafka = "--kafka=" + broker.servers();
      rates.ofJobs("with --kafka", Door.BOTH, "progress", Load.MIXED, calls, kafka, topic);
    }
    String metrics = "--metrics=" + Loopback.freePort();
    rates.ofJobs("with --metrics", Door.BOTH, "progress", Load.MIXED, calls, metrics);
  }

  private static void memory(Path directory, int calls) throws Exception {
    try (TracedJob job = new TracedJob(directory).env("NCCL_SIM_GPU", "off")) {
      Started daemon = job.daemon();
      job.sim(1, "burst 1").succeed();
      TracedJob.await("the daemon", () -> job.queues().isEmpty());
      String round = "loop %d { burst 500; sleep 50ms }; ";
      int first = calls / 500;
      Started ranks =
          job.sim(RANKS, round.formatted(first) + "print tenth; " + round.formatted(9 * first));
      ranks.awaitOutput("tenth", RANKS);
      long early = status(daemon, "VmHWM");
      while (ranks.process().isAlive() || !job.queues().isEmpty()) {
        Thread.sleep(100);
      }
      System.out.printf(
          "peak memory, %d busy ranks    %d MiB after %d calls each, %d MiB after ten times as"
              + " many%n",
          RANKS, early >> 10, calls, status(daemon, "VmHWM") >> 10);
      long lost = first * 5000L - lines(job, RANKS - 1);
      if (lost != 0) {
        System.out.printf("  not valid: the daemon fell behind, and a rank lost %d calls%n", lost);
      }
    }
  }

  private static void idle(Path directory) throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      Started daemon = job.daemon();
      job.sim(RANKS, "burst 1000; sleep forever");
      TracedJob.await("the logs", () -> job.lines(RANKS - 1).size() == 1000);
      Thread.sleep(10_000);
      long before = cpuNanos(daemon);
      Thread.sleep(IDLE_SECONDS * 1000L);
      System.out.printf(
          "idle, %d ranks                %.2f%% of a core, %d MiB%n",
          RANKS, (cpuNanos(daemon) - before) / 1e7 / IDLE_SECONDS, status(daemon, "VmRSS") >> 10);
    }
  }

  private static double formatterRate(Path file, int lines) throws IOException {
    long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    try (Writer out = Files.newBufferedWriter(file)) {
      for (long i = 0; i < lines; i++) {
        out.write(
            "[save_count %d] [%d.%09d] [Rank %d] Fun %s Data %d stream 0x%x opCount %d groupHash %d\n"
                .formatted(
                    1, 1_755_877_674, i, 0, "AllReduce", i, 0x562a9d0b5020L, i, Workload.COMM));
      }
    }
    Files.delete(file);
    return lines * 1e9 / (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before);
  }
}

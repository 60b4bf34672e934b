package io.megatrace.bench;

import io.megatrace.cluster.Loopback;
import io.megatrace.cluster.kafka.TestBroker;
import io.megatrace.it.Job;
import io.megatrace.it.Job.Door;
import io.megatrace.it.Job.Started;
import io.megatrace.record.ControlLayout;
import io.megatrace.record.Tally;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The installed daemon on real queues: lines a second on one core, memory with eight busy ranks,
 * and processor use when idle. Arguments: calls (4000000), then any of speed, cluster, memory and
 * idle.
 */
public final class DaemonBench {
  private static final int RANKS = 8;
  private static final int IDLE_SECONDS = 20;
  private static final int BURST = 10_000;
  private static final int WARM_UP_ROUNDS = 4;
  private static final int ROUNDS = 9;

  /** The starts and stops of a call's GroupApi, CollApi and Coll. */
  private static final int SPAN_RECORDS = 6;

  /** Lines a second: the daemon's, and those of a program that only moves as many bytes. */
  private record Round(double rate, double floor) {}

  /** What a rank calls in a burst. */
  private enum Load {
    /** One collective, with ever another count. */
    UNIFORM("burst " + BURST),
    /** No call is of the kind of the one before it. */
    MIXED(
        "loop "
            + BURST / 4
            + " { allgather 512; allreduce 4096; reducescatter 512; allreduce 1 type=int64 }");

    private final String script;

    Load(String script) {
      this.script = script;
    }
  }

  private DaemonBench() {}

  public static void main(String[] arguments) throws Exception {
    int calls = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 4_000_000;
    List<String> parts =
        arguments.length > 1 ? List.of(arguments) : List.of("speed", "cluster", "memory", "idle");
    Path temp = Files.createTempDirectory("megatrace-bench");
    try {
      double baseline = formatterRate(temp.resolve("baseline.log"), calls / 4);
      System.out.printf("String.format to a file      %5.2f million lines/s%n", baseline / 1e6);
      if (parts.contains("speed")) {
        for (Load load : Load.values()) {
          speed(temp.resolve("speed"), Door.PRELOAD, load, calls, baseline);
          speed(temp.resolve("speed"), Door.BOTH, load, calls / 2, baseline);
        }
      }
      if (parts.contains("cluster")) {
        cluster(temp, calls / 2, baseline);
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

  /**
   * One daemon, held to one core, drains a job's full queues again and again. Its processor time
   * counts, the kernel's and the compiler's included. The job has two ranks because NCCL tells a
   * plugin nothing of a collective of one.
   */
  private static void speed(
      Path directory, Door door, Load load, int calls, double baseline, String... options)
      throws Exception {
    Path queues = Files.createTempDirectory(Path.of("/dev/shm"), "megatrace-bench");
    try (Job job = new Job(directory).door(door)) {
      job.env("MEGATRACE_QUEUE_DIR", queues.resolve("queues").toString())
          .env("MEGATRACE_RING_SIZE", "8G")
          .env("MEGATRACE_LOG_LIMIT", "64G")
          .env("NCCL_SIM_GPU", "off");
      String program = Job.HOME.resolve("bin/megatrace-daemon").toString();
      List<String> command = new ArrayList<>(List.of("taskset", "-c", firstCpu(), program));
      command.addAll(List.of(options));
      Started daemon = job.untraced(command.toArray(String[]::new));
      Job.await("the daemon", () -> Files.exists(job.queueDirectory().resolve("daemon.lock")));
      List<Round> rounds = new ArrayList<>();
      while (rounds.size() < WARM_UP_ROUNDS + ROUNDS) {
        rounds.add(drain(job, daemon, door, load, calls / 2 / BURST));
      }
      List<Round> warm = rounds.subList(WARM_UP_ROUNDS, rounds.size());
      double[] rates = warm.stream().mapToDouble(Round::rate).sorted().toArray();
      double[] floors = warm.stream().mapToDouble(Round::floor).sorted().toArray();
      System.out.printf(
          "daemon, one core, %-10s %-7s %-9s %5.2f million lines/s (%.2f to %.2f), %.1f times that; %.2f"
              + " million in its first round; only moving the bytes, %.2f million%n",
          door == Door.BOTH ? "both doors" : "preload",
          load.name().toLowerCase(Locale.ROOT),
          options.length > 0 ? options[0] : "",
          rates[ROUNDS / 2] / 1e6,
          rates[0] / 1e6,
          rates[ROUNDS - 1] / 1e6,
          rates[ROUNDS / 2] / baseline,
          rounds.get(0).rate() / 1e6,
          floors[ROUNDS / 2] / 1e6);
    } finally {
      Workload.deleteTree(directory);
      Workload.deleteTree(queues);
    }
  }

  /** The same while the daemon publishes to a real broker, and while it serves metrics. */
  private static void cluster(Path temp, int calls, double baseline) throws Exception {
    Path jobs = temp.resolve("speed");
    try (TestBroker broker = new TestBroker(temp.resolve("broker"))) {
      String topic = "--kafka-topic=" + broker.topic("speed", 1).topic();
      speed(jobs, Door.BOTH, Load.MIXED, calls, baseline, "--kafka", broker.servers(), topic);
    }
    speed(jobs, Door.BOTH, Load.MIXED, calls, baseline, "--metrics", "" + Loopback.freePort());
  }

  private static Round drain(Job job, Started daemon, Door door, Load load, int bursts)
      throws Exception {
    daemon.signal("STOP");
    job.sim(2, "loop " + bursts + " { " + load.script + "; sleep 3ms }").succeed();
    long lines = (long) bursts * BURST;
    requireSpans(job.queues().get(0), door == Door.BOTH ? SPAN_RECORDS * lines : 0);
    long queued = Workload.bytesUnder(job.queueDirectory());
    long before = cpuNanos(daemon);
    daemon.signal("CONT");
    while (!job.queues().isEmpty() && daemon.process().isAlive()) {
      Thread.sleep(20);
    }
    long nanos = cpuNanos(daemon) - before;
    requireLines(job, 0, lines);
    requireLines(job, 1, lines);
    long logged = Workload.bytesUnder(job.logs());
    Workload.deleteTree(job.logs().resolve("runs"));
    long floor = ByteMover.nanos(job.queueDirectory().getParent(), queued, job.logs(), logged);
    return new Round(2 * lines * 1e9 / nanos, 2 * lines * 1e9 / floor);
  }

  private static void requireSpans(Path queue, long least) throws IOException {
    try (FileChannel file = FileChannel.open(queue.resolve("control"))) {
      Tally written = new ControlLayout(file.map(MapMode.READ_ONLY, 0, file.size())).written(0);
      if (written.others() - written.operations() < least) {
        throw new IllegalStateException("the plugin recorded too little: " + written);
      }
    }
  }

  private static void memory(Path directory, int calls) throws Exception {
    try (Job job = new Job(directory).env("NCCL_SIM_GPU", "off")) {
      Started daemon = job.daemon();
      job.sim(1, "burst 1").succeed();
      Job.await("the daemon", () -> job.queues().isEmpty());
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
    try (Job job = new Job(directory)) {
      Started daemon = job.daemon();
      job.sim(RANKS, "burst 1000; sleep forever");
      Job.await("the logs", () -> job.lines(RANKS - 1).size() == 1000);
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

  private static void requireLines(Job job, int rank, long expected) throws IOException {
    long found = lines(job, rank);
    if (found != expected) {
      throw new IllegalStateException("the log has " + found + " of " + expected + " lines");
    }
  }

  private static long lines(Job job, int rank) throws IOException {
    try (Stream<String> lines = Files.lines(job.logs().resolve("rank_" + rank + ".log"))) {
      return lines.count();
    }
  }

  private static long cpuNanos(Started program) {
    return program.process().info().totalCpuDuration().orElseThrow().toNanos();
  }

  private static String firstCpu() throws IOException {
    return Long.toString(firstNumber(ProcessHandle.current().pid(), "Cpus_allowed_list"));
  }

  private static long status(Started program, String name) throws IOException {
    return firstNumber(program.process().pid(), name);
  }

  private static long firstNumber(long pid, String name) throws IOException {
    String status = Files.readString(Path.of("/proc/" + pid + "/status"));
    return Long.parseLong(status.split(name + ":\\s*")[1].split("\\D")[0]);
  }
}

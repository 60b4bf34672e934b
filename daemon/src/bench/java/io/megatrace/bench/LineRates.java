package io.megatrace.bench;

import static io.megatrace.bench.Gauges.cpuNanos;

import io.megatrace.it.TracedJob;
import io.megatrace.it.TracedJob.Door;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.record.ControlLayout;
import io.megatrace.record.Tally;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;

/**
 * One daemon, held to one core, drains full queues again and again. Its processor time counts, the
 * kernel's and the compiler's included.
 *
 * @param baseline lines a second to compare with
 */
record LineRates(Path directory, double baseline) {
  private static final int BURST = 10_000;
  private static final int WARM_UP_ROUNDS = 4;
  private static final int ROUNDS = 9;

  /** They nearly fill the default ring. */
  private static final int NODE_BURSTS = 24;

  /** The starts and stops of a call's GroupApi, CollApi and Coll. */
  private static final int SPAN_RECORDS = 6;

  /** Lines a second: the daemon's, and those of a program that only moves as many bytes. */
  private record Round(double rate, double floor) {}

  private interface Rounds {
    Round run(TracedJob job, Started daemon, int round) throws Exception;
  }

  /** What a rank calls in a burst. */
  enum Load {
    /** One collective, with ever another count. */
    UNIFORM("burst " + BURST),
    /** No call is of the kind of the one before it. */
    MIXED(fours("allgather 512; allreduce 4096; reducescatter 512; allreduce 1 type=int64")),
    /** No call is on the stream of the one before it. */
    STREAMS(
        fours("allgather 512 stream=1; allreduce 4096; reducescatter 512 stream=1; allreduce 1")),
    /** Groups of two collectives, and of a send and a receive. */
    GROUPS(
        fours(
            "group { allgather 512; allreduce 4096 }; group { send 512 to=1-rank; recv 512 from=1-rank }"));

    private final String script;

    Load(String script) {
      this.script = script;
    }

    private static String fours(String fourCalls) {
      return "loop " + BURST / 4 + " { " + fourCalls + " }";
    }

    private String times(int bursts) {
      return "loop " + bursts + " { " + script + "; sleep 3ms }";
    }
  }

  /**
   * A job for each round, whose ring holds all its calls. It has two ranks because NCCL tells a
   * plugin nothing of a collective of one.
   */
  void ofJobs(String name, Door door, String detail, Load load, int calls, String... options)
      throws Exception {
    int bursts = calls / 2 / BURST;
    long lines = (long) bursts * BURST;
    measure(
        name + ", " + load.name().toLowerCase(Locale.ROOT),
        (job, daemon, round) -> {
          job.door(door)
              .env("MEGATRACE_DETAIL", detail)
              .env("MEGATRACE_RING_SIZE", "8G")
              .env("MEGATRACE_LOG_LIMIT", "64G");
          job.sim(2, load.times(bursts)).succeed();
          requireSpans(job, door == Door.PRELOAD ? 0 : lines);
          long queued = Workload.bytesUnder(job.queueDirectory());
          long nanos = timed(daemon, () -> job.queues().isEmpty());
          requireLines(job, 2, lines);
          long logged = Workload.bytesUnder(job.logs());
          Workload.deleteTree(job.logs().resolve("runs"));
          return round(job, 2 * lines, nanos, queued, logged);
        },
        options);
  }

  /** One job with every default, which fills its rings in each round. Its logs only grow. */
  void ofNode(int ranks) throws Exception {
    long lines = (long) NODE_BURSTS * BURST;
    StringBuilder script = new StringBuilder();
    for (int round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      script.append(
          "await %s; %s; print filled; ".formatted(go(round), Load.MIXED.times(NODE_BURSTS)));
    }
    List<Started> running = new ArrayList<>();
    measure(
        ranks + " ranks with every default, mixed",
        (job, daemon, round) -> {
          if (round == 0) {
            running.add(job.door(Door.BOTH).sim(ranks, script + "sleep forever"));
          }
          long before = round == 0 ? 0 : Workload.bytesUnder(job.logs());
          Files.createFile(go(round));
          running.get(0).awaitOutput("filled", (round + 1) * ranks);
          long total = (round + 1) * lines;
          requireSpans(job, total);
          long queued = Workload.bytesUnder(job.queueDirectory());
          long nanos = timed(daemon, () -> allEndWith(job, ranks, total - 1));
          long logged = Workload.bytesUnder(job.logs()) - before;
          if (round == WARM_UP_ROUNDS + ROUNDS - 1) {
            requireLines(job, ranks, total);
          }
          return round(job, ranks * lines, nanos, queued, logged);
        });
  }

  private Path go(int round) {
    return directory.resolve("round-" + round);
  }

  /** Each round begins with the daemon stopped. */
  private void measure(String name, Rounds each, String... options) throws Exception {
    Path queues = Files.createTempDirectory(Path.of("/dev/shm"), "megatrace-bench");
    try (TracedJob job = new TracedJob(directory)) {
      job.env("MEGATRACE_QUEUE_DIR", queues.resolve("queues").toString())
          .env("NCCL_SIM_GPU", "off");
      String program = TracedJob.HOME.resolve("bin/megatrace-daemon").toString();
      List<String> command = new ArrayList<>(List.of("taskset", "-c", Gauges.firstCpu(), program));
      command.addAll(List.of(options));
      Started daemon = job.untraced(command.toArray(String[]::new));
      TracedJob.await(
          "the daemon", () -> Files.exists(job.queueDirectory().resolve("daemon.lock")));
      List<Round> rounds = new ArrayList<>();
      while (rounds.size() < WARM_UP_ROUNDS + ROUNDS) {
        daemon.signal("STOP");
        rounds.add(each.run(job, daemon, rounds.size()));
      }
      print(name, rounds);
    } finally {
      Workload.deleteTree(directory);
      Workload.deleteTree(queues);
    }
  }

  private void print(String name, List<Round> rounds) {
    List<Round> warm = rounds.subList(WARM_UP_ROUNDS, rounds.size());
    double[] rates = warm.stream().mapToDouble(Round::rate).sorted().toArray();
    double[] floors = warm.stream().mapToDouble(Round::floor).sorted().toArray();
    System.out.printf(
        "daemon, one core, %-38s %5.2f million lines/s (%.2f to %.2f), %.1f times that; %.2f"
            + " million in its first round; only moving the bytes, %.2f million%n",
        name,
        rates[ROUNDS / 2] / 1e6,
        rates[0] / 1e6,
        rates[ROUNDS - 1] / 1e6,
        rates[ROUNDS / 2] / baseline,
        rounds.get(0).rate() / 1e6,
        floors[ROUNDS / 2] / 1e6);
  }

  private static long timed(Started daemon, Callable<Boolean> done) throws Exception {
    long before = cpuNanos(daemon);
    daemon.signal("CONT");
    TracedJob.await("the daemon's round", done);
    return cpuNanos(daemon) - before;
  }

  private static Round round(TracedJob job, long lines, long nanos, long queued, long logged)
      throws IOException {
    long floor = ByteMover.nanos(job.queueDirectory().getParent(), queued, job.logs(), logged);
    return new Round(lines * 1e9 / nanos, lines * 1e9 / floor);
  }

  private static boolean allEndWith(TracedJob job, int ranks, long opCount) throws IOException {
    byte[] end = new byte[100];
    for (int rank = 0; rank < ranks; rank++) {
      Path log = job.logs().resolve("rank_" + rank + ".log");
      if (!Files.exists(log) || Files.size(log) < end.length) {
        return false;
      }
      try (RandomAccessFile file = new RandomAccessFile(log.toFile(), "r")) {
        file.seek(file.length() - end.length);
        file.readFully(end);
      }
      if (!new String(end, StandardCharsets.US_ASCII).contains(" opCount " + opCount + " ")) {
        return false;
      }
    }
    return true;
  }

  private static void requireSpans(TracedJob job, long calls) throws IOException {
    try (FileChannel file = FileChannel.open(job.queues().get(0).resolve("control"))) {
      Tally written = new ControlLayout(file.map(MapMode.READ_ONLY, 0, file.size())).written(0);
      if (written.others() < SPAN_RECORDS * calls) {
        throw new IllegalStateException("the plugin recorded too little: " + written);
      }
    }
  }

  private static void requireLines(TracedJob job, int ranks, long expected) throws IOException {
    for (int rank = 0; rank < ranks; rank++) {
      long found = Gauges.lines(job, rank);
      if (found != expected) {
        throw new IllegalStateException("the log has " + found + " of " + expected + " lines");
      }
    }
  }
}

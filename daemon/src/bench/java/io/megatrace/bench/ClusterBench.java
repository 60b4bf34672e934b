package io.megatrace.bench;

import static io.megatrace.watch.kafka.MessageFile.LAYER_NANOS;
import static io.megatrace.watch.kafka.MessageFile.RANKS_PER_NODE;
import static io.megatrace.watch.kafka.MessageFile.WINDOW_MILLIS;

import io.megatrace.simulate.JobSpec;
import io.megatrace.watch.Beats;
import io.megatrace.watch.LagProbe;
import io.megatrace.watch.LiveJob;
import io.megatrace.watch.Loopback;
import io.megatrace.watch.WatchProcess;
import io.megatrace.watch.kafka.KafkaSettings;
import io.megatrace.watch.kafka.Load;
import io.megatrace.watch.kafka.MessageFile;
import io.megatrace.watch.kafka.SimulatedMessages;
import io.megatrace.watch.kafka.TestBroker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * How soon {@code megatrace watch --kafka}, with default settings, reports a hang in a simulated
 * job, through a real broker, and whether it keeps up until then. It needs the built tree.
 *
 * <pre>
 * (nothing)           traffic by call rate, a real job of four, then 10,000 and 100,000 ranks
 * RANKS...            simulates and replays each size
 * record RANKS FILE   only simulates
 * replay FILE [S]     only replays, from S seconds in, which moves the hang among the verdicts
 * traffic             only traffic by call rate
 * </pre>
 *
 * <p>The states are worked out beforehand and then sent in real time by one producer, so that the
 * load leaves the machine to the broker and the watcher.
 */
public final class ClusterBench {
  private static final int PARTITIONS = 12;
  private static final int DEFAULT_HEAP_NODES = 4096;

  /** What docs/kafka.md gives for 100,000 ranks. */
  private static final String VAST_HEAP =
      "-Xms7g -Xmx7g -XX:+UseTransparentHugePages -XX:+AlwaysPreTouch";

  private ClusterBench() {}

  /** Prints a few lines for each size and one for each call rate. */
  public static void main(String[] args) throws Exception {
    switch (args.length == 0 ? "" : args[0]) {
      case "record" -> MessageFile.make(nodes(args[1]), Path.of(args[2]));
      case "traffic" -> trafficByCallRate();
      default -> withBroker(args);
    }
  }

  private static void withBroker(String[] args) throws Exception {
    Path directory = Files.createTempDirectory("megatrace-cluster-bench");
    try (TestBroker broker = new TestBroker(directory.resolve("broker"))) {
      if (args.length == 0) {
        trafficByCallRate();
        realDaemon(broker.topic("real", 1), directory.resolve("job"));
      } else if (args[0].equals("replay")) {
        Duration skipped = Duration.ofSeconds(args.length > 2 ? Long.parseLong(args[2]) : 0);
        measure(MessageFile.open(Path.of(args[1])).skipping(skipped), broker);
        return;
      }
      for (String ranks : args.length > 0 ? List.of(args) : List.of("10000", "100000")) {
        measure(MessageFile.make(nodes(ranks), directory.resolve("states")), broker);
      }
    } finally {
      try (Stream<Path> files = Files.walk(directory)) {
        files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
      }
    }
  }

  private static int nodes(String ranks) {
    return Math.max(2, Integer.parseInt(ranks) / RANKS_PER_NODE);
  }

  private static void trafficByCallRate() {
    for (int speed = 1; speed <= 100; speed *= 10) {
      JobSpec job =
          JobSpec.of(2, RANKS_PER_NODE, 1)
              .steps(150 * speed)
              .layers(2, LAYER_NANOS / speed)
              .detail(JobSpec.Detail.PROGRESS);
      double[] last = new double[2];
      Beats.Sink sink =
          (at, host, state) -> {
            last[0] = state.ranks().get(0).state().operations() * 1e9 / at;
            last[1] = SimulatedMessages.of(at, host, state).value().length * 1000.0 / WINDOW_MILLIS;
          };
      new Beats(job.running(), "rate", WINDOW_MILLIS, sink).play(Duration.ZERO);
      System.out.printf("%,8.0f calls/s a rank: a node sends %,.0f bytes/s%n", last[0], last[1]);
    }
  }

  /** The same hang of a real job and daemon, seen through the directory and through Kafka. */
  private static void realDaemon(KafkaSettings topic, Path directory) throws Exception {
    List<String> kafka = List.of("--kafka", topic.servers(), "--kafka-topic", topic.topic());
    try (LiveJob job = new LiveJob(directory, 1, Map.of());
        WatchProcess local = new WatchProcess(List.of(job.node(0).logs().toString()), Map.of());
        WatchProcess remote = new WatchProcess(kafka, Map.of())) {
      job.node(0).daemon(kafka.toArray(String[]::new));
      job.start(LiveJob.ENDLESS);
      Loopback.await("the job", () -> job.logged(2) > 10);
      for (int round = 0; round < 3; round++) {
        // Each round starts at another point of the daemon's window.
        int before = job.logged(2);
        Loopback.await("a flush", () -> job.logged(2) > before);
        Thread.sleep(round * WINDOW_MILLIS / 3);
        long start = System.nanoTime();
        job.signal(2, "STOP");
        System.out.printf(
            "4 ranks, real daemon: hang reported after %.1f s from the directory, %.1f s from"
                + " Kafka%n",
            secondsToReport(local, start), secondsToReport(remote, start));
        job.signal(2, "CONT");
      }
    }
  }

  private static double secondsToReport(WatchProcess watch, long start) throws Exception {
    Predicate<WatchProcess.Line> news =
        line ->
            line.at() > start
                && line.json().get("event").asText().equals("appeared")
                && line.json().get("hang").asBoolean();
    Loopback.await("the hang", () -> watch.lines().stream().anyMatch(news));
    return (watch.lines().stream().filter(news).findFirst().orElseThrow().at() - start) / 1e9;
  }

  private static void measure(MessageFile recording, TestBroker broker) throws Exception {
    KafkaSettings topic = broker.topic("nodes-" + recording.nodes(), PARTITIONS);
    int port = Loopback.freePort();
    List<String> arguments =
        List.of("--kafka", topic.servers(), "--kafka-topic", topic.topic(), "--metrics", "" + port);
    String options =
        System.getenv()
            .getOrDefault(
                "MEGATRACE_JAVA_OPTS", recording.nodes() > DEFAULT_HEAP_NODES ? VAST_HEAP : "");
    System.out.println("MEGATRACE_JAVA_OPTS=" + options);
    try (Load load = new Load(recording, topic);
        WatchProcess watch = new WatchProcess(arguments, Map.of("MEGATRACE_JAVA_OPTS", options))) {
      Loopback.await("the watcher", () -> Loopback.get(port, "/-/healthy").statusCode() == 200);
      long start = System.nanoTime();
      long began;
      List<Double> lags;
      try (LagProbe probe = new LagProbe(port)) {
        began = load.send();
        lags = probe.seconds();
      }
      double cores = watch.cpu().toNanos() / (double) (System.nanoTime() - start);
      watch.errors().forEach(line -> System.out.println("watcher: " + line));
      String planted = "appeared missing-call [" + recording.culprit() + "]";
      System.out.println(
          "  the watcher's lag in each 10 s, least-most: "
              + LagProbe.ranges(lags, Duration.ofSeconds(10)));
      Loopback.await("the finding", () -> watch.notices().contains(planted));
      WatchProcess.Line first = watch.lines().get(watch.notices().indexOf(planted));
      watch.lines().stream()
          .filter(line -> !line.equals(first))
          .forEach(line -> System.out.println("not planted: " + line.json().get("summary")));
      System.out.printf(
          "%,d ranks on %,d nodes, hung after %.0f s: reported after %.1f s; a node sends %,.0f"
              + " bytes/s; watcher peak RSS %,d MiB, %.2f cores; the load ran at most %.1f s late%n",
          recording.nodes() * RANKS_PER_NODE,
          recording.nodes(),
          (recording.hangAt() - recording.from()) / 1e9,
          (first.at() - began - recording.hangAt()) / 1e9,
          load.bytesPerNodeSecond(),
          watch.peakKibibytes() >> 10,
          cores,
          load.mostLate() / 1e9);
    }
  }
}

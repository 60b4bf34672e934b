package io.megatrace.bench;

import io.megatrace.cluster.Beats;
import io.megatrace.cluster.LiveJob;
import io.megatrace.cluster.Loopback;
import io.megatrace.cluster.WatchProcess;
import io.megatrace.cluster.kafka.KafkaSettings;
import io.megatrace.cluster.kafka.Messages;
import io.megatrace.cluster.kafka.TestBroker;
import io.megatrace.diagnose.Kind;
import io.megatrace.simulate.Job;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * How soon {@code megatrace watch --kafka}, with default settings, reports a hang in a simulated
 * job, through a real broker. Arguments: numbers of ranks. With none it runs 10,000 and 100,000,
 * after a real job of four.
 *
 * <p>The states are worked out beforehand and then sent in real time by one producer, so that the
 * load leaves the machine to the broker and the watcher. It needs the built tree.
 */
public final class ClusterBench {
  private static final int RANKS_PER_NODE = 8;
  private static final int WINDOW_MILLIS = 3000;
  private static final int PARTITIONS = 12;
  private static final long LAYER_NANOS = 150_000_000;
  private static final Duration AFTER_THE_HANG = Duration.ofSeconds(30);
  private static final String HEAP = "-Xmx3500m";

  /** Times are nanoseconds from the job's start. */
  private record Recording(Path file, long messages, long hangAt, double bytesPerNodeSecond) {}

  private ClusterBench() {}

  /** Prints one line for each size and one for each call rate. */
  public static void main(String[] args) throws Exception {
    List<String> sizes = args.length > 0 ? List.of(args) : List.of("10000", "100000");
    Path directory = Files.createTempDirectory("megatrace-cluster-bench");
    try (TestBroker broker = new TestBroker(directory.resolve("broker"))) {
      if (args.length == 0) {
        trafficByCallRate();
        realDaemon(broker.topic("real", 1), directory.resolve("job"));
      }
      for (String ranks : sizes) {
        measure(Math.max(2, Integer.parseInt(ranks) / RANKS_PER_NODE), broker, directory);
      }
    } finally {
      try (Stream<Path> files = Files.walk(directory)) {
        files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
      }
    }
  }

  private static void trafficByCallRate() {
    for (int speed = 1; speed <= 100; speed *= 10) {
      Job job = Job.of(2, RANKS_PER_NODE, 1).steps(60 * speed).layers(2, LAYER_NANOS / speed);
      double[] last = new double[2];
      Beats.Sink sink =
          (at, host, state) -> {
            last[0] = state.ranks().get(0).state().operations() * 1e9 / at;
            last[1] = Messages.of(at, host, state).value().length * 1000.0 / WINDOW_MILLIS;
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

  private static void measure(int nodes, TestBroker broker, Path directory) throws Exception {
    int culprit = nodes * RANKS_PER_NODE / 2 + 1;
    Recording recording = record(nodes, culprit, directory.resolve("states"));
    KafkaSettings topic = broker.topic("nodes-" + nodes, PARTITIONS);
    int port = Loopback.freePort();
    List<String> arguments =
        List.of("--kafka", topic.servers(), "--kafka-topic", topic.topic(), "--metrics", "" + port);
    try (WatchProcess watch = new WatchProcess(arguments, Map.of("MEGATRACE_JAVA_OPTS", HEAP))) {
      Loopback.await("the watcher", () -> Loopback.get(port, "/-/healthy").statusCode() == 200);
      long start = System.nanoTime();
      long late = send(recording, topic, start);
      double cores = watch.cpu().toNanos() / (double) (System.nanoTime() - start);
      String planted = "appeared missing-call [" + culprit + "]";
      Loopback.await("the finding", () -> watch.notices().contains(planted));
      WatchProcess.Line first = watch.lines().get(watch.notices().indexOf(planted));
      watch.lines().stream()
          .filter(line -> !line.equals(first))
          .forEach(line -> System.out.println("not planted: " + line.json().get("summary")));
      System.out.printf(
          "%,d ranks on %,d nodes: hang reported after %.1f s; a node sends %,.0f bytes/s;"
              + " watcher peak RSS %,d MiB, %.2f cores; the load ran at most %.1f s late%n",
          nodes * RANKS_PER_NODE,
          nodes,
          (first.at() - start - recording.hangAt()) / 1e9,
          recording.bytesPerNodeSecond(),
          watch.peakKibibytes() >> 10,
          cores,
          late / 1e9);
    }
  }

  private static Recording record(int nodes, int culprit, Path file) throws IOException {
    Job job =
        Job.of(nodes, RANKS_PER_NODE, 1)
            .steps(48)
            .layers(2, LAYER_NANOS)
            .plant(Kind.MISSING_CALL, culprit);
    AtomicLong messages = new AtomicLong();
    long[] lastSizes = new long[nodes];
    try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
      Beats.Sink sink =
          (at, host, state) -> {
            Messages.Message message = Messages.of(at, host, state);
            write(out, message);
            messages.incrementAndGet();
            lastSizes[host] = message.key().length + message.value().length;
          };
      Beats beats = new Beats(job, "bench", WINDOW_MILLIS, sink);
      beats.startingAt(System.currentTimeMillis()).play(AFTER_THE_HANG);
      double mean = Arrays.stream(lastSizes).average().orElseThrow();
      return new Recording(
          file, messages.get(), beats.lastProgress(culprit), mean * 1000 / WINDOW_MILLIS);
    }
  }

  private static void write(DataOutputStream out, Messages.Message message) {
    try {
      out.writeLong(message.at());
      for (byte[] part : List.of(message.key(), message.value())) {
        out.writeInt(part.length);
        out.write(part);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends each state at its time, and returns the most that the broker's answer came after it. */
  private static long send(Recording recording, KafkaSettings topic, long start) throws Exception {
    Map<String, Object> config =
        Map.of(
            "bootstrap.servers",
            topic.servers(),
            "acks",
            "1",
            "linger.ms",
            "50",
            "batch.size",
            "524288");
    AtomicLong late = new AtomicLong();
    var bytes = new ByteArraySerializer();
    try (var producer = new KafkaProducer<>(config, bytes, bytes);
        var in =
            new DataInputStream(
                new BufferedInputStream(Files.newInputStream(recording.file()), 1 << 20))) {
      for (long i = 0; i < recording.messages(); i++) {
        long due = start + in.readLong();
        byte[] key = in.readNBytes(in.readInt());
        byte[] value = in.readNBytes(in.readInt());
        TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
        producer.send(
            new ProducerRecord<>(topic.topic(), key, value),
            (sent, failure) -> late.accumulateAndGet(System.nanoTime() - due, Math::max));
      }
    }
    return late.get();
  }
}

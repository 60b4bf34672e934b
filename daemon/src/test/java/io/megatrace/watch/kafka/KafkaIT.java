package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import io.megatrace.simulate.JobSpec;
import io.megatrace.state.NodeState;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.watch.Beats;
import io.megatrace.watch.Journal;
import io.megatrace.watch.LiveJob;
import io.megatrace.watch.Loopback;
import io.megatrace.watch.WatchProcess;
import io.megatrace.watch.Watcher;
import io.megatrace.watch.kafka.SimulatedMessages.Message;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Daemons and watchers around a real broker. */
class KafkaIT {
  private static final String HANG = "appeared missing-call [2]";
  private static TestBroker broker;

  @TempDir private Path directory;

  @BeforeAll
  static void startBroker(@TempDir Path data) throws Exception {
    broker = new TestBroker(data);
  }

  @AfterAll
  static void stopBroker() {
    broker.close();
  }

  private static WatchProcess watch(String servers, String topic, String... more) throws Exception {
    List<String> arguments =
        new ArrayList<>(List.of("--kafka", servers, "--kafka-topic", topic, "--stall-after", "5s"));
    arguments.addAll(List.of(more));
    return new WatchProcess(arguments, Map.of());
  }

  private static KafkaProducer<byte[], byte[]> producer() {
    var bytes = new ByteArraySerializer();
    return new KafkaProducer<>(Map.of("bootstrap.servers", broker.servers()), bytes, bytes);
  }

  private static boolean judges(int port, int ranks) throws Exception {
    String metrics = Loopback.get(port, "/metrics").body();
    return metrics.contains("megatrace_run_ranks{run=\"llm\"} " + ranks + ".0")
        && metrics.contains("megatrace_watch_source_up 1.0")
        && metrics.contains("megatrace_watch_held_runs 0.0");
  }

  @Test
  void aJobOnTwoNodesOutlivesItsBrokerAndItsWatcher() throws Exception {
    broker.topic("live", 4);
    int port = Loopback.freePort();
    Map<String, String> variables =
        Map.of(
            "NCCL_MEGATRACE_SENSTIME",
            "1000",
            "MEGATRACE_RUN_ID",
            "llm",
            "MEGATRACE_KAFKA_TOPIC",
            "live");
    try (LiveJob job = new LiveJob(directory, 2, variables)) {
      try (WatchProcess watch = watch(broker.servers(), "live", "--metrics", "" + port)) {
        job.node(0).daemon("--kafka", broker.servers());
        var daemon = job.node(1).daemon("--kafka", broker.servers());
        job.start(LiveJob.ENDLESS);
        Loopback.await("both nodes", () -> judges(port, 4));

        outage(job, daemon, port);
        Loopback.await("both nodes again", () -> judges(port, 4));
        assertThat(hangs(watch)).isEmpty();

        job.signal(2, "STOP");
        Loopback.await("the hang", () -> !hangs(watch).isEmpty());
        assertThat(hangs(watch)).containsExactly(HANG);
      }
      try (WatchProcess restarted =
          watch(broker.servers(), "live", "--act-after", "1s", "--exit")) {
        assertThat(restarted.exitStatus()).isEqualTo(1);
        assertThat(hangs(restarted)).containsExactly(HANG);
      }
    }
  }

  /** Kills the broker for longer than --stall-after, and sees the local logs go on meanwhile. */
  private static void outage(LiveJob job, Started daemon, int port) throws Exception {
    broker.stop();
    try {
      int before = job.logged(3);
      Loopback.await("forty more lines", () -> job.logged(3) > before + 40);
      Loopback.await("ill health", () -> Loopback.get(port, "/-/healthy").statusCode() == 503);
      Loopback.await("the daemon's word", () -> daemon.err().contains("cannot publish to Kafka"));
    } finally {
      broker.start();
    }
  }

  /** On a loaded machine the stand-in's ranks really are late now and then. */
  private static List<String> hangs(WatchProcess watch) {
    return watch.notices().stream().filter(line -> !line.matches(".*(pause|straggler).*")).toList();
  }

  @Test
  void variablesAndAPropertiesFileReachABrokerThatNeedsTlsAndSasl() throws Exception {
    broker.topic("secure", 1);
    String right = broker.clientProperties(TestBroker.PASSWORD).toString();
    String wrong = broker.clientProperties("not-the-password").toString();
    Map<String, String> variables =
        Map.of(
            "NCCL_MEGATRACE_SENSTIME",
            "1000",
            "MEGATRACE_KAFKA",
            broker.secureServers(),
            "MEGATRACE_KAFKA_TOPIC",
            "secure",
            "MEGATRACE_KAFKA_CONFIG",
            right);
    try (LiveJob job = new LiveJob(directory, 1, variables);
        WatchProcess watch = watch(broker.secureServers(), "secure", "--kafka-config", right);
        WatchProcess refused = watch(broker.secureServers(), "secure", "--kafka-config", wrong)) {
      job.node(0).daemon();
      job.start("hang");
      watch.await(1);
      job.kill();
      watch.await(2);
      assertThat(watch.notices()).containsExactly(HANG, "cleared missing-call [2]");
      assertThat(refused.exitStatus()).isEqualTo(2);
      assertThat(String.join("\n", refused.errors()))
          .contains("Authentication failed")
          .doesNotContain("not-the-password");
    }
  }

  @Test
  void aNewWatcherFindsANodeThatDiedLongAgoAndSkipsAJobThatIsLongGone() throws Exception {
    KafkaSettings topic = broker.topic("history", 4);
    long start = System.currentTimeMillis() - TimeUnit.MINUTES.toMillis(10);
    JobSpec job = SimulatedMessages.jobThatLosesANode();
    List<Message> messages = new ArrayList<>();
    Beats.Sink sink = (at, host, state) -> messages.add(SimulatedMessages.of(at, host, state));
    job.startingAt(start * 1_000_000);
    var outcome = new Beats(job, "long", 3000, sink).play(Duration.ofMinutes(15));
    new Beats(job.seed(100), "gone", 3000, sink).play(Duration.ofMinutes(6));
    messages.sort(Comparator.comparingLong(Message::at));
    Queue<Message> unsent = new ArrayDeque<>(messages);
    Journal journal = new Journal(Watcher.Clock.SYSTEM);
    try (var producer = producer();
        KafkaSource feed = new KafkaSource(topic, journal.warnings()::add)) {
      assertThat(sendDue(producer, unsent, start)).as("partitions").hasSize(4);
      producer.send(new ProducerRecord<>("history", null, null));
      producer.send(new ProducerRecord<>("history", null, "rubbish".getBytes()));
      Watcher watcher = journal.watch(feed, Journal.POLICY);
      Loopback.await(
          "a finding and its action",
          () -> {
            sendDue(producer, unsent, start);
            watcher.step();
            return journal.notices().size() >= 2;
          });
      String finding = " dead-rank " + outcome.truth().orElseThrow().culprits();
      assertThat(journal.notices())
          .containsExactly("long appeared" + finding, "long action" + finding);
      assertThat(feed.rejected()).isEqualTo(2);
    }
  }

  /** Sends the messages whose time has come, stamped with it, and returns their partitions. */
  private static Set<Integer> sendDue(
      KafkaProducer<byte[], byte[]> producer, Queue<Message> unsent, long start) {
    Set<Integer> partitions = ConcurrentHashMap.newKeySet();
    long due = TimeUnit.MILLISECONDS.toNanos(System.currentTimeMillis() - start);
    while (!unsent.isEmpty() && unsent.peek().at() <= due) {
      Message message = unsent.remove();
      long time = start + TimeUnit.NANOSECONDS.toMillis(message.at());
      producer.send(
          new ProducerRecord<>("history", null, time, message.key(), message.value()),
          (sent, failure) -> partitions.add(sent.partition()));
    }
    producer.flush();
    return partitions;
  }

  @Test
  void aMistypedTopicIsAnErrorAndIsNotCreated() throws Exception {
    try (WatchProcess watch = watch(broker.servers(), "megatrace-staets")) {
      assertThat(watch.exitStatus()).isEqualTo(2);
      assertThat(watch.errors()).last().asString().contains("there is no topic megatrace-staets");
    }
  }

  @ParameterizedTest
  @CsvSource({"request.timeout.ms, 60000", "linger.ms, 600000", "delivery.timeout.ms, 4000"})
  void aSitesOwnTimesDoNotStopThePublisher(String key, String value) throws Exception {
    KafkaSettings topic = new KafkaSettings(broker.servers(), key, Map.of(key, value));
    broker.topic(key, 1);
    NodeState state = new NodeState("run", "n", "n", 1, 3000, false, List.of());
    try (StatePublisher publisher = new StatePublisher(topic)) {
      publisher.publish(state, new byte[1], TestRuns.settings(directory, "run"));
      Loopback.await("the state", () -> publisher.sentBytes() > 0);
      assertThat(publisher.up()).isTrue();
    }
  }

  @Test
  void aStateThatTheBrokerFindsTooLargeArrivesAsAHeader() throws Exception {
    broker.topic("large", 1);
    KafkaSettings topic =
        new KafkaSettings(broker.servers(), "large", Map.of("max.request.size", "8000000"));
    NodeState state =
        new NodeState(
            "big", "n", "n", System.currentTimeMillis() * 1_000_000, 3000, false, List.of());
    List<String> warnings = new ArrayList<>();
    try (StatePublisher publisher = new StatePublisher(topic);
        KafkaSource feed = new KafkaSource(topic, warnings::add)) {
      publisher.publish(state, new byte[2 << 20], TestRuns.settings(directory, "big"));
      Loopback.await(
          "the header", () -> feed.poll().stream().anyMatch(job -> job.states().isEmpty()));
      assertThat(warnings).singleElement().asString().contains("too large for the broker");
    }
  }
}

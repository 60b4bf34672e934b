package io.megatrace.watch.kafka;

import io.megatrace.watch.Loopback;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import kafka.Kafka;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;

/** A real one-node KRaft broker on loopback, in a process of its own so that it can be killed. */
public final class TestBroker implements AutoCloseable {
  /** The one account of the listener that needs TLS and SASL. */
  public static final String USER = "trainer";

  /** Its password, and that of the key store. */
  public static final String PASSWORD = "only-for-this-test";

  private static final String CONFIG =
      """
      process.roles=broker,controller
      node.id=1
      controller.quorum.voters=1@127.0.0.1:%2$d
      controller.listener.names=CONTROLLER
      listeners=PLAINTEXT://127.0.0.1:%1$d,CONTROLLER://127.0.0.1:%2$d,SASL_SSL://127.0.0.1:%3$d
      listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
      log.dirs=%4$s/data
      num.partitions=4
      log.cleaner.enable=false
      broker.heartbeat.interval.ms=500
      broker.session.timeout.ms=6000
      ssl.keystore.location=%4$s/keys.p12
      ssl.keystore.type=PKCS12
      ssl.keystore.password=%6$s
      sasl.enabled.mechanisms=PLAIN
      listener.name.sasl_ssl.plain.sasl.jaas.config=\
      org.apache.kafka.common.security.plain.PlainLoginModule required user_%5$s="%6$s";
      """;

  private final Path directory;
  private final int port = Loopback.freePort();
  private final int securePort = Loopback.freePort();
  private final String clusterId = Uuid.randomUuid().toString();
  private Process process;

  /** Starts a broker that keeps its data under {@code directory}. */
  public TestBroker(Path directory) throws IOException, InterruptedException {
    this.directory = Files.createDirectories(directory);
    makeKeys();
    Files.writeString(
        config(),
        CONFIG.formatted(port, Loopback.freePort(), securePort, directory, USER, PASSWORD));
    start();
  }

  /** The broker's process: formats the storage if it is new, and serves until its input closes. */
  public static void main(String[] args) {
    Thread orphanGuard = new Thread(TestBroker::haltAtEndOfInput);
    orphanGuard.setDaemon(true);
    orphanGuard.start();
    StorageTool.execute(
        new String[] {"format", "--ignore-formatted", "-c", args[0], "-t", args[1]}, System.out);
    Kafka.main(new String[] {args[0]});
  }

  /** The listener without security. */
  public String servers() {
    return "127.0.0.1:" + port;
  }

  /** The listener that needs TLS and SASL. */
  public String secureServers() {
    return "127.0.0.1:" + securePort;
  }

  /** Writes the properties that a client of the secure listener needs. */
  public Path clientProperties(String password) throws IOException {
    return Files.writeString(
        Files.createTempFile(directory, "client", ".properties"),
        """
        security.protocol=SASL_SSL
        ssl.truststore.location=%s/keys.p12
        ssl.truststore.type=PKCS12
        ssl.truststore.password=%s
        sasl.mechanism=PLAIN
        sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
        username="%s" password="%s";
        """
            .formatted(directory, PASSWORD, USER, password));
  }

  /** Creates a topic, waiting for the broker to come up. */
  public KafkaSettings topic(String name, int partitions) throws Exception {
    Map<String, Object> config =
        Map.of("bootstrap.servers", servers(), "default.api.timeout.ms", "240000");
    try (Admin admin = Admin.create(config)) {
      Future<Void> created =
          admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all();
      Loopback.await("the broker", () -> created.isDone() || !process.isAlive());
      if (!process.isAlive()) {
        admin.close(Duration.ZERO);
        throw new IOException("the broker stopped: " + Files.readString(log()));
      }
      created.get();
    }
    return new KafkaSettings(servers(), name, Map.of());
  }

  /** Starts the broker on the data that it had. It takes some seconds to answer. */
  public void start() throws IOException {
    process =
        Loopback.java(
                List.of("-Xmx512m", "-XX:TieredStopAtLevel=1"),
                TestBroker.class,
                List.of(config().toString(), clusterId))
            .redirectErrorStream(true)
            .redirectOutput(Redirect.appendTo(log().toFile()))
            .start();
  }

  /** The broker's process. */
  public ProcessHandle process() {
    return process.toHandle();
  }

  /** Kills the broker without warning. */
  public void stop() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    stop();
  }

  private Path log() {
    return directory.resolve("broker.log");
  }

  private Path config() {
    return directory.resolve("server.properties");
  }

  private void makeKeys() throws IOException, InterruptedException {
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    String script =
        "\"$0\" -J-XX:TieredStopAtLevel=1 -genkeypair -keyalg EC -dname CN=broker"
            + " -ext san=ip:127.0.0.1 -keystore keys.p12 -storepass \"$1\"";
    Process tool =
        new ProcessBuilder("sh", "-c", script, keytool, PASSWORD)
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(tool.getInputStream().readAllBytes());
    if (tool.waitFor() != 0) {
      throw new IOException("keytool failed: " + output);
    }
  }

  private static void haltAtEndOfInput() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      // The test is gone either way.
    }
    Runtime.getRuntime().halt(1);
  }
}

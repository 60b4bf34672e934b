package io.megatrace.watch.kafka;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where node states travel. It holds no Kafka class, so settings are checked before any is loaded.
 *
 * @param servers {@code host:port} pairs, separated by commas
 * @param client the operator's client properties, such as those for TLS and SASL
 */
public record KafkaSettings(String servers, String topic, Map<String, String> client) {
  /** The topic when none is named. */
  public static final String DEFAULT_TOPIC = "megatrace-states";

  private static final Pattern SERVER = Pattern.compile("\\s*[\\w.%:/\\[\\]-]+:(\\d{1,5})\\s*");
  private static final Pattern TOPIC = Pattern.compile("(?!\\.\\.?$)[A-Za-z0-9._-]{1,249}");
  private static final int MAX_PORT = 65_535;
  private static final int MAX_FILE_BYTES = 1 << 20;

  /** Refuses a list of servers or a topic that no broker could accept. */
  public KafkaSettings {
    for (String server : servers.split(",", -1)) {
      Matcher matcher = SERVER.matcher(server);
      if (!matcher.matches() || Integer.parseInt(matcher.group(1)) > MAX_PORT) {
        throw new IllegalArgumentException(
            "'" + server + "' is not a Kafka server: give HOST:PORT, or several with commas");
      }
    }
    if (!TOPIC.matcher(topic).matches()) {
      throw new IllegalArgumentException(
          "'" + topic + "' is not a Kafka topic: use up to 249 letters, digits, '.', '_' or '-'");
    }
    client = Map.copyOf(client);
  }

  /** Reads a file of client properties. */
  public static Map<String, String> readProperties(Path file) throws IOException {
    Properties properties = new Properties();
    try {
      if (Files.size(file) > MAX_FILE_BYTES) {
        throw new IOException("it is larger than 1 MiB");
      }
      try (InputStream in = Files.newInputStream(file)) {
        properties.load(in);
      }
    } catch (NoSuchFileException e) {
      throw new IOException("the Kafka properties file " + file + " does not exist", e);
    } catch (IOException | IllegalArgumentException e) {
      throw new IOException("cannot read the Kafka properties file " + file + ": " + e, e);
    }
    Map<String, String> values = new HashMap<>();
    properties.stringPropertyNames().forEach(key -> values.put(key, properties.getProperty(key)));
    return values;
  }

  /** A client's configuration: the operator's properties override ours, but for the servers. */
  Map<String, Object> configure(Map<String, String> defaults) {
    Map<String, Object> config = new HashMap<>(defaults);
    config.put("metric.reporters", "");
    config.put("enable.metrics.push", "false");
    // A node must be back well within the time that a watcher allows after an outage.
    config.put("socket.connection.setup.timeout.ms", "5000");
    config.put("socket.connection.setup.timeout.max.ms", "8000");
    config.putAll(client);
    config.put("bootstrap.servers", servers);
    return config;
  }

  /** The innermost cause of a client's failure, which is the one that says what to fix. */
  static String cause(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null) {
      cause = cause.getCause();
    }
    return cause.getClass().getSimpleName() + ": " + cause.getMessage();
  }

  /** Leaves out the properties, which hold passwords. */
  @Override
  public String toString() {
    return "topic " + topic + " at " + servers;
  }
}

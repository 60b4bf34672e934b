package io.megatrace.cli;

import io.megatrace.text.PathNames;
import io.megatrace.watch.kafka.KafkaSettings;
import java.io.IOException;
import java.util.Map;
import picocli.CommandLine.Option;

/** The options that the publishing daemon and the watcher share. */
final class KafkaOptions {
  @Option(
      names = "--kafka-topic",
      paramLabel = "TOPIC",
      description = "Default: $$MEGATRACE_KAFKA_TOPIC, or " + KafkaSettings.DEFAULT_TOPIC + ".")
  private String topic;

  @Option(
      names = "--kafka-config",
      paramLabel = "FILE",
      description = "Client properties, as for TLS and SASL. Default: $$MEGATRACE_KAFKA_CONFIG.")
  private String config;

  KafkaSettings settings(String servers) throws IOException {
    String file = orVariable(config, "MEGATRACE_KAFKA_CONFIG");
    String name = orVariable(topic, "MEGATRACE_KAFKA_TOPIC");
    return new KafkaSettings(
        servers,
        name == null ? KafkaSettings.DEFAULT_TOPIC : name,
        file == null ? Map.of() : KafkaSettings.readProperties(PathNames.of(file)));
  }

  /** Refuses these options when there are no servers for them to apply to. */
  void requireUnused() {
    if (topic != null || config != null) {
      throw new IllegalArgumentException("--kafka-topic and --kafka-config need --kafka SERVERS");
    }
  }

  /** The option's value, else the variable's unless that is empty, else null. */
  static String orVariable(String option, String variable) {
    String value = System.getenv(variable);
    return option != null || value == null || value.isEmpty() ? option : value;
  }
}

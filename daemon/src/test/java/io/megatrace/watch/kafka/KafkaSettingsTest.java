package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KafkaSettingsTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "broker", "a:1,", "a:99999", "a b:1"})
  void refusesWhatIsNoServer(String servers) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new KafkaSettings(servers, "t", Map.of()))
        .withMessageContaining("HOST:PORT");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "..", "a/b"})
  void refusesWhatIsNoTopic(String topic) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new KafkaSettings("a:1, [::1]:2", topic, Map.of()))
        .withMessageContaining("topic");
  }

  @Test
  void theFileOverridesDefaultsButNotTheServersAndIsNeverShown(@TempDir Path directory)
      throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("p"), "acks=all\nbootstrap.servers=b:2\nssl.key.password=secret");
    KafkaSettings settings = new KafkaSettings("a:1", "t", KafkaSettings.readProperties(file));
    assertThat(settings.configure(Map.of("acks", "1")))
        .containsEntry("acks", "all")
        .containsEntry("bootstrap.servers", "a:1");
    assertThat(settings).hasToString("topic t at a:1");
  }

  @Test
  void aBadFileIsNamed(@TempDir Path directory) throws IOException {
    Path malformed = Files.writeString(directory.resolve("malformed"), "a=\\uZZ");
    Path large = Files.write(directory.resolve("large"), new byte[2 << 20]);
    for (Path file : new Path[] {malformed, large, directory, directory.resolve("absent")}) {
      assertThatIOException()
          .isThrownBy(() -> KafkaSettings.readProperties(file))
          .withMessageContaining(file.toString());
    }
  }
}

package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class SubprocessTest {
  @Test
  void givesWhatWasPrinted() throws Exception {
    assertThat(
            Subprocess.run(
                List.of("sh", "-c", "echo out; echo err >&2; exit 3"), Duration.ofMinutes(1)))
        .isEqualTo(new Subprocess.Printed(3, "out\n", "err\n"));
  }

  @Test
  void givesUpAtTheDeadline() {
    assertThatThrownBy(() -> Subprocess.run(List.of("sleep", "600"), Duration.ofSeconds(1)))
        .hasMessage("it did not answer within 1 s");
  }
}

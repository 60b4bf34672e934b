package io.megatrace.store.ranklog;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.service.RandomRuns;
import io.megatrace.service.Workload;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineFormatterTest {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRunHasTheLinesOfItsCalls(boolean prefixed) {
    Path logs = Path.of("/logs");
    JobSettings settings =
        new JobSettings(logs, logs, 3000, prefixed, 1, "ERROR", "", "", Event.UNKNOWN, Map.of());
    LineFormatter formatter = new LineFormatter(settings, Workload.info(1, 0, 2));
    for (int seed = 0; seed < 200; seed++) {
      RandomRuns runs = new RandomRuns(seed);
      for (int i = 0; i < 20; i++) {
        RandomRuns.Sample sample = runs.next();
        LineBuffer whole = new LineBuffer();
        LineBuffer apart = new LineBuffer();

        formatter.format(sample.run(), 3, whole);
        sample.calls().forEach(call -> formatter.format(call.operation(), 3, apart));

        assertThat(text(whole)).as("seed %d, run %d", seed, i).isEqualTo(text(apart));
      }
    }
  }

  private static String text(LineBuffer buffer) {
    return new String(buffer.bytes(), 0, buffer.size(), StandardCharsets.UTF_8);
  }
}

package io.megatrace.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Mangled text logs give a verdict or a refusal that names the place, and nothing else. */
@Tag("slow")
class TextLogFuzzTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 400);

  @TempDir Path directory;

  @Test
  @Timeout(600)
  void survivesMutations() throws IOException {
    Map<Integer, List<Event>> job = JobSimulator.events(JobSpec.of(1, 2, 2).steps(3));
    int verdicts = 0;
    for (int seed = 0; seed < ROUNDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      LineLayout layout = LineLayout.values()[seed % LineLayout.values().length];
      for (int rank : job.keySet()) {
        String text = MangledText.of(layout.lines(rank, job.get(rank)), random);
        Files.writeString(LineLayout.file(directory, rank), text, ISO_8859_1);
      }
      try {
        Sources.states(directory).diagnose(Thresholds.DEFAULT);
        verdicts++;
      } catch (IOException refusal) {
        assertThat(refusal).hasMessageContaining(directory.toString());
      } catch (RuntimeException crash) {
        throw new AssertionError("seed " + seed, crash);
      }
    }
    assertThat(verdicts).isGreaterThan(ROUNDS * 9 / 10);
  }
}

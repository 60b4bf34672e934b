package io.megatrace.source;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.format.legacy.Layout;
import io.megatrace.simulate.Job;
import io.megatrace.simulate.JobSimulator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Mangled text logs give a verdict or a refusal that names the place, and nothing else. */
class TextLogFuzzTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 400);
  private static final List<String> PIECES =
      List.of(
          "[",
          "]",
          " ",
          "\n",
          "\0",
          "-",
          ".",
          "[Rank ",
          "[Rank 16777215] ",
          "999999999999999999",
          "99999999999999999999999",
          " peer 9999999 ",
          " opCount 0 ",
          " groupHash 0x",
          "\u001f\u008b",
          "\u00ff\u00fe",
          "(\u00b5/\u00fd");

  @TempDir Path directory;

  @Test
  @Timeout(600)
  void survivesMutations() throws IOException {
    Map<Integer, List<Event>> job = JobSimulator.events(Job.of(1, 2, 2).steps(3));
    int verdicts = 0;
    for (int seed = 0; seed < ROUNDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      Layout layout = Layout.values()[seed % Layout.values().length];
      for (int rank : job.keySet()) {
        StringBuilder text =
            new StringBuilder(String.join("\n", layout.lines(rank, job.get(rank))));
        for (int left = random.nextInt(25); left > 0 && text.length() > 0; left--) {
          mutate(text, random);
        }
        Files.writeString(Layout.file(directory, rank), text, ISO_8859_1);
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

  private static void mutate(StringBuilder text, SplittableRandom random) {
    int at = random.nextInt(50) == 0 ? 0 : random.nextInt(text.length());
    int end = Math.min(text.length(), at + 1 + random.nextInt(400));
    String piece = PIECES.get(random.nextInt(PIECES.size()));
    switch (random.nextInt(8)) {
      case 0 -> text.setCharAt(at, (char) random.nextInt(256));
      case 1 -> text.delete(at, end);
      case 2 -> text.insert(random.nextInt(text.length()), text.substring(at, end));
      case 3 -> text.insert(at, piece);
      case 4 -> text.setLength(random.nextInt(10) == 0 ? at : text.length() - 1);
      case 5 -> {
        int word = text.indexOf(" ", at) + 1;
        text.replace(word, Math.max(word, text.indexOf(" ", word)), piece);
      }
      default -> text.setCharAt(at, (char) ('0' + random.nextInt(10)));
    }
  }
}

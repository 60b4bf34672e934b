package io.megatrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The steps of real jobs, which a release stored that knew nothing of steps. */
class RecordedStepsTest {
  @TempDir static Path root;

  @BeforeAll
  static void unpack() throws IOException {
    Recordings.unpack("steps-state-1.zip", root);
  }

  /** Both outputs of a command line in which {@code @} stands for the recordings' folder. */
  private static String run(String line) {
    StringWriter out = new StringWriter();
    PrintWriter both = new PrintWriter(out);
    Megatrace.commandLine()
        .setOut(both)
        .setErr(both)
        .execute(line.replace("@", root + "/").split(" "));
    both.flush();
    return out.toString();
  }

  private static JsonNode json(String line) throws IOException {
    return new ObjectMapper().readTree(run(line));
  }

  @ParameterizedTest
  @CsvSource({"ddp, 60, 0.058, data", "moe, 40, 0.0355, expert", "pipeline, 20, 0.0545, pipeline"})
  void statsFindsTheStepsAndTheRole(String job, int count, double seconds, String role)
      throws IOException {
    JsonNode stats = json("stats --json @" + job);

    assertThat(stats.at("/steps/count").asInt()).isEqualTo(count);
    assertThat(stats.at("/steps/median_seconds").asDouble())
        .isCloseTo(seconds, withinPercentage(2));
    assertThat(stats.at("/communicators/0/name").asText()).isEqualTo("world");
    assertThat(stats.at("/communicators/0/role").asText()).isEqualTo(role);
    assertThat(json("diagnose --json @" + job).get("findings")).isEmpty();
  }

  @Test
  void statsBreaksDownByRankAndHost() throws IOException {
    assertThat(json("stats --json --by rank @pipeline").get("by_rank"))
        .map(rank -> rank.get("count").asInt())
        .startsWith(184, 348);
    assertThat(run("stats --by host @ddp"))
        .contains("60 steps, median 58 ms")
        .containsPattern("0-3 +500 ");
  }

  @Test
  void aFindingHasItsStepAndTheNameThatEveryViewUses() throws IOException {
    JsonNode finding = json("diagnose --json --stall-after 4s @fsdp-host-stall").at("/findings/0");
    String name = finding.get("comm_short_name").asText();
    String hash =
        "groupHash " + Long.parseUnsignedLong(finding.get("comm").asText().substring(2), 16);
    run("report --stall-after 4s -o @report.html @fsdp-host-stall");

    assertThat(finding.get("step").asInt()).isBetween(11, 12);
    assertThat(name).isIn("r2-3", "r1-3/2");
    assertThat(run("diagnose --stall-after 4s @fsdp-host-stall"))
        .contains(name + " (ranks", hash)
        .containsPattern("since +step 1[12], ");
    assertThat(run("stats @fsdp-host-stall")).contains(name + " (ranks", hash);
    assertThat(Files.readString(root.resolve("report.html")))
        .contains(name + " (ranks", "11 steps, median 149 ms");
  }
}

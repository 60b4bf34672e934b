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
    Recordings.unpack("comparison.zip", root.resolve("planted"));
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
  @CsvSource({"host, 1.097", "gpu, 1.093"})
  void compareFindsATenthThatWasPlantedInARealJob(String where, double ratio) throws IOException {
    JsonNode found = json("compare --json @planted/nowhere @planted/" + where);

    assertThat(found.get("cause").asText()).isEqualTo(where);
    assertThat(found.get("step_ratio").asDouble()).isBetween(ratio - 0.005, ratio + 0.005);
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

  @Test
  void compareNamesTheCallsThatOnlyOneRunMakes() throws IOException {
    assertThat(json("compare --json @ddp @moe").get("step_ratio").asDouble())
        .isCloseTo(0.0355 / 0.058, withinPercentage(3));
    assertThat(run("compare @ddp @moe"))
        .containsPattern("world +AlltoAll +0 -> 1 ")
        .contains("NCCL's settings are not compared");
    assertThat(json("compare --json @ddp @ddp").get("calls")).isEmpty();
  }

  @Test
  void everyVerbTakesRanksAndTimes() throws IOException {
    JsonNode part = json("stats --json --ranks 1-2 --from 2s --to 3s @ddp");
    run("export --format csv --rank 3 --from 2s --to 3s -o @part.csv @ddp");

    assertThat(part.get("ranks").asInt()).isEqualTo(2);
    assertThat(part.at("/steps/count").asInt()).isBetween(17, 18);
    assertThat(part.at("/communicators/0/ranks")).hasSize(4);
    assertThat(Files.readAllLines(root.resolve("part.csv"))).hasSizeBetween(35, 37);
    assertThat(run("top --ranks 2-9 @ddp").lines().filter(line -> line.contains("AllReduce")))
        .hasSize(2);
    assertThat(run("diagnose --ranks 0 --stall-after 4s @fsdp-host-stall"))
        .contains("missing-call");
    assertThat(run("stats --ranks 4-7 @ddp"))
        .contains("none of those ranks is in the run, which has 0-3");
    assertThat(run("stats --from 1h @ddp")).contains("leave nothing of a run");
  }

  @Test
  void withNoVerbItPrintsTheHelp() {
    StringWriter out = new StringWriter();

    assertThat(Megatrace.commandLine().setOut(new PrintWriter(out)).execute()).isZero();
    assertThat(out.toString()).contains("Usage: megatrace", "compare");
  }
}

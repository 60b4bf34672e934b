package io.megatrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.diagnose.Scene;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiagnoseCommandTest {
  private static final String HOSTILE = "\u001b[2J\n\"\u202e";

  @TempDir private Path logs;
  private final Scene scene = Scene.started(4, Scene.CALLS);
  private StringWriter out;
  private StringWriter err;

  private int diagnose(String... options) {
    List<String> arguments = new ArrayList<>(List.of("diagnose", logs.toString()));
    arguments.addAll(List.of(options));
    out = new StringWriter();
    err = new StringWriter();
    return Megatrace.commandLine()
        .setOut(new PrintWriter(out))
        .setErr(new PrintWriter(err))
        .execute(arguments.toArray(String[]::new));
  }

  private void writeHang() throws IOException {
    scene.rank(2).mark(HOSTILE, "");
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3).pass(30).killAll();
    TestRuns.write(logs, scene.events());
  }

  @Test
  void jsonHasTheFindingAndTheNotes() throws IOException {
    writeHang();

    assertThat(diagnose("--json")).isEqualTo(1);
    JsonNode verdict = new ObjectMapper().readTree(out.toString());
    JsonNode finding = verdict.at("/findings/0");
    assertThat(finding.get("kind").asText()).isEqualTo("missing-call");
    assertThat(finding.get("culprits").toString()).isEqualTo("[2]");
    assertThat(finding.get("waiting").toString()).isEqualTo("[0,1,3]");
    assertThat(finding.get("summary").asText()).contains(HOSTILE);
    assertThat(finding.get("duration_seconds").asDouble()).isEqualTo(30);
    assertThat(finding.get("comm").asText()).isEqualTo("0x00000000000000a0");
    assertThat(finding.at("/where/0/pid").asInt()).isEqualTo(4002);
    assertThat(verdict.at("/notes/0").asText()).contains("GPU state is unknown");
    assertThat(out.toString().strip()).matches("[ -~]*");
  }

  @Test
  void textKeepsWhatTheJobNamedAsText() throws IOException {
    writeHang();

    assertThat(diagnose()).isEqualTo(1);
    assertThat(out.toString())
        .startsWith("missing-call: Rank 2 never called")
        .contains("\\x1b[2J\\n")
        .matches("[ -~\n]*");
  }

  @Test
  void thresholdsDecide() throws IOException {
    writeHang();

    assertThat(diagnose("--stall-after", "1m")).isZero();
    assertThat(out.toString()).startsWith("No finding.").contains("less than --stall-after");
    assertThat(diagnose("--stall-after", "1m", "--silent-after", "20s")).isEqualTo(1);
    assertThat(out.toString()).startsWith("silent: ");
  }

  @Test
  void anOldMismatchIsNamedFromTheStoredHistory() throws IOException {
    scene.all(rank -> rank.allReduce(scene.world, rank.number() == 1 ? 7 : 8));
    TestRuns.write(logs, scene.steps(scene.world, 2000).killAll().events());

    assertThat(diagnose()).isEqualTo(1);
    assertThat(out.toString()).startsWith("mismatch: Rank 1 differs in the count of AllReduce #3:");
  }

  @Test
  void aStragglerThatRecoveredLongAgoIsFoundInTheStoredHistory() throws IOException {
    for (int step = 0; step < 2000; step++) {
      scene.pass(0.1).each(rank -> rank.allReduce(scene.world, 8), 0, 2, 3);
      scene.pass(step >= 200 && step < 500 ? 0.08 : 0).rank(1).allReduce(scene.world, 8);
    }
    TestRuns.write(logs, scene.killAll().events());

    assertThat(diagnose()).isEqualTo(1);
    assertThat(out.toString()).startsWith("straggler: Rank 1 ");
  }

  @Test
  void fromAndToChooseWhereSlowdownsAreSought() throws IOException {
    for (int step = 0; step < 900; step++) {
      int late = step < 450 ? 1 : 3;
      scene.pass(0.1).each(rank -> rank.allReduce(scene.world, 8), 0, 2, 4 - late);
      scene
          .pass(step % 450 >= 200 && step % 450 < 300 ? 0.1 : 0)
          .rank(late)
          .allReduce(scene.world, 8);
    }
    TestRuns.write(logs, scene.killAll().events());

    assertThat(diagnose("--to", "50s")).isEqualTo(1);
    assertThat(out.toString()).startsWith("straggler: Rank 1 ").doesNotContain("Rank 3");
    assertThat(diagnose("--from", "-50s")).isEqualTo(1);
    assertThat(out.toString())
        .startsWith("straggler: Rank 3 ")
        .contains("from 1 min 1")
        .doesNotContain("Rank 1");
    assertThat(diagnose("--from", "42s", "--to", "70s")).isZero();
    assertThat(diagnose("--from", "1h")).isEqualTo(2);
    assertThat(err.toString()).contains("leave nothing of a run that lasts 1 min");
  }

  @Test
  void anEmptyDirectoryExitsTwoAndSaysWhy() {
    assertThat(diagnose("--json")).isEqualTo(2);
    assertThat(out.toString()).isEmpty();
    assertThat(err.toString()).contains(logs.toString());
  }

  @Test
  void onlyLongWorkShowsProgressAndTheLineIsCleared() {
    StringWriter terminal = new StringWriter();
    AtomicLong clock = new AtomicLong();
    try (ProgressLine progress =
        new ProgressLine(new PrintWriter(terminal), "Reading", clock::get)) {
      progress.accept(0.1);
      clock.set(1_000_000_000);
      progress.accept(0.5);
      progress.accept(0.501);
    }
    assertThat(terminal.toString()).isEqualTo("\rReading 50%\r            \r");
  }

  @Test
  void ranksThatTheRunLacksAreRefused() throws IOException {
    writeHang();

    assertThat(diagnose("--ranks", "3-9")).isEqualTo(1);
    assertThat(diagnose("--ranks", "9")).isEqualTo(2);
    assertThat(err.toString()).contains("which has 0-3");
  }

  @Test
  void textLogsThatCouldHideAHangSaySoFirst() throws IOException {
    String call =
        "[1755877674.%d00000000] [Rank %d] Fun AllReduce Data 8 stream 0x1 opCount %d groupHash 7\n";
    String doubt = "No finding, but a hang cannot be ruled out: ";
    Files.writeString(
        logs.resolve("rank_0.log"), call.formatted(1, 0, 0) + call.formatted(2, 0, 1));
    assertThat(diagnose()).isZero();
    assertThat(out.toString()).startsWith(doubt + "there are logs of rank 0 only.");

    Files.writeString(logs.resolve("rank_1.log"), call.formatted(1, 1, 0));
    assertThat(diagnose()).isZero();
    assertThat(out.toString()).startsWith(doubt + "the last calls are not in the log of rank 1.");

    Files.writeString(
        logs.resolve("rank_1.log"), call.formatted(1, 1, 0) + call.formatted(2, 1, 1));
    assertThat(diagnose()).isZero();
    assertThat(out.toString()).startsWith("No finding.");
  }
}

package io.megatrace.view.top;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.cli.Megatrace;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.view.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives the real command in a real terminal. */
@Tag("slow")
class TopTest {
  private static final Predicate<String> DRAWN = screen -> screen.contains("q quits");

  @TempDir Path scratch;
  private Path logs;
  private Tmux terminal;

  @BeforeEach
  void openTerminal() throws IOException {
    logs = scratch.resolve("logs");
    Files.writeString(
        scratch.resolve("megatrace"),
        "exec '%s' -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp '%s' %s \"$@\"\n"
            .formatted(
                Path.of(System.getProperty("java.home"), "bin", "java"),
                System.getProperty("java.class.path"),
                Megatrace.class.getName()));
    terminal = new Tmux(scratch, 120, 20);
    terminal.type("cd '" + scratch + "'; clear");
  }

  @AfterEach
  void closeTerminal() throws IOException {
    if (terminal != null) {
      terminal.close();
    }
  }

  @Test
  void showsTheCulpritFirstThenScrollsResizesAndFollowsTheNewestRun() throws Exception {
    Runs.write(logs, JobSpec.of(40, 1, 1).steps(6).plant(FindingKind.MISSING_CALL, 27));
    terminal.type("sh megatrace top logs");

    String screen = terminal.await(DRAWN);
    assertThat(screen)
        .containsSubsequence("40 ranks", "missing-call", "RANK", "CULPRIT", "waiting");
    assertThat(rows(screen).get(0)).matches(" *27 +CULPRIT .*AllReduce #\\d+ .* [1-9]\\d* +0");
    assertThat(terminal.screenWithStyles()).contains("\u001b[31m");

    terminal.press("Down");
    terminal.await(s -> s.contains("rows 2-") && !s.contains("CULPRIT"));
    terminal.press("End");
    terminal.await(s -> s.contains("-40 of 40"));

    terminal.resize(56, 60);
    screen = terminal.await(s -> DRAWN.test(s) && rows(s).size() == 40);
    assertThat(screen).doesNotContain("HOST").contains("LAST OPERATION", "BEHIND");
    terminal.resize(3, 2);
    terminal.await(s -> s.startsWith("40~"));
    terminal.resize(120, 20);

    long anHourLater = JobSimulator.START + Duration.ofHours(1).toNanos();
    Runs.write(logs, JobSpec.of(4, 1, 1).steps(6).seed(2).startingAt(anHourLater));
    terminal.await(s -> s.contains("No finding") && rows(s).size() == 4 && s.contains("HOST"));
    Files.move(logs, scratch.resolve("gone"));
    assertThat(rows(terminal.await(s -> s.contains("not updated")))).hasSize(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"q", "C-c", "SIGTERM"})
  void restoresTheTerminalHoweverItEnds(String ending) throws Exception {
    Runs.write(logs, JobSpec.of(4, 1, 1).steps(4));
    terminal.type(
        "trap : INT; stty -g >before; sh megatrace top logs; s=$?; stty -g >after; echo"
            + " status=$s.");
    terminal.await(DRAWN);
    assertThat(terminal.fact("alternate_on")).isEqualTo("1");

    if (ending.equals("SIGTERM")) {
      terminal.shell().children().forEach(ProcessHandle::destroy);
    } else {
      terminal.press(ending);
    }

    String screen = terminal.await(s -> s.matches("(?s).*status=\\d+\\..*"));
    assertThat(screen).contains(ending.equals("SIGTERM") ? "status=143." : "status=0.");
    assertThat(screen).doesNotContain("RANK", "Exception");
    assertThat(terminal.fact("alternate_on")).isEqualTo("0");
    assertThat(terminal.fact("cursor_flag")).isEqualTo("1");
    assertThat(scratch.resolve("after")).hasSameTextualContentAs(scratch.resolve("before"));
  }

  @Test
  void withNoColorNothingIsStyledAndNamesStayText() throws Exception {
    Runs.write(
        logs, JobSpec.of(4, 1, 1).steps(6).plant(FindingKind.MISSING_CALL, 2), Runs::hostile);
    terminal.resize(240, 20);
    terminal.type("NO_COLOR=1 sh megatrace top logs");

    assertThat(rows(terminal.await(DRAWN)))
        .hasSize(4)
        .allMatch(r -> r.contains(Runs.HOSTILE_SHOWN));
    assertThat(terminal.screenWithStyles()).doesNotContain("\u001b");
    assertThat(terminal.fact("pane_title")).isNotEqualTo("x");
  }

  @ParameterizedTest
  @ValueSource(strings = {"sh megatrace top logs | tee table", "TERM=dumb sh megatrace top logs"})
  void withoutAScreenItPrintsOneTableAndEnds(String command) throws Exception {
    Runs.textLogs(logs);
    terminal.type(command + "; echo status=$?.");

    String screen = terminal.await(s -> s.contains("status=0."));
    assertThat(rows(screen)).hasSize(3);
    assertThat(rows(screen).get(0))
        .matches(" *1 +CULPRIT +no\ufffd\ufffdde +AllReduce #19 .* 3 +0");
    if (command.contains("tee")) {
      assertThat(Files.readString(scratch.resolve("table"))).doesNotContain("\u001b", "q quits");
    }
  }

  private static List<String> rows(String screen) {
    return screen.lines().filter(line -> line.matches(" +\\d+  .*")).toList();
  }
}

package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SubprocessTest {
  @Test
  void givesWhatWasPrinted() throws Exception {
    assertThat(
            Subprocess.run(
                List.of("sh", "-c", "echo out; echo err >&2; exit 3"), Duration.ofMinutes(1)))
        .isEqualTo(new Subprocess.Printed(3, "out\n", "err\n"));
  }

  @Test
  void givesUpAtTheDeadlineAndEndsTheProgramsChildren(@TempDir Path directory) throws Exception {
    Path pid = directory.resolve("pid");
    List<String> wrapper = List.of("sh", "-c", "sleep 600 & echo $! >$0; wait", pid.toString());

    assertThatThrownBy(() -> Subprocess.run(wrapper, Duration.ofSeconds(2)))
        .hasMessage("it did not answer within 2 s");

    ProcEntry child = ProcEntry.of(Long.parseLong(Files.readString(pid).strip()));
    Programs.await(() -> child.text("cmdline"), String::isEmpty);
  }

  @Test
  void namesAProgramThatIsMissing() {
    assertThatThrownBy(() -> Subprocess.run(List.of("no-such-program"), Duration.ofMinutes(1)))
        .hasMessageStartingWith("no-such-program cannot be run: ");
  }
}

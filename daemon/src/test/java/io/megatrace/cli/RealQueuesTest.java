package io.megatrace.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The raw queues of real jobs at the default detail, through today's daemon and diagnosis. */
class RealQueuesTest {
  /** Where a control file's settings begin. */
  private static final int SETTINGS = 4096;

  private static final String[] RELEASES = {"2.28.9", "2.32.3"};

  @TempDir static Path kept;
  @TempDir Path work;

  @BeforeAll
  static void unpack() throws IOException {
    Recordings.unpack("gpu-check-queue-format-3.zip", kept);
  }

  @ParameterizedTest
  @CsvSource({
    "ddp-stall, gpu-stall [1]",
    "fsdp-tp-stall, gpu-stall [1]",
    "1f1b-stall, gpu-stall [1]",
    "experts-stall, gpu-stall [1]",
    "jax-stall, gpu-stall [1]",
    "graph-loop-stop, missing-call [1]",
    "ddp-slow, straggler [1]",
    "experts-slow, straggler [1]"
  })
  void aPlantedFaultHasOneCulprit(String check, String finding) throws IOException {
    for (String release : RELEASES) {
      assertThat(Recordings.findings(verdict(release, check))).as(release).isEqualTo(finding);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ddp",
        "fsdp-tp",
        "1f1b",
        "experts",
        "jax",
        "graph-loop",
        "compile",
        "trainer",
        "lightning"
      })
  void aHealthyJobIsSeenToBeWell(String check) throws IOException {
    for (String release : RELEASES) {
      JsonNode verdict = verdict(release, check);
      assertThat(verdict.get("findings")).as(release).isEmpty();
      assertThat(verdict.get("doubt").isNull()).as("%s", verdict).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"plugin-stall", "non-blocking-stall"})
  void aStallIsNamedHoweverTheCallsAreMade(String check) throws IOException {
    assertThat(Recordings.findings(verdict("2.28.9", check))).isEqualTo("gpu-stall [1]");
  }

  @Test
  void aFailedAssertionIsEvidence() throws IOException {
    JsonNode verdict = verdict("2.28.9", "assertion");

    assertThat(Recordings.findings(verdict)).isEqualTo("dead-rank [1]");
    assertThat(verdict.at("/findings/0/evidence").toString()).contains("710");
  }

  private JsonNode verdict(String release, String check) throws IOException {
    Path job = work.resolve(release);
    Path queues = job.resolve("queues");
    Recordings.unpack(Files.newInputStream(kept.resolve(release).resolve(check + ".zip")), queues);
    try (DirectoryStream<Path> processes = Files.newDirectoryStream(queues)) {
      for (Path process : processes) {
        move(process.resolve("control"), job);
      }
    }
    assertThat(Megatrace.commandLine().execute("daemon", "--once", "--queue-dir=" + queues))
        .isZero();
    return Recordings.verdict(job.resolve("logs"));
  }

  /** A kept queue says that its job ran in {@code /job}. */
  private static void move(Path control, Path directory) throws IOException {
    byte[] bytes = Files.readAllBytes(control);
    int length = new String(bytes, ISO_8859_1).indexOf("\0\0", SETTINGS) - SETTINGS;
    byte[] settings =
        new String(bytes, SETTINGS, length, UTF_8)
            .replace("=/job", "=" + directory)
            .getBytes(UTF_8);
    System.arraycopy(settings, 0, bytes, SETTINGS, settings.length);
    Files.write(control, bytes);
  }
}

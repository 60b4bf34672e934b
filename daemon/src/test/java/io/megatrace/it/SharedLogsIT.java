package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.megatrace.it.TracedJob.Started;
import io.megatrace.queue.QueueSurvey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two users and one log directory. Only root can be both. */
class SharedLogsIT extends JobFixture {
  private static final int GROUP = 54_000;
  private static final int FIRST = 54_321;
  private static final int SECOND = 54_322;
  private static final String COMMAND = TracedJob.HOME.resolve("bin/megatrace").toString();

  @BeforeEach
  void admitOthers() throws Exception {
    boolean possible =
        QueueSurvey.user() == 0 && as(FIRST, "022", "test", "-x", COMMAND).status() == 0;
    assumeTrue(
        possible || System.getenv("CI") != null, "it needs root, and a tree that all can read");
    Files.setAttribute(job.directory(), "unix:mode", 01777);
  }

  @ParameterizedTest
  @CsvSource({"2775, 002", "2775, 022", "2770, 077", "775, 022", "3775, 002", "1777, 022"})
  void aGroupSharesIt(String mode, String umask) throws Exception {
    makeLogs(mode);
    // A job that is still running keeps the folder of checkpoints in being.
    Started first =
        sim(FIRST, umask, "allreduce 8; print ready; sleep 1000s").awaitOutput("ready", 1);
    as(FIRST, umask, COMMAND, "daemon", "--once").succeed();
    assertThat(job.logs().resolve(".resume")).isDirectory();

    assertThat(as(SECOND, umask, COMMAND, "doctor").succeed().out()).containsPattern("OK +logs");
    Started second = as(SECOND, umask, COMMAND, "run", SIM_JOB, "-n", "1", "allreduce 99; sync");

    assertThat(second.succeed().err())
        .contains("No finding.", "run: run~2")
        .doesNotContain("Cannot write", "Cannot clear");
    assertThat(job.logs().resolve("runs/run~2/rank_0.log")).content().contains("Data 99");
    assertThat(job.logs()).isDirectoryNotContaining("glob:**/.link-*");
    first.kill();
    assertThat(as(FIRST, umask, COMMAND, "daemon", "--once").succeed().err())
        .doesNotContain("Cannot write", "Cannot clear");
  }

  @Test
  void eachListsRunsWithoutAWordOnTheOthersPrivateOnes() throws Exception {
    makeLogs("2775");
    for (int user : new int[] {FIRST, SECOND}) {
      as(user, "077", COMMAND, "run", SIM_JOB, "-n", "1", "allreduce 8; sync").succeed();
      assertThat(as(user, "077", COMMAND, "runs", "logs").succeed().out()).hasLineCount(2);
    }
    assertThat(job.logs().resolve(".verdicts").toFile().list()).hasSize(2);
  }

  @Test
  void whoCannotWriteIsToldAndGetsNobodyElsesVerdict() throws Exception {
    makeLogs("2775");
    as(FIRST, "022", COMMAND, "run", SIM_JOB, "-n", "1", "allreduce 8; sync").succeed();
    Files.setAttribute(job.logs().resolve("runs"), "unix:mode", 0755);

    Started doctor = as(SECOND, "022", COMMAND, "doctor");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.out()).containsPattern("FAIL +logs .*runs cannot be written");
    assertThat(as(SECOND, "022", COMMAND, "diagnose", "logs").succeed().out())
        .contains("This run is another user's: " + FIRST, "your own jobs log nothing there");

    Started run = as(SECOND, "022", COMMAND, "run", SIM_JOB, "-n", "1", "allreduce 99; sync");
    assertThat(run.succeed().err())
        .contains("records are still queued")
        .doesNotContain("No finding");
    Started diagnose = as(SECOND, "022", COMMAND, "diagnose", "logs");
    assertThat(diagnose.status()).isEqualTo(2);
    assertThat(diagnose.out()).isEmpty();
    assertThat(diagnose.err()).contains("a job of yours", "Permission denied", "--once");

    Files.setAttribute(job.logs().resolve("runs"), "unix:mode", 0777);
    as(SECOND, "022", COMMAND, "daemon", "--once").succeed();
    assertThat(as(SECOND, "022", COMMAND, "diagnose", "logs").succeed().out())
        .isEqualTo("No finding.\n\nrun: run~2\n");
  }

  @Test
  void evenTheShortestJobSaysOnceThatItsDirectoryIsReadOnly() throws Exception {
    makeLogs("555");
    Started sim = sim(SECOND, "022", "allreduce 8");
    assertThat(sim.succeed().err().lines())
        .singleElement()
        .asString()
        .contains("Cannot write the logs in " + job.logs(), "Permission denied");
    assertThat(as(SECOND, "022", COMMAND, "doctor").status()).isEqualTo(1);
  }

  @Test
  void aJobPassesOnWhatOnlyItsDaemonFinds() throws Exception {
    makeLogs("2775");
    Files.createDirectory(job.logs().resolve(".resume"));
    Started sim = sim(SECOND, "022", "allreduce 8; sleep 1000s");
    as(SECOND, "022", COMMAND, "daemon");
    TracedJob.await("the message", () -> sim.err().endsWith("\n"));
    assertThat(sim.err().lines())
        .singleElement()
        .asString()
        .contains(".resume", "Permission denied");
  }

  @Test
  void anotherUsersQueueDirectoryIsNamed() throws Exception {
    Files.createDirectory(job.directory().resolve("queues" + SECOND));
    assertThat(sim(SECOND, "022", "allreduce 8").succeed().err())
        .containsOnlyOnce("Cannot keep a queue in");
    Started doctor = as(SECOND, "022", COMMAND, "doctor");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.out()).containsPattern("FAIL +queue .*belongs to another user");
  }

  private void makeLogs(String mode) throws IOException {
    Path logs = Files.createDirectory(job.logs());
    Files.setAttribute(logs, "unix:gid", GROUP);
    Files.setAttribute(logs, "unix:mode", Integer.parseInt(mode, 8));
  }

  private Started sim(int user, String umask, String script) throws IOException {
    return as(user, umask, "env", "LD_PRELOAD=" + TracedJob.LIBRARY, SIM_JOB, "-n", "1", script);
  }

  private Started as(int user, String umask, String... command) throws IOException {
    job.env("MEGATRACE_QUEUE_DIR", job.directory().resolve("queues" + user).toString());
    String script =
        "umask %s; exec setpriv --reuid %d --regid %2$d --groups %d \"$@\""
            .formatted(umask, user, GROUP);
    return job.untraced(
        Stream.concat(Stream.of("sh", "-c", script, "sh"), Stream.of(command))
            .toArray(String[]::new));
  }
}

package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The command in a shell that a job has set up for itself. */
class LauncherIT {
  private static final String COMMAND = TracedJob.HOME.resolve("bin/megatrace").toString();

  @TempDir private Path directory;
  private TracedJob job;

  @BeforeEach
  void createJob() throws IOException {
    job = new TracedJob(directory);
  }

  @AfterEach
  void endJob() throws Exception {
    job.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"ulimit -v 2097152", "export JAVA_TOOL_OPTIONS=-XX:+UseG1GC"})
  void itRunsWhereJavaCan(String setUp) throws Exception {
    job.sim(2, "allreduce 8; sync").succeed();
    after(setUp, "daemon --once").succeed();
    Started diagnose = after(setUp, "diagnose logs").succeed();
    assertThat(diagnose.out()).startsWith("No finding");
    assertThat(diagnose.err()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"ulimit -v 200000", "export MEGATRACE_JAVA_OPTS=-Xmx1x"})
  void aJavaThatCannotStartIsAnErrorAndNoFinding(String setUp) throws Exception {
    Started diagnose = after(setUp, "diagnose --json logs");
    assertThat(diagnose.status()).isEqualTo(2);
    assertThat(diagnose.out()).isEmpty();
    assertThat(diagnose.err()).startsWith("megatrace: Java cannot start");
    assertThat(directory).isDirectoryNotContaining("glob:**/hs_err*");
  }

  @Test
  void theExportsRecordAJobAndCanBeAppliedTwice() throws Exception {
    String script =
        """
        for time in 1 2; do eval "$("$0" env --logs "it's here" --detail=calls)"; done
        echo "$LD_PRELOAD $MEGATRACE_DETAIL"
        mkdir elsewhere && cd elsewhere && exec "$1" -n 1 'allreduce 8' >/dev/null
        """;
    String sim = TracedJob.SIM.resolve("megatrace-sim-job").toString();
    Started shell = job.untraced("sh", "-c", script, COMMAND, sim).succeed();
    assertThat(shell.out()).isEqualTo(TracedJob.LIBRARY.toRealPath() + " calls\n");
    job.env("NCCL_MEGATRACE_LOG_PATH", "it's here").drain();
    assertThat(job.lines(0)).hasSize(1);
  }

  @Test
  void runTakesItsOwnOptionsAndLeavesTheJobs() throws Exception {
    String show = "echo \"$MEGATRACE_DETAIL ${NCCL_MEGATRACE_LOG_PATH##*/} $*\"";
    Started run =
        job.megatrace(
            "run", "--logs=a,--", "--detail", "GPU", "sh", "-c", show, "sh", "--logs", "b");
    assertThat(run.succeed().out()).isEqualTo("gpu a,-- --logs b\n");
  }

  @Test
  void runReportsOnItsOwnJobThoughANewerOneLogsBesideIt() throws Exception {
    String script =
        """
        MEGATRACE_RUN_ID=own "$0" -n 1 'allreduce 8; sync'
        MEGATRACE_RUN_ID=other MEGATRACE_LAUNCH=another "$0" -n 1 'allreduce 8; sync'
        """;
    String sim = TracedJob.SIM.resolve("megatrace-sim-job").toString();
    assertThat(job.megatrace("run", "sh", "-c", script, sim).succeed().err())
        .contains("\nrun: own\n")
        .doesNotContain("other");
    assertThat(job.logs().resolve("runs/other")).isDirectory();
  }

  @ParameterizedTest
  @CsvSource({
    "run --detail most -- true, --detail",
    "run --logs -- true, --logs",
    "run --logs, --logs",
    "run --, run -- COMMAND",
    "env true, 'true'"
  })
  void aMistakeInThemIsNamed(String arguments, String cause) throws Exception {
    Started command = job.megatrace(arguments.split(" "));
    assertThat(command.status()).isEqualTo(2);
    assertThat(command.err()).contains(cause);
  }

  private Started after(String setUp, String arguments) throws IOException {
    return job.untraced("bash", "-c", setUp + "; exec \"$0\" " + arguments, COMMAND);
  }
}

package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code megatrace run}. */
class RunIT {
  private static final String SIM = TracedJob.SIM.resolve("megatrace-sim-job").toString();
  private static final String MEGATRACE = TracedJob.HOME.resolve("bin/megatrace").toString();
  private static final String IDLE = "echo ready $$; while :; do sleep 0.05; done";

  /** Tests that were started in the background have inherited an ignored SIGINT. */
  private static final String INTERRUPTIBLE = "--default-signal";

  private TracedJob job;

  @BeforeEach
  void makeJob(@TempDir Path directory) throws Exception {
    job = new TracedJob(directory).env("M", MEGATRACE);
  }

  @AfterEach
  void endJob() {
    job.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "1"})
  void theLogsAreWholeWhenItReturns(String autostart) throws Exception {
    job.env("MEGATRACE_AUTOSTART", autostart);

    TracedJob.Started run = shell("cd / && " + SIM + " -n 4 'loop 25 { allreduce 8 }'").succeed();

    for (int rank = 0; rank < 4; rank++) {
      assertThat(job.lines(rank)).hasSize(25);
    }
    assertThat(run.out()).isEmpty();
    assertThat(run.err())
        .isEqualTo(
            "megatrace: the logs are in "
                + job.logs()
                + "\n"
                + job.megatrace("diagnose", "logs").succeed().out());
  }

  @Test
  void twoRunsCanBeComparedByTheirSettings() throws Exception {
    for (String algorithm : new String[] {"Ring", "Tree"}) {
      shell(
              "MEGATRACE_RUN_ID=%1$s NCCL_ALGO=%1$s %2$s -n 2 'allreduce 8'"
                  .formatted(algorithm, SIM))
          .succeed();
    }

    assertThat(job.megatrace("compare", "logs/runs/Ring", "logs/runs/Tree").succeed().out())
        .containsPattern("NCCL_ALGO +Ring +Tree");
  }

  @Test
  void aFailedJobKeepsItsStatusAndGetsItsVerdictButTheNextJobDoesNot() throws Exception {
    TracedJob.Started failed = shell(SIM + " -n 4 silent-mismatch; exit 7");
    assertThat(failed.status()).isEqualTo(7);
    assertThat(failed.err()).contains("mismatch").containsIgnoringCase("rank 0");

    assertThat(shell("true").succeed().err())
        .contains("no NCCL call was recorded")
        .doesNotContain("mismatch");
  }

  @Test
  void aSlowdownLongPastGetsTheVerdictThatDiagnoseGives() throws Exception {
    String late = "if rank==1&&i>1000&&i<1040 { sleep 80ms }";
    TracedJob.Started run =
        shell(SIM + " -n 4 'loop 3000 { " + late + "; allreduce 4K; sync }'").succeed();

    TracedJob.Started diagnose = job.megatrace("diagnose", "logs");
    assertThat(diagnose.status()).isLessThan(2);
    assertThat(run.err()).endsWith(job.logs() + "\n" + diagnose.out());
  }

  @Test
  void inputDescriptorsArgumentsAndEnvironmentReachTheJob() throws Exception {
    Files.writeString(
        job.directory().resolve("job"),
        "cat; cat <&7; printf %s \"$1\" | od -An -tx1; module; echo \"$home $LC_ALL $2\"");
    String caller =
        """
        module() { echo loaded; }; export -f module; export home=mine LC_ALL=C
        echo in | "$M" run bash job $'\\xff *' --help 7< <(echo seven)
        """;

    assertThat(job.untraced("bash", "-c", caller).succeed().out().lines())
        .containsExactly("in", "seven", " ff 20 2a", "loaded", "mine C --help");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TERM", "INT", "USR1"})
  void aSignalReachesTheJobWhichMayHandleIt(String signal) throws Exception {
    TracedJob.Started run = shell("trap 'exit 42' " + signal + "; " + IDLE).awaitOutput("ready", 1);
    run.signal(signal);
    assertThat(run.status()).isEqualTo(42);
  }

  @Test
  void itDiesOfTheSignalThatKilledTheJob() throws Exception {
    String caller =
        """
        import os, subprocess
        job = [os.environ['M'], 'run', '--', 'sh', '-c', 'echo; exec sleep 600']
        run = subprocess.Popen(job, stdout=subprocess.PIPE)
        run.stdout.readline()
        run.terminate()
        print(run.wait())
        """;
    String python = Programs.require("python3").toString();
    assertThat(job.untraced(python, "-c", caller).succeed().out()).isEqualTo("-15\n");
  }

  @Test
  void killingItKillsTheJob() throws Exception {
    TracedJob.Started run = shell("sleep 1; " + IDLE).awaitOutput("ready", 1);
    Path status = Path.of("/proc", run.out().strip().split(" ")[1], "cwd");
    run.signal("KILL");
    TracedJob.await("the job's end", () -> !Files.exists(status));
    assertThat(run.status()).isEqualTo(137);
  }

  @Test
  void theJobHasTheTerminalAndGetsEachControlCOnce() throws Exception {
    Files.writeString(
        job.directory().resolve("job"),
        """
        trap 'echo interrupted' INT
        read -r line </dev/tty && test -t 0 && sleep 1 && echo "read $line"
        until test -e stop; do sleep 0.05; done
        sleep 1; exit 5
        """);
    String script = Programs.require("script").toString();
    TracedJob.Started run =
        job.untraced(
            "env", INTERRUPTIBLE, script, "-qec", "exec \"$M\" run -- sh job", "/dev/null");

    type(run, "hello\n").awaitOutput("read hello", 1);
    type(run, "\3").awaitOutput("interrupted", 1);
    Files.createFile(job.directory().resolve("stop"));

    assertThat(run.status()).isEqualTo(5);
    assertThat(run.out()).containsOnlyOnce("interrupted");
  }

  @Test
  void anUnwritableLogPathIsReportedAndLosesNothing() throws Exception {
    Files.createFile(job.logs());
    assertThat(job.megatrace("run", "--", SIM, "-n", "1", "allreduce 8").succeed().err())
        .contains("records are still queued");

    Files.delete(job.logs());
    job.drain();
    assertThat(job.lines(0)).hasSize(1);
  }

  @Test
  void noCommandIsAnError() throws Exception {
    TracedJob.Started missing = job.megatrace("run", "--", "no-such-program");
    assertThat(missing.status()).isEqualTo(127);
    assertThat(missing.err()).isEqualTo("megatrace: no-such-program: command not found\n");

    TracedJob.Started none = job.megatrace("run", "--");
    assertThat(none.status()).isEqualTo(2);
    assertThat(none.err()).contains("run -- COMMAND");
  }

  private TracedJob.Started shell(String script) throws Exception {
    return job.untraced("env", INTERRUPTIBLE, MEGATRACE, "run", "--", "sh", "-c", script);
  }

  private static TracedJob.Started type(TracedJob.Started run, String keys) throws Exception {
    run.process().outputWriter().write(keys);
    run.process().outputWriter().flush();
    return run;
  }
}

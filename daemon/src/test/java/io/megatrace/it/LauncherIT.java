package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The command in a shell that a job has set up for itself. */
class LauncherIT {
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

  private Started after(String setUp, String arguments) throws IOException {
    String command = TracedJob.HOME.resolve("bin/megatrace").toString();
    return job.untraced("bash", "-c", setUp + "; exec \"$0\" " + arguments, command);
  }
}

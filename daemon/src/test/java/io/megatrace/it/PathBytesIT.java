package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Paths that are not ASCII. In the scripts, {@code $bad} is a folder with a name in Latin-1. */
class PathBytesIT extends JobFixture {
  private static final String JOB = "LD_PRELOAD=$library $sim -n 1 'allreduce 8'";

  @BeforeEach
  void makeFolder() throws Exception {
    job.env("library", TracedJob.LIBRARY.toString()).env("sim", SIM_JOB);
    job.env("megatrace", TracedJob.HOME.resolve("bin/megatrace").toString());
    shell("mkdir -p top/caf$'\\xe9'").succeed();
  }

  @AfterEach
  void nothingWentElsewhere() throws Exception {
    Started listing = shell("ls top | wc -l; rm -r top").succeed();
    assertThat(listing.out()).isEqualTo("1\n");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "cd $bad",
        "export NCCL_MEGATRACE_LOG_PATH=$bad/logs",
        "export MEGATRACE_QUEUE_DIR=$bad/queues"
      })
  void theJobAndTheDoctorSaySo(String setUp) throws Exception {
    assertThat(shell(setUp + "; " + JOB).succeed().err()).containsOnlyOnce("is not valid UTF-8");
    job.drain();
    Started doctor = shell(setUp + "; $megatrace doctor");
    assertThat(doctor.status()).isPositive();
    assertThat(doctor.out() + doctor.err()).contains("not valid UTF-8");
    assertThat(shell(setUp + "; $megatrace run true").succeed().err()).contains("not valid UTF-8");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "$megatrace diagnose $bad",
        "$megatrace report -o $bad/report.html logs",
        "$megatrace daemon --once --queue-dir $bad/queues",
        "MEGATRACE_QUEUE_DIR=$bad/queues $megatrace daemon --idle-exit 1s",
        "cd $bad; $megatrace report -o report.html $OLDPWD/logs",
        "cd $bad; $megatrace export --format csv -o calls.csv $OLDPWD/logs"
      })
  void aCommandRefusesIt(String command) throws Exception {
    complete(1, "allreduce 8");
    Started refused = shell(command);
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err()).contains("not valid UTF-8").doesNotContain("Exception");
  }

  @Test
  void absolutePathsWorkFromThere() throws Exception {
    job.env("NCCL_MEGATRACE_LOG_PATH", job.logs().toString())
        .env("MEGATRACE_OUTPUT_EVENTS", "events");
    assertThat(shell("cd $bad; " + JOB).succeed().err()).isEmpty();
    assertThat(job.drain().err()).contains("not valid UTF-8");
    assertThat(job.lines(0)).hasSize(1);
    shell("cd $bad; $megatrace diagnose $NCCL_MEGATRACE_LOG_PATH").succeed();
  }

  @Test
  void anyUtf8WorksInALocaleThatIsNotInstalled() throws Exception {
    job.env("LC_ALL", null).env("LC_CTYPE", null).env("LANG", "xx_XX.UTF-8");
    String script =
        """
        name=$'\\xc3\\xa9\\xe6\\x97\\xa5\\xf0\\x9f\\x98\\x80'; mkdir $name; cd $name
        $megatrace run $sim -n 1 'allreduce 8' >/dev/null; wc -l <logs/rank_0.log; cd ..; rm -r $name
        """;
    Started run = shell(script).succeed();
    assertThat(run.out()).isEqualTo("1\n");
    assertThat(run.err()).contains("No finding.");
  }

  private Started shell(String script) throws IOException {
    return job.untraced("bash", "-c", "bad=$PWD/top/caf$'\\xe9'; " + script);
  }
}

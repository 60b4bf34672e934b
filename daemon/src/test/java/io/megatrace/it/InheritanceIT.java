package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import io.megatrace.queue.QueueSurvey;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What one job hands down to a daemon must not reach another job's logs. */
class InheritanceIT extends JobFixture {
  private static final String LASTING = "allreduce 8; print ready; sleep 1000s";

  /** Its log is some 4 MB. */
  private static final int CALLS = 30_000;

  private static final String BUSY = "loop " + CALLS + " { allreduce 8 }";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ulimit -f 2048",
        "ulimit -t 1000 -n 64",
        "ulimit -v 4000000; renice 10 $$",
        "export MEGATRACE_JAVA_OPTS=-Xmx900m TZ=Asia/Tokyo PATH=/nowhere"
      })
  void aLaterJobGetsADaemonOfItsOwn(String setUp) throws Exception {
    job.env("MEGATRACE_AUTOSTART", null).env("NCCL_MEGATRACE_LOG_PATH", "first");
    after(setUp, LASTING);
    TracedJob.await("the first log", () -> job.lines(0).size() == 1);

    job.env("NCCL_MEGATRACE_LOG_PATH", "second");
    Started second = after(":", BUSY + "; sleep 1000s");
    TracedJob.await("the second log", () -> job.lines(0).size() == CALLS);

    assertThat(daemons()).hasSize(2);
    assertThat(second.err()).isEmpty();
  }

  @Test
  void jobsThatAreAlikeShareOneWhichShedsSoftLimitsAndTheDirectory() throws Exception {
    job.env("MEGATRACE_AUTOSTART", null).env("NCCL_MEGATRACE_LOG_PATH", job.directory() + "/first");
    after("mkdir gone; cd gone; ulimit -S -f 2048; export TMPDIR=$PWD", LASTING);
    TracedJob.await("the first log", () -> job.lines(0).size() == 1);
    job.untraced("rm", "-r", "gone").succeed();

    job.env("NCCL_MEGATRACE_LOG_PATH", "second");
    after(":", BUSY).succeed();
    TracedJob.await("the second log", () -> job.lines(0).size() == CALLS);
    job.env("MEGATRACE_AUTOSTART", "0").env("NCCL_MEGATRACE_LOG_PATH", "third");
    after(":", "allreduce 8").succeed();
    TracedJob.await("the log of a job that starts no daemon", () -> job.lines(0).size() == 1);

    assertThat(daemons()).hasSize(1);
  }

  @Test
  void aServiceTakesEveryJobAndKeepsOneStateForARun() throws Exception {
    job.env("MEGATRACE_AUTOSTART", null).env("WORLD_SIZE", "2").daemon();
    TracedJob.await("the daemon", () -> QueueSurvey.served(job.queueDirectory()));
    for (String rank : List.of("0", "1")) {
      job.env("RANK", rank).env("TZ", "UTC+" + rank);
      job.traced(SIM_JOB, "--rank", rank, "--size", "2", "--meet", "meet", "allreduce 8; sync");
    }
    TracedJob.await(
        "the logs", () -> job.lines(0).size() + job.lines(1).size() == 2 && job.queues().isEmpty());

    assertThat(daemons()).isEmpty();
    assertThat(Sources.states(job.logs()).nodes()).hasSize(1);
  }

  @Test
  void underItsOwnLimitAJobsLogIsRotatedAndGoesOn() throws Exception {
    job.env("MEGATRACE_AUTOSTART", null);
    after("ulimit -f 2048", BUSY).succeed();
    TracedJob.await("the last line", () -> job.queues().isEmpty());

    assertThat(logged(0, "opCount")).endsWith(Integer.toString(CALLS - 1));
    assertThat(job.queueDirectory().resolve("daemon.log")).isEmptyFile();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void whatAnotherJobLeftIsWritten(boolean byHand) throws Exception {
    job.env("MEGATRACE_AUTOSTART", null).env("NCCL_MEGATRACE_LOG_PATH", "lasting");
    // A daemon under a limit leaves the others' queues alone.
    after(byHand ? "ulimit -f 2048" : ":", LASTING);
    TracedJob.await("the first log", () -> job.lines(0).size() == 1);

    job.env("NCCL_MEGATRACE_LOG_PATH", "left");
    after("export MEGATRACE_JAVA_OPTS=-Xmx1x", BUSY).succeed();
    if (byHand) {
      job.drain();
    } else {
      TracedJob.await("the queue's removal", () -> job.queues().size() == 1);
    }
    assertThat(job.lines(0)).hasSize(CALLS);
  }

  @ParameterizedTest
  @CsvSource({"000, 077", "077, 002", "027, 022"})
  void eachJobsFilesHaveItsOwnMode(String daemons, String jobs) throws Exception {
    job.env("MEGATRACE_LOG_LIMIT", "256K").env("MEGATRACE_LAUNCH", "1").env("MY_NODE_NAME", "n");
    job.env("NCCL_MEGATRACE_LOG_PATH", "first/logs").env("MEGATRACE_OUTPUT_EVENTS", "first/events");
    after("umask " + daemons, "loop 2000 { allreduce 8 }").succeed();
    job.env("NCCL_MEGATRACE_LOG_PATH", "second/logs")
        .env("MEGATRACE_OUTPUT_EVENTS", "second/events");
    after("umask " + jobs, "loop 1500 { allreduce 8 }; print ready; sleep 1000s")
        .awaitOutput("ready", 1);
    String daemon = TracedJob.HOME.resolve("bin/megatrace-daemon").toString();
    job.untraced("sh", "-c", "umask " + daemons + "; exec \"$0\" --once", daemon).succeed();

    assertModes("first", daemons);
    assertThat(assertModes("second", jobs))
        .map(file -> file.getFileName().toString())
        .contains("rank_0.log.1", ".resume", "events", "launch", "node", ".linked")
        .anyMatch(name -> name.endsWith(".state"));
    assertThat(mode(job.queueDirectory().resolve("daemon.lock"))).isEqualTo("600");
  }

  @Test
  void aPrivateJobAfterAnOpenOneInTheSameDirectory() throws Exception {
    job.env("MEGATRACE_AUTOSTART", null);
    after("umask 000; export MEGATRACE_RUN_ID=open", LASTING);
    TracedJob.await("the first log", () -> job.lines(0).size() == 1);
    after("umask 077; export MEGATRACE_RUN_ID=private", "allreduce 8").succeed();
    TracedJob.await("the second job's end", () -> job.queues().size() == 1);

    assertModes("logs/runs/open", "000");
    assertModes("logs/runs/private", "077");
    assertThat(mode(job.queueDirectory().resolve("daemon.log"))).isEqualTo("600");
  }

  private List<Path> assertModes(String top, String umask) throws IOException {
    try (Stream<Path> tree = Files.walk(job.directory().resolve(top))) {
      List<Path> files = tree.filter(file -> !Files.isSymbolicLink(file)).toList();
      for (Path file : files) {
        int mode = (Files.isDirectory(file) ? 0777 : 0666) & ~Integer.parseInt(umask, 8);
        assertThat(mode(file)).as(file.toString()).isEqualTo(Integer.toOctalString(mode));
      }
      return files;
    }
  }

  private static String mode(Path file) throws IOException {
    return Integer.toOctalString((Integer) Files.getAttribute(file, "unix:mode") & 0777);
  }

  private List<ProcessHandle> daemons() {
    List<ProcessHandle> all = job.autostartedDaemons();
    return all.stream().filter(one -> one.parent().filter(all::contains).isEmpty()).toList();
  }

  private Started after(String setUp, String script) throws IOException {
    return job.traced("bash", "-c", setUp + "; exec \"$0\" -n 1 \"$1\"", SIM_JOB, script);
  }
}

package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Started;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A scheduler kills a job and its daemon at once. */
class KilledTogetherIT extends JobFixture {
  private static final String STEADY = "loop { compute 10ms; allreduce 8; sync }";

  @Test
  void theVerdictSaysWhereTheRecordsStopAndItsRemedyWorks() throws Exception {
    job.env("NCCL_MEGATRACE_SENSTIME", "500");
    Started daemon = job.daemon();
    Started sim = job.sim(2, STEADY);
    TracedJob.await("the logs", () -> job.lines(0).size() > 100 && job.lines(1).size() > 100);
    awaitState(2);
    assertThat(diagnose()).doesNotContain("stop short");
    daemon.kill();
    sim.kill();
    String host = Sources.states(job.logs()).nodes().get(0).host();
    String opening =
        "No finding, but a hang cannot be ruled out: the records stop short on " + host;

    String here = diagnose();
    assertThat(here).startsWith(opening);
    job.megatrace("report", "-o", "report.html", "logs").succeed();
    assertThat(job.directory().resolve("report.html")).content().contains("the records stop short");

    String queues = job.queueDirectory().toString();
    job.env("MEGATRACE_QUEUE_DIR", job.directory().resolve("another-host").toString());
    assertThat(diagnose()).startsWith(opening).contains("\"megatrace-daemon --once\" there");

    Matcher remedy = Pattern.compile("run \"(megatrace-daemon [^\"]+)\"").matcher(here);
    assertThat(remedy.find()).as(here).isTrue();
    job.untraced("sh", "-c", TracedJob.HOME.resolve("bin") + "/" + remedy.group(1)).succeed();
    job.env("MEGATRACE_QUEUE_DIR", queues);
    assertThat(diagnose()).doesNotContain("stop short").contains("ended without closing NCCL");
  }

  @Test
  void aJobThatLeftNoLogIsNotTakenForTheOneBeforeIt() throws Exception {
    complete(1, "allreduce 8; sync");
    job.sim(1, "allreduce 99; kill").status();

    Started diagnose = job.megatrace("diagnose", "logs");
    assertThat(diagnose.status()).isEqualTo(2);
    assertThat(diagnose.err()).contains("a job of yours", "megatrace-daemon --once");
    assertThat(job.megatrace("diagnose", "logs/runs/run").succeed().out())
        .startsWith("No finding.\n");
  }

  @Test
  void aNodeWhoseClockIsBehindIsNotTakenForStopped() throws Exception {
    job.sim(1, "allreduce 8; sync; print ready; sleep 1000s").awaitOutput("ready", 1);
    job.drain();
    NodeState node = Sources.states(job.logs()).nodes().get(0);
    Path file = RunLayout.state(job.logs().resolve("runs/run"), node.node());
    long heartbeat = node.heartbeat() - TimeUnit.HOURS.toNanos(1);
    try (SlotFile state = new SlotFile(file)) {
      Started diagnose = null;
      do {
        state.write(
            StateCodec.encode(
                new NodeState(
                    node.run(),
                    node.node(),
                    node.host(),
                    ++heartbeat,
                    node.windowMillis(),
                    false,
                    node.ranks())));
        diagnose = diagnose == null ? job.megatrace("diagnose", "logs") : diagnose;
      } while (!diagnose.process().waitFor(100, TimeUnit.MILLISECONDS));
      assertThat(diagnose.succeed().out()).doesNotContain("stop short");
    }
  }

  @Test
  void aDeathIsWrittenAtOnceWithTheOtherRanksLastCalls() throws Exception {
    job.env("NCCL_MEGATRACE_SENSTIME", "2000000000").daemon();
    job.env("WORLD_SIZE", "2");
    Started[] ranks = new Started[2];
    for (int rank = 0; rank < ranks.length; rank++) {
      job.env("RANK", Integer.toString(rank));
      ranks[rank] =
          job.traced(SIM_JOB, "--rank", "" + rank, "--size", "2", "--meet", "meet", STEADY);
    }
    TracedJob.await(
        "the logs",
        () ->
            Files.exists(job.logs().resolve("rank_0.log"))
                && Files.exists(job.logs().resolve("rank_1.log")));
    int before = job.lines(0).size();
    Thread.sleep(1000);
    ranks[1].kill();

    TracedJob.await(
        "the survivor's calls",
        () -> job.lines(0).size() > before && job.lines(0).size() >= job.lines(1).size());
  }

  private String diagnose() throws Exception {
    Started diagnose = job.megatrace("diagnose", "logs");
    assertThat(diagnose.status()).as(diagnose::err).isLessThan(2);
    return diagnose.out();
  }
}

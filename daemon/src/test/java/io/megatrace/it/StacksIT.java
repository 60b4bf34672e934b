package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Topic;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Real Python processes hang on the stand-in and are killed; the verdict has the line. */
class StacksIT extends JobFixture {
  private static final Path PYTHON_JOBS = TracedJob.ROOT.resolve("intercept/sim/python");
  private static final Thresholds THRESHOLDS =
      new Thresholds(Duration.ofSeconds(3), Duration.ofMinutes(10));

  /** What follows it in a script begins on line 8. */
  private static final String STEPS =
      """
      import os, time
      import stand_in
      world = stand_in.launch(4)
      for step in range(100):
          time.sleep(0.02)
          world.all_reduce()
      print("stepped", flush=True)
      """;

  private String python;

  @BeforeEach
  void findPrograms() {
    Programs.require("py-spy");
    python = Programs.require("python3").toString();
    job.env("NCCL_SIM_LIBRARY", TracedJob.SIM.resolve("libnccl.so.2").toString())
        .env("PYTHONPATH", PYTHON_JOBS + ":" + job.directory().resolve("site-packages"))
        .env("PYTHONDONTWRITEBYTECODE", "1");
  }

  @Test
  void aHungWorkersLineOutlivesTheJobAndItsDaemon() throws Exception {
    Started daemon = job.daemon();
    Started ranks = job.traced(python, PYTHON_JOBS.resolve("train.py").toString());
    awaitVerdict("Rank 2 has been in read_sample (train.py:10)", "wait for it in");
    assertThat(job.megatrace("top", "--stall-after=3s", "logs").succeed().out())
        .containsPattern("2 +CULPRIT .* read_sample \\(train.py:10\\)");

    daemon.kill();
    ranks.kill();
    TracedJob.await("the ranks' end", () -> job.drain() != null && job.queues().isEmpty());

    Started text = job.megatrace("diagnose", "--stall-after=3s", "logs");
    assertThat(text.status()).isOne();
    assertThat(text.out())
        .containsPattern(
            "^missing-call: Rank 2 was in read_sample \\(train.py:10\\) for [0-9.]+ s; ranks 0, 1,"
                + " 3 waited for it in all_reduce \\(stand_in.py:\\d+\\)\\.")
        .contains("a worker process, for which the rank waits in apply (train.py:18)");
    Started json = job.megatrace("diagnose", "--json", "--stall-after=3s", "logs");
    assertThat(json.status()).isOne();
    JsonNode frame = new ObjectMapper().readTree(json.out()).at("/findings/0/where/0/stack/0");
    assertThat(frame.get("function").asText()).isEqualTo("read_sample");
    assertThat(frame.get("file").asText()).isEqualTo(PYTHON_JOBS + "/train.py");
    assertThat(frame.get("line").asInt()).isEqualTo(10);
  }

  @Test
  void ranksInABarrierOutsideNcclWaitForTheOneThatIsNot() throws Exception {
    Path module = job.directory().resolve("site-packages/torch/distributed/distributed_c10d.py");
    Files.createDirectories(module.getParent());
    Files.writeString(module, "import signal\ndef barrier():\n    signal.pause()\n");
    job.daemon();

    start(
        """
        from torch.distributed.distributed_c10d import barrier
        def load():
            time.sleep(3600)
        if world.rank == 3:
            load()
        barrier()
        """);

    awaitVerdict("Rank 3 has been in load (job.py:10)", "0-2 wait for it in barrier (job.py:13)");
  }

  @Test
  void aRankThatWritesIsSaidToBeBusy() throws Exception {
    job.daemon();

    start(
        """
        def save():
            with open(os.devnull, "wb", 0) as file:
                while file.write(bytes(1 << 20)): time.sleep(0.01)
        if world.rank == 0:
            save()
        world.all_reduce()
        """);

    awaitVerdict("Rank 0 has been in save (job.py:10)", "Rank 0's process was busy writing");
  }

  @Test
  void aJobThatMakesProgressIsSampledOnlyWhenAsked() throws Exception {
    job.daemon();
    start("while True: time.sleep(0.2); world.all_reduce()\n").awaitOutput("stepped", 4);
    TracedJob.await("8 s of steps", () -> job.lines(0).size() > 140);
    long sampled =
        ranks().stream()
            .filter(rank -> has(rank, Stacks.TOPIC, rank.lastCall() - 7_000_000_000L))
            .count();

    String stacks = job.megatrace("stacks", "logs").succeed().out();

    assertThat(sampled).isZero();
    assertThat(stacks).contains("    <module> (job.py:8)\n").doesNotContain("no stack");
    assertThat(ranks()).hasSize(4).allMatch(rank -> has(rank, Stacks.TOPIC, 0));
  }

  @Test
  void theSettingTurnsStacksOffButNotTheRest() throws Exception {
    job.daemon();
    job.env("MEGATRACE_STACKS", "off");

    start("time.sleep(3600)\n").awaitOutput("stepped", 4);

    awaitStates(
        () -> ranks().stream().filter(rank -> has(rank, ProcessState.TOPIC, 0)).count() == 4);
    assertThat(ranks()).noneMatch(rank -> has(rank, Stacks.TOPIC, 0));
    Started asked = job.megatrace("stacks", "logs");
    assertThat(asked.status()).isEqualTo(2);
    assertThat(asked.out())
        .isEqualTo("ranks 0-3: no stack, since MEGATRACE_STACKS turns them off\n");
  }

  @Test
  void aPySpyThatHangsDoesNotHoldUpTheLogs() throws Exception {
    Path stuck = Files.createDirectories(job.directory().resolve("bin")).resolve("py-spy");
    Files.writeString(stuck, "#!/bin/sh\ntouch spying\nexec sleep 600\n");
    assertThat(stuck.toFile().setExecutable(true)).isTrue();
    job.env("PATH", stuck.getParent() + ":" + System.getenv("PATH")).daemon();

    start(
        """
        while not os.path.exists("spying"): time.sleep(0.1)
        world.all_reduce()
        time.sleep(3600)
        """);

    TracedJob.await("the call after the pause", () -> job.lines(3).size() == 101);
    awaitStates(
        () ->
            ranks().get(0).readings().all(Stacks.TOPIC).stream()
                .anyMatch(one -> one.value().missing().contains("did not answer within 10 s")));
  }

  private Started start(String script) throws IOException {
    Files.writeString(job.directory().resolve("job.py"), STEPS + script);
    return job.traced(python, "job.py");
  }

  private static boolean has(RankState rank, Topic<?> topic, long since) {
    return rank.readings().between(topic, since, Long.MAX_VALUE).isPresent();
  }

  private List<RankState> ranks() throws IOException {
    return Sources.states(job.logs()).nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .map(NodeState.Rank::state)
        .toList();
  }

  private void awaitStates(Callable<Boolean> condition) throws Exception {
    TracedJob.await("the last rank's log", () -> !job.lines(3).isEmpty());
    TracedJob.await("the states", condition);
  }

  private void awaitVerdict(String... parts) throws Exception {
    TracedJob.await("the last rank's log", () -> !job.lines(3).isEmpty());
    Programs.await(
        () -> {
          Verdict verdict = Sources.states(job.logs()).diagnose(THRESHOLDS);
          return verdict.findings().isEmpty() ? "" : verdict.findings().get(0).summary();
        },
        summary -> List.of(parts).stream().allMatch(summary::contains));
  }
}

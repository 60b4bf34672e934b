package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Answers;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.it.TracedJob.Door;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.source.Sources;
import io.megatrace.source.StoredRun;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Verdicts on what the library and a daemon record, during a hang and after the job is killed. */
class VerdictIT {
  private static final Duration STALL = Duration.ofSeconds(2);
  private static final Thresholds THRESHOLDS = new Thresholds(STALL, Duration.ofMinutes(10));
  private static final String STEPS = "loop 5 { allgather 1K; allreduce 4K; sync }; ";

  /** A tape or a script, and its answer with kernel reports and without. */
  private record Case(String input, String atGpu, String atCalls) {
    Case(String input, String answer) {
      this(input, answer, answer);
    }
  }

  private record Run(Case asked, Path logs, Started program) {}

  private static final List<Case> TAPES =
      List.of(
          new Case("tour", ""),
          new Case("alltoall-timing", ""),
          new Case("healthy", ""),
          new Case("ddp", ""),
          new Case("pipeline", ""),
          new Case("host-stall", "missing-call [2]"),
          new Case("graph-stall", "missing-call [3]"),
          new Case("gpu-stall", "gpu-stall [1]", ""),
          new Case("count-mismatch", "mismatch [3]"),
          new Case("op-mismatch", "mismatch [0]"),
          new Case("cross-order", "deadlock [0, 1]", ""),
          new Case("p2p-deadlock", "deadlock [0, 1]", ""),
          new Case("init-hang", "init-stall [1]"),
          new Case("slow-host", "straggler [1]"));

  private static final Case KILLED_TAPE = new Case("killed", "dead-rank [2]");

  private static final List<Case> SCRIPTS =
      List.of(
          new Case("tour", ""),
          new Case("early-exit", "early-exit [2]"),
          new Case(STEPS + "if rank==2 { destroy; sleep forever }; allreduce 4K", "early-exit [2]"),
          new Case("if rank==1 { fork { sleep 1ms } }; " + STEPS + "sleep forever", ""),
          new Case("capture { allreduce 4K }; replay 100; sync; sleep forever", ""),
          new Case("allreduce 998+2*(rank==0); loop 3000 { allreduce 8 }", "mismatch [0]"),
          new Case(
              "loop 9 { alltoall 4K; sync }; if rank==3 { sleep forever }; alltoall 4K",
              "missing-call [3]"),
          new Case(
              "split half color=rank%2; "
                  + STEPS
                  + "if rank==3 { sleep forever }; allreduce 4K comm=half; allreduce 8; sync",
              "missing-call [3]"),
          new Case(
              "loop 9 { if rank==1&&i==6 { sleep forever }; if rank>0 { recv 1M from=rank-1 }; if"
                  + " rank<3 { send 1M to=rank+1 }; allreduce 4K; sync }",
              "missing-call [1]"));

  /** Only the preload sees a failure, or a creation that does not end. */
  private static final List<Case> PRELOAD_SCRIPTS =
      List.of(
          new Case("failed-call", "failed-call [2]"),
          new Case(STEPS + "window; if rank==2 { sleep forever }; suspend", "missing-call [2]"),
          new Case(STEPS + "if rank { sleep 500ms }; exit 0 now=1", ""),
          new Case(
              STEPS + "if rank==1 { break 6 'link down'; poll }; sleep forever",
              "network-stall []"),
          new Case("init-stall", "init-stall [1]"),
          new Case(
              STEPS + "if rank==3 { sleep forever }; split half color=rank%2", "init-stall [3]"),
          new Case("if rank==2 { fail 2 { init }; sleep forever }; init", "failed-call [2]"));

  /** Every host has enqueued the same calls, so only the GPUs tell. */
  private static final List<Case> GPU_SCRIPTS =
      List.of(
          new Case(STEPS + "if rank==1 { compute forever }; allreduce 4K; sync", "gpu-stall [1]"),
          new Case(
              "loop 9 { if rank==2&&i==7 { compute forever }; alltoall 4K; allreduce 8; sync }",
              "gpu-stall [2]"),
          new Case(
              "split a color=0; split b color=0; loop 3 { allreduce 4K comm=a; allreduce 4K comm=b;"
                  + " sync }; if rank<2 { allreduce 4K comm=a; allreduce 4K comm=b } else {"
                  + " allreduce 4K comm=b; allreduce 4K comm=a }; sync",
              "deadlock [0, 1, 2, 3]"),
          new Case(
              "loop 10 { allgather 64K; sync }; if rank==0 { allgather 640K; sync }; sleep forever",
              "extra-call [0]"));

  private static final Case GRAPH_LOOP =
      new Case(
          STEPS
              + "capture { allreduce 4K }; loop 9 { if rank==3&&i==5 { sleep forever }; replay; sync }",
          "missing-call [3]");

  @TempDir private Path directory;
  private TracedJob job;

  @BeforeEach
  void startDaemon() throws IOException {
    job = new TracedJob(directory).env("NCCL_MEGATRACE_SENSTIME", "300");
    job.daemon();
  }

  @AfterEach
  void stop() {
    job.close();
  }

  @ParameterizedTest
  @CsvSource({"gpu, BOTH", "calls, BOTH", "gpu, PLUGIN"})
  void everyTapeGivesItsAnswer(String detail, Door door) throws Exception {
    job.env("MEGATRACE_DETAIL", detail).door(door);
    List<Run> runs = new ArrayList<>();
    for (Case tape : TAPES) {
      if (door != Door.PLUGIN || !tape.input().equals("init-hang")) {
        runs.add(play(tape));
      }
    }
    for (Run run : runs) {
      awaitEndOfTape(run);
    }
    // Calls carry the tape's time, but a death has the machine's. In the crowd above, the killed
    // rank could fall seconds behind its tape, and so outlive the rank that failed because of it.
    Run killed = play(KILLED_TAPE);
    awaitEndOfTape(killed);
    runs.add(killed);
    check(runs, detail.equals("gpu"), Answers::of);
  }

  @ParameterizedTest
  @CsvSource({"gpu, BOTH", "progress, BOTH", "progress, PLUGIN", "calls, PRELOAD", "calls, PLUGIN"})
  void plantedFaultsAreNamedThroughEveryDoor(String detail, Door door) throws Exception {
    job.env("MEGATRACE_DETAIL", detail).door(door);
    List<Case> scripts = new ArrayList<>(SCRIPTS);
    scripts.addAll(door == Door.PLUGIN ? List.of() : PRELOAD_SCRIPTS);
    List<Run> runs = new ArrayList<>();
    for (Case script : scripts) {
      runs.add(start(script, () -> job.sim(4, script.input())));
    }
    check(runs, !detail.equals("calls"), Answers::ofHangs);
  }

  @Test
  void theDefaultDetailSeesTheGpu() throws Exception {
    List<Run> runs = new ArrayList<>();
    for (Case script : GPU_SCRIPTS) {
      runs.add(start(script, () -> job.sim(4, script.input())));
    }
    job.env("NCCL_SIM_NETWORK", "0");
    runs.add(start(GRAPH_LOOP, () -> job.sim(4, GRAPH_LOOP.input())));
    check(runs, true, Answers::ofHangs);
  }

  @Test
  void aStalledGpuSetsOffTheWatcher() throws Exception {
    job.sim(4, GPU_SCRIPTS.get(0).input());
    TracedJob.await("the job's first state", () -> !TracedJob.savedRanks(job.logs()).isEmpty());
    Started watch =
        job.megatrace(
            "watch",
            "--stall-after",
            "2s",
            "--act-after",
            "3s",
            "--exec",
            "echo acted",
            "--exit",
            job.logs().toString());
    assertThat(watch.status()).isEqualTo(1);
    assertThat(watch.out() + watch.err()).contains("gpu-stall", "acted");
  }

  @Test
  void anOverflowIsANoteAndHidesNoHang() throws Exception {
    job.close();
    job =
        new TracedJob(directory.resolve("late"))
            .env("MEGATRACE_RING_SIZE", "1M")
            .env("NCCL_SIM_GPU", "off");
    job.env("NCCL_MEGATRACE_SENSTIME", "300");
    Started ranks =
        job.sim(4, "burst 30000; if rank!=1 { allreduce 7 }; print done; sleep forever");
    ranks.awaitOutput("done", 4);
    job.daemon();
    Run run = new Run(new Case("overflow", "missing-call [1]"), job.logs(), ranks);
    TracedJob.await(
        "a verdict", () -> settled(run, "live", run.asked().atCalls(), Answers::ofHangs));

    Verdict verdict = diagnose(job.logs());
    assertThat(Answers.ofHangs(verdict)).isEqualTo("missing-call [1]");
    assertThat(verdict.notes()).anyMatch(note -> note.startsWith("Ranks 0-3 lost"));
    Started command = job.megatrace("diagnose", "--stall-after", "2s", job.logs().toString());
    assertThat(command.status()).isEqualTo(1);
    assertThat(command.out()).startsWith("missing-call: Rank 1 never called AllReduce #30000");
  }

  private Run play(Case tape) throws Exception {
    return start(tape, () -> job.tape(tape.input(), "--linger", "600s"));
  }

  private static void awaitEndOfTape(Run run) throws Exception {
    try (Stream<Path> files = Files.list(TracedJob.TAPES.resolve(run.asked().input()))) {
      long ranks = files.filter(file -> file.getFileName().toString().endsWith(".txt")).count();
      run.program().awaitOutput("end of tape", (int) ranks);
    }
  }

  private Run start(Case asked, Callable<Started> program) throws Exception {
    Path logs = Files.createTempDirectory(directory, "logs");
    job.env("NCCL_MEGATRACE_LOG_PATH", logs.toString());
    return new Run(asked, logs, program.call());
  }

  private static void check(List<Run> runs, boolean gpu, Function<Verdict, String> answer)
      throws Exception {
    SoftAssertions softly = new SoftAssertions();
    for (String moment : List.of("live", "killed")) {
      for (Run run : runs) {
        String expected = gpu ? run.asked().atGpu() : run.asked().atCalls();
        TracedJob.await(
            run.asked().input() + ", " + moment, () -> settled(run, moment, expected, answer));
        Verdict verdict = diagnose(run.logs());
        softly
            .assertThat(answer.apply(verdict))
            .as("%s, %s:%n%s", run.asked().input(), moment, FindingText.of(verdict))
            .isEqualTo(expected);
        if (!gpu && !run.asked().atGpu().equals(run.asked().atCalls())) {
          softly.assertThat(verdict.doubt()).contains("GPU state is unknown");
        }
        run.program().kill();
      }
    }
    softly.assertAll();
  }

  /** On a loaded machine a rank may only seem to have stopped, so a wrong answer must last. */
  private static boolean settled(
      Run run, String moment, String expected, Function<Verdict, String> answer)
      throws IOException {
    List<NodeState.Rank> ranks = TracedJob.savedRanks(run.logs());
    int unlogged = expected.equals("init-stall [1]") ? 1 : 0;
    if (ranks.isEmpty() || ranks.size() + unlogged < ranks.get(0).state().info().worldSize()) {
      return false;
    }
    if (moment.equals("killed")) {
      return still(ranks, Long.MAX_VALUE);
    }
    return still(ranks, STALL.toNanos()) && answer.apply(diagnose(run.logs())).equals(expected)
        || still(ranks, 15 * STALL.toNanos());
  }

  private static Verdict diagnose(Path logs) throws IOException {
    StoredRun run = Sources.open(logs);
    return run.states().diagnose(THRESHOLDS, run.history());
  }

  /** Whether every rank has ended, or has been seen to do nothing for longer than this. */
  private static boolean still(List<NodeState.Rank> ranks, long nanos) {
    return ranks.stream()
        .allMatch(
            rank ->
                rank.state().end().isPresent()
                    || rank.aliveAt() - rank.state().lastProgress() > nanos);
  }
}

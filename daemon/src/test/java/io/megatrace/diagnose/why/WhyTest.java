package io.megatrace.diagnose.why;

import static io.megatrace.evidence.TestStacks.TORCH;
import static io.megatrace.evidence.TestStacks.sample;
import static io.megatrace.evidence.TestStacks.stack;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.StackGroup;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.ProcessState.Threads;
import io.megatrace.evidence.ProcessState.Usage;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Suspensions;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WhyTest {
  private static final long SECOND = 1_000_000_000L;
  private static final Stacks LOADING =
      sample(
          "__getitem__ /job/data/shards.py:59",
          "fetch " + TORCH + "utils/data/_utils/fetch.py:52",
          "main /job/train.py:84");
  private static final Stacks IN_BACKWARD =
      sample(
          "_engine_run_backward " + TORCH + "autograd/graph.py:824",
          "backward " + TORCH + "_tensor.py:648",
          "main /job/train.py:88");
  private static final Stacks IN_BARRIER =
      new Stacks(
          Stacks.Origin.SAMPLE,
          stack(
              "barrier " + TORCH + "distributed/distributed_c10d.py:4811",
              "wrapper " + TORCH + "distributed/c10d_logger.py:81",
              "<module> /job/train.py:90"),
          0,
          0,
          true,
          List.of(),
          "");

  private static final Stacks LISTENING =
      sample(
          "select /usr/lib/python3.12/selectors.py:415",
          "serve_forever /usr/lib/python3.12/socketserver.py:235",
          "run /usr/lib/python3.12/site-packages/flask/app.py:662",
          "<module> /job/serve.py:40");

  private final Scene scene = Scene.started(4, Scene.GPU);

  private Scene rank2NeverCalls() {
    return scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 0, 1, 3).pass(8);
  }

  private static Consumer<Scene.Rank> at(Stacks stacks) {
    return rank -> rank.read(Stacks.TOPIC, stacks);
  }

  private static ProcessState process(String state, String channel, long asleepSince, Usage use) {
    return new ProcessState(
        List.of(new Threads("python", state, channel, 1)), List.of(), asleepSince, use, use, use);
  }

  private static Consumer<Scene.Rank> asleepFor(long seconds) {
    Usage idle = new Usage(4 * SECOND, 0, 0, 0, 0, 0);
    return rank ->
        rank.read(
            ProcessState.TOPIC,
            process("S", "futex_wait", seconds == 0 ? 0 : rank.clock() - seconds * SECOND, idle));
  }

  /** From so many seconds ago until so many; a negative end is open. */
  private static Consumer<Scene.Rank> suspended(double from, double to) {
    return rank -> {
      long end = to < 0 ? Suspensions.OPEN : rank.clock() - (long) (to * SECOND);
      Suspensions.Span span = new Suspensions.Span(rank.clock() - (long) (from * SECOND), end);
      rank.read(Suspensions.TOPIC, new Suspensions(List.of(span)));
    };
  }

  @Test
  void aMissingCallNamesBothLines() {
    Finding finding =
        rank2NeverCalls().all(at(IN_BACKWARD)).each(at(LOADING), 2).pass(33).finding();

    assertThat(FindingText.of(finding))
        .startsWith(
            "missing-call: Rank 2 has been in __getitem__ (data/shards.py:59) for 41 s; ranks 0, 1,"
                + " 3 wait for it in backward (train.py:88).\n")
        .contains(
            """
              stacks    rank 2
                          __getitem__ (data/shards.py:59)
                          main (train.py:84)
                        ranks 0, 1, 3
                          main (train.py:88), inside _engine_run_backward (torch/autograd/graph.py:824)
            """);
    assertThat(finding.stacks())
        .containsExactly(
            new StackGroup(List.of(2), true, LOADING.main()),
            new StackGroup(List.of(0, 1, 3), false, IN_BACKWARD.main()));
    assertThat(FindingJson.of(finding))
        .contains(
            "\"stack\":[{\"function\":\"__getitem__\","
                + "\"file\":\"/job/data/shards.py\",\"line\":59},");
  }

  @Test
  void aStackFromBeforeTheLastCallIsNotShown() {
    scene.all(at(LOADING)).steps(scene.world, 1);

    assertThat(rank2NeverCalls().pass(8).finding().stacks()).isEmpty();
  }

  @Test
  void aRankThatMovesIsNotSaidToStand() {
    Stacks moving = new Stacks(Stacks.Origin.SAMPLE, LOADING.main(), 0, 2, false, List.of(), "");

    assertThat(rank2NeverCalls().each(at(moving), 2).pass(4).finding().summary())
        .startsWith("Rank 2 has been busy for 12 s, last seen in __getitem__ (data/shards.py:59);");
  }

  @Test
  void itSaysWhyThereIsNoStack() {
    rank2NeverCalls().all(at(Stacks.missing("py-spy is not installed"))).pass(4);

    assertThat(scene.finding().evidence()).contains("No stack was taken: py-spy is not installed.");
  }

  @Test
  void namesInAStackStayText() {
    rank2NeverCalls().each(at(sample("\u001b[2J /job/a\nb.py:1")), 2).pass(4);

    assertThat(FindingText.of(scene.finding()))
        .contains("\\x1b[2J (a\\nb.py:1)")
        .doesNotContain("\u001b");
  }

  @Test
  void aMismatchShowsEachSide() {
    scene.all(rank -> rank.allReduce(scene.world, rank.number() == 3 ? 8 : 1024).start()).pass(8);
    scene.all(at(IN_BACKWARD)).each(at(sample("log_loss /job/train.py:12")), 3).pass(4);

    assertThat(scene.finding().kind()).isEqualTo(FindingKind.MISMATCH);
    assertThat(scene.finding().summary())
        .endsWith("Rank 3 is in log_loss (train.py:12); ranks 0-2 are in backward (train.py:88).");
  }

  @Test
  void aPauseShowsWhereEachSideWas() {
    for (int step = 0; step < 60; step++) {
      scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 0, 1, 3);
      if (step == 40) {
        scene.pass(2).all(at(IN_BACKWARD)).each(at(LOADING), 2).pass(3);
      }
      scene.rank(2).allReduce(scene.world, 1024).start();
      scene.all(Scene.Rank::finish).pass(0.1);
    }

    assertThat(scene.finding().kind()).isEqualTo(FindingKind.PAUSE);
    assertThat(scene.finding().summary())
        .endsWith(
            "Rank 2 was in __getitem__ (data/shards.py:59); ranks 0, 1, 3 were in backward"
                + " (train.py:88).");
  }

  @ParameterizedTest
  @CsvSource({
    "T, do_signal_stop, 0, 0, process was stopped by a signal such as SIGSTOP.",
    "t, ptrace_stop, 0, 0, process was stopped by a debugger.",
    "D, rpc_wait_bit_killable, 0, 0, process was stuck on a file system (rpc_wait_bit_killable).",
    "S, request_wait_answer, 0, 0, process was stuck on a file system (request_wait_answer).",
    "D, os_acquire_rwlock_write, 0, 0, process was stuck in the GPU's driver (os_acquire_rwlock_write).",
    "D, balance_dirty_pages, 1, 1600, process was busy writing 400 MiB/s.",
    "R, '', 4, 0, main thread was spinning or computing.",
  })
  void theProcessExplainsItself(String state, String channel, long cpu, long mib, String words) {
    Usage use = new Usage(4 * SECOND, cpu * SECOND, cpu * SECOND, 0, 0, mib << 20);
    rank2NeverCalls().rank(2).read(ProcessState.TOPIC, process(state, channel, 0, use));

    assertThat(scene.pass(4).finding().summary()).endsWith(" Rank 2's " + words);
  }

  @Test
  void aKillForWantOfMemoryIsNamed() {
    Scene.Rank victim = scene.rank(2).kill();
    victim.read(CgroupState.TOPIC, new CgroupState("events", "", 5, 6, victim.clock(), 0, 0, 0));

    assertThat(rank2NeverCalls().pass(4).finding().summary())
        .endsWith("Rank 2's control group ran out of memory at that moment.");
  }

  @Test
  void ranksAsleepInABarrierWaitForTheOneElsewhere() {
    scene.pass(8).all(at(IN_BARRIER)).all(asleepFor(8)).each(at(LOADING), 3);
    assertThat(scene.verdict().findings()).isEmpty();

    Finding finding = scene.pass(4).finding();

    assertThat(finding.hang()).isTrue();
    assertThat(finding.culprits()).containsExactly(3);
    assertThat(finding.summary()).endsWith("ranks 0-2 wait for it in barrier (train.py:90).");
    assertThat(scene.killAll().verdict().notes()).noneMatch(note -> note.contains("shows a hang"));
  }

  @Test
  void ranksThatPassBarrierAfterBarrierDoNotHang() {
    scene.pass(60).all(at(IN_BARRIER)).all(asleepFor(0)).each(at(LOADING), 3).pass(4);

    assertThat(scene.verdict().findings()).isEmpty();
  }

  @Test
  void oneRankInABarrierAccusesNoMajority() {
    scene.pass(60).all(at(LOADING)).all(asleepFor(60)).each(at(IN_BARRIER), 3);

    assertThat(scene.verdict().findings()).isEmpty();
    assertThat(scene.verdict().doubt()).startsWith("rank 3 waited");
  }

  @Test
  void ranksThatAllSleepInBarriersAreNotCalledWell() {
    Verdict verdict = scene.pass(40).all(at(IN_BARRIER)).all(asleepFor(40)).verdict();

    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt())
        .isEqualTo("ranks 0-3 waited 40 s in a barrier, store or collective outside NCCL");
  }

  @Test
  void aRankThatListensForRequestsMissesNoBroadcast() {
    scene
        .each(
            rank ->
                rank.call(scene.world, OpKind.BROADCAST, 1, Scene.FLOAT32, Event.UNKNOWN, 0)
                    .start(),
            1,
            2,
            3)
        .pass(8);
    Verdict verdict = scene.each(at(LISTENING), 0).pass(60).verdict();

    assertThat(verdict.findings()).isEmpty();
    assertThat(FindingText.of(verdict)).startsWith("No finding.").contains("idle server");

    List<Stacks.Other> handler = List.of(new Stacks.Other(false, "Thread-2", 1, LOADING.main()));
    Stacks busy = new Stacks(Stacks.Origin.SAMPLE, LISTENING.main(), 0, 0, false, handler, "");
    assertThat(scene.each(at(busy), 0).answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void norDoesOneInUvicornsLoop() {
    Stacks inLoop =
        sample(
            "run_until_complete /usr/lib/python3.10/asyncio/base_events.py:636",
            "asyncio_run /env/site-packages/uvicorn/_compat.py:60",
            "run /env/site-packages/uvicorn/server.py:67",
            "<module> /job/serve.py:40");
    scene.each(rank -> rank.receive(scene.world, 1, 0).start(), 1).pass(8);

    assertThat(scene.each(at(inLoop), 0).pass(60).verdict().findings()).isEmpty();
  }

  @Test
  void norOneOutsideNccl() {
    CallStack broadcast = stack("broadcast " + TORCH + "distributed/distributed_c10d.py:2830");
    Stacks receiving = new Stacks(Stacks.Origin.SAMPLE, broadcast, 0, 0, true, List.of(), "");
    scene.pass(60).all(at(receiving)).all(asleepFor(60)).each(at(LISTENING), 0);

    assertThat(scene.verdict().findings()).isEmpty();
    assertThat(scene.verdict().doubt()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"recv", "broadcast"})
  void ranksThatWaitForGloosNextMessageAccuseOnlyOneThatTrains(String call) {
    CallStack receive = stack(call + " " + TORCH + "distributed/distributed_c10d.py:2500");
    Stacks receiving = new Stacks(Stacks.Origin.SAMPLE, receive, 0, 0, true, List.of(), "");
    scene.pass(60).all(at(receiving)).all(asleepFor(60)).each(at(sample("poll /job/a.py:1")), 0);
    assertThat(scene.verdict().findings()).isEmpty();
    assertThat(scene.verdict().doubt())
        .startsWith(
            "either rank 0 on node0 is stuck, or this is a server with no request; ranks 1-3 waited");
    assertThat(scene.each(at(LOADING), 0).answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void butItMissesAnAllReduce() {
    assertThat(rank2NeverCalls().each(at(LISTENING), 2).pass(4).answer())
        .isEqualTo("missing-call [2]");
  }

  @Test
  void aRankThatIsStoppedInsideACallIsTheCulprit() {
    scene.all(rank -> rank.allReduce(scene.world, 1024).start()).pass(15);
    scene.each(suspended(15, -1), 1);

    assertThat(scene.answer()).isEqualTo("missing-call [1]");
    assertThat(scene.finding().summary()).endsWith("Rank 1's process was stopped or frozen.");
  }

  @Test
  void aWaitingRankThatIsStoppedLaterIsNot() {
    rank2NeverCalls().pass(60).each(suspended(30, -1), 1);

    assertThat(scene.answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void aSuspendedJobHasNoCulprit() {
    Verdict verdict = rank2NeverCalls().pass(8).all(suspended(15.8, -1)).verdict();

    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt()).isEqualTo("the job is suspended, and no rank has run for 15.8 s");
  }

  @Test
  void norHasOneThatHasJustGoneOnOrIsKilledMeanwhile() {
    rank2NeverCalls().pass(8).all(suspended(15.8, 0));

    assertThat(scene.pass(1).verdict().findings()).isEmpty();
    assertThat(scene.killAll().verdict().findings()).isEmpty();
  }

  @Test
  void aNodeWhoseDaemonIsStillSuspendedIsNotDead() {
    scene.rank(3).fallSilent(false);
    rank2NeverCalls().pass(8).each(suspended(15.8, 0), 0, 1, 2);

    assertThat(scene.verdict().findings()).isEmpty();
    assertThat(scene.pass(15).verdict().findings()).isNotEmpty();
  }

  @Test
  void aJobThatHungBeforeItWasSuspendedStillHangs() {
    rank2NeverCalls().pass(60).all(suspended(30, -1));
    Usage idle = new Usage(4 * SECOND, 0, 0, 0, 0, 0);
    scene.all(rank -> rank.read(ProcessState.TOPIC, process("T", "do_signal_stop", 0, idle)));

    assertThat(scene.answer()).isEqualTo("missing-call [2]");
    assertThat(scene.finding().summary()).doesNotContain("stopped");
  }

  @Test
  void aRankThatSavesWaitsForNoRequest() {
    scene.each(
        rank ->
            rank.call(scene.world, OpKind.BROADCAST, 1, Scene.FLOAT32, Event.UNKNOWN, 0).start(),
        1,
        2,
        3);
    assertThat(scene.pass(11).each(at(sample("poll /job/a.py:1")), 0).answer()).isEmpty();
    assertThat(scene.each(at(sample("save_model /job/a.py:1")), 0).answer())
        .isEqualTo("missing-call [0]");
  }

  @ParameterizedTest
  @CsvSource({"true, dead-rank [3]", "false, early-exit [3]"})
  void ranksAsleepInABarrierWaitForOneThatHasEnded(boolean killed, String answer) {
    scene.all(rank -> rank.allReduce(scene.world, 1024).start()).each(Scene.Rank::finish, 0, 1, 2);
    scene.each(killed ? Scene.Rank::kill : rank -> rank.finish().exit(0), 3);
    scene.pass(12).each(at(IN_BARRIER), 0, 1, 2).each(asleepFor(12), 0, 1, 2);

    assertThat(scene.answer()).isEqualTo(answer);
    assertThat(scene.killAll().answer()).isEqualTo(answer);
  }

  @Test
  void aRankThatHasFinishedIsNotBlamedWhileAnotherHasNoStack() {
    scene.rank(3).exit(0);
    scene.pass(12).each(at(IN_BARRIER), 0, 1).each(asleepFor(12), 0, 1);

    assertThat(scene.answer()).isEmpty();
  }

  @Test
  void aJobWhoseRanksAllWaitForDataIsNotCalledWell() {
    assertThat(scene.pass(8).all(at(LOADING)).verdict().doubt()).isEmpty();
    Verdict verdict = scene.pass(4).verdict();

    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt())
        .endsWith("and ranks 0-3 wait for data; rank 0 is in __getitem__ (data/shards.py:59)");
  }

  @Test
  void norIsOneThatIsStuckOnAFileSystem() {
    Usage idle = new Usage(4 * SECOND, 0, 0, 0, 0, 0);
    assertThat(scene.pass(12).all(asleepFor(12)).verdict().doubt()).isEmpty();
    scene.all(
        rank -> rank.read(ProcessState.TOPIC, process("D", "rpc_wait_bit_killable", 0, idle)));

    assertThat(scene.verdict().doubt()).contains("rank 0's process was stuck on a file system");
  }

  @Test
  void aStoppedRankIsNamedThoughTheOthersGoOnEnqueueing() {
    scene.all(rank -> rank.allReduce(scene.world, 1024).start());
    for (int second = 0; second < 15; second++) {
      scene.pass(1).each(rank -> rank.allReduce(scene.world, 1024), 0, 2, 3);
    }

    assertThat(scene.each(suspended(15, -1), 1).ruling()).isEqualTo("stopped [1]");
  }

  @Test
  void aRankThatTheJobWentOnWithoutIsNotAwaitedInABarrier() {
    scene.rank(3).kill();
    scene.pass(60).steps(scene.comm(0, 1, 2), 3).pass(12);
    scene.each(at(IN_BARRIER), 0, 1).each(asleepFor(12), 0, 1).each(at(LOADING), 2);

    assertThat(scene.answer()).isEqualTo("missing-call [2]");
  }
}

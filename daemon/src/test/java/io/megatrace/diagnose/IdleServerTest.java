package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.PROGRESS;
import static io.megatrace.evidence.TestStacks.sample;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.evidence.Stacks;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that wait in a receive or a broadcast, because they are idle or because one is stuck. */
class IdleServerTest {
  private static final long ACTIVATIONS = 1 << 16;

  private final Scene scene = Scene.started(3, PROGRESS);

  private void message(int from, int to, long count) {
    scene.rank(from).send(scene.world, count, to).start();
    scene.rank(to).receive(scene.world, count, from).start();
    scene.each(Scene.Rank::finish, from, to);
  }

  private void requests(Runnable afterEach) {
    for (int request = 0; request < 5; request++) {
      for (int stage = 0; stage < 2; stage++) {
        message(stage, stage + 1, 1);
        message(stage, stage + 1, ACTIVATIONS);
      }
      afterEach.run();
    }
  }

  private Scene await(long count, int... stages) {
    return scene.each(rank -> rank.receive(scene.world, count, rank.number() - 1).start(), stages);
  }

  @Test
  void aServerWithNoRequestsIsWell() {
    requests(() -> message(2, 0, 8));
    Verdict verdict = await(1, 1, 2).pass(60).verdict();
    assertThat(FindingText.of(verdict)).startsWith("No finding.").contains("idle server");
  }

  @Test
  void theGapsBetweenRequestsAreNoSlowdown() {
    for (int round = 0; round < 40; round++) {
      await(1, 1).pass(round == 25 ? 5 : round > 10 && round < 20 ? 0.6 : 0.05);
      scene.rank(0).send(scene.world, 1, 1).start();
      scene.each(Scene.Rank::finish, 0, 1);
      message(0, 1, ACTIVATIONS);
    }
    assertThat(scene.verdict().findings()).isEmpty();
  }

  private void header(Scene.Rank rank) {
    rank.call(scene.world, OpKind.BROADCAST, 4, Scene.FLOAT32, Event.UNKNOWN, 0).start();
  }

  /** Rounds in which rank 0 broadcasts after keeping the others waiting, and all then reduce. */
  private void rounds(int count, IntToDoubleFunction seconds, long elements) {
    for (int round = 0; round < count; round++) {
      scene.each(this::header, 1, 2).pass(seconds.applyAsDouble(round)).each(this::header, 0);
      scene.all(Scene.Rank::finish).pass(0.05);
      scene.all(rank -> rank.allReduce(scene.world, elements).start()).all(Scene.Rank::finish);
    }
  }

  private Verdict withNoHeader() {
    return scene.each(this::header, 1, 2).pass(60).verdict();
  }

  @Test
  void workersInABroadcastAreIdleIfRequestsHaveComeUnevenly() {
    rounds(4, round -> 1.5 * Math.pow(1.7, round), ACTIVATIONS);
    assertThat(FindingText.of(withNoHeader())).startsWith("No finding.").contains("idle server");
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "1, 0", "4, 1.5", "20, 0.02"})
  void withNoTellingPastNobodyIsNamed(int requests, double seconds) {
    rounds(requests, round -> seconds, ACTIVATIONS);
    Verdict verdict = withNoHeader();
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt())
        .startsWith(
            "either rank 0 on node0 is stuck, or this is a server with no request; ranks 1, 2");
  }

  @ParameterizedTest
  @ValueSource(ints = {30, 900})
  void norAfterOneLongRequest(int tokens) {
    rounds(tokens, token -> token == 0 ? 0.5 : 0, 4096);
    assertThat(withNoHeader().findings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"20, 4096", "900, 4000000"})
  void aRootThatReducedInStepWithTheOthersIsStuck(int steps, long elements) {
    rounds(steps, step -> 0, elements);
    assertThat(Answers.of(withNoHeader())).isEqualTo("missing-call [0]");
  }

  @Test
  void soIsOneThatReducesWithOtherGroupsToo() {
    Scene.Comm across = scene.comm(0, 1);
    for (int step = 0; step < 5; step++) {
      rounds(1, round -> 0.1, ACTIVATIONS);
      scene
          .each(rank -> rank.allReduce(across, ACTIVATIONS).start(), 0, 1)
          .each(Scene.Rank::finish, 0, 1);
    }
    assertThat(Answers.of(withNoHeader())).isEqualTo("missing-call [0]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"__getitem__ /job/data.py:5", "main /job/pretrain_gpt.py:5"})
  void andOneWhoseStackShowsTraining(String frame) {
    rounds(20, round -> 0.02, ACTIVATIONS);
    withNoHeader();
    scene.rank(0).read(Stacks.TOPIC, sample(frame));
    assertThat(scene.answer()).isEqualTo("missing-call [0]");
  }

  @ParameterizedTest
  @CsvSource({"4096, ''", "4000000, straggler [0]"})
  void waitsInBroadcastsAreASlowdownOnlyInTraining(long elements, String answer) {
    rounds(80, round -> round < 30 ? 0 : 0.04, elements);
    assertThat(Answers.of(scene.verdict())).isEqualTo(answer);
    assertThat(scene.verdict().notes().toString().contains("a server that had no request"))
        .isEqualTo(answer.isEmpty());
  }

  @Test
  void aRootThatPausesBeforeAnotherCallHadWorkToDo() {
    rounds(40, round -> 0, 4096);
    scene.all(this::header).all(Scene.Rank::finish);
    scene.each(rank -> rank.allReduce(scene.world, 4096).start(), 1, 2).pass(3);
    scene.rank(0).allReduce(scene.world, 4096).start();
    scene.all(Scene.Rank::finish);
    rounds(40, round -> 0, 4096);
    assertThat(Answers.of(scene.verdict())).isEqualTo("pause [0]");
  }

  @Test
  void aRootThatPausesInTurnWithItsWorkersIsNotIdle() {
    for (int turn = 0; turn < 6; turn++) {
      rounds(20, round -> 0, 4096);
      int late = turn % 3;
      scene.each(this::header, (late + 1) % 3, (late + 2) % 3).pass(1.4).each(this::header, late);
      scene.all(Scene.Rank::finish).steps(scene.world, 1);
    }
    rounds(20, round -> 0, 4096);
    assertThat(Answers.of(scene.verdict())).isEqualTo("rotating-pause []");
  }

  @Test
  void requestsThatComeMoreRarelyAreNoSlowdown() {
    rounds(200, round -> round < 100 ? 0.02 : 0.1, 4096);
    assertThat(scene.verdict().findings()).isEmpty();
  }

  @Test
  void aPipelineThatOnlyRunsForwardMayBeEitherUntilItsStackTells() {
    requests(() -> {});
    Verdict verdict = await(1, 1, 2).pass(11).verdict();
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt()).startsWith("either rank 0 on node0 is stuck");
    scene.rank(0).read(Stacks.TOPIC, sample("__getitem__ /job/data.py:5"));
    assertThat(scene.answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void aFirstStageThatStopsInTheMidstOfARequestIsMissing() {
    requests(() -> {});
    message(0, 1, 1);
    await(ACTIVATIONS, 1);
    assertThat(await(1, 2).pass(11).answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void soIsALaterStageThatKeepsARequest() {
    requests(() -> {});
    message(0, 1, 1);
    message(0, 1, ACTIVATIONS);
    assertThat(await(1, 2).pass(11).answer()).isEqualTo("missing-call [1]");
  }

  @Test
  void aPipelineThatSendsGradientsBackIsTraining() {
    requests(() -> message(1, 0, ACTIVATIONS));
    assertThat(await(1, 1, 2).pass(11).answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void soIsOneWhoseStagesReduceTogether() {
    requests(() -> scene.steps(scene.world, 1));
    assertThat(await(1, 1, 2).pass(11).answer()).isEqualTo("missing-call [0]");
  }

  @Test
  void aServerThatHasHadNoRequestYetNamesNobody() {
    Verdict verdict = await(1, 1).pass(11).verdict();
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt()).startsWith("either rank 0 on node0 is stuck");
  }

  @Test
  void norDoesOneWhoseRepliesAreLargeButNoGradients() {
    requests(() -> message(2, 0, ACTIVATIONS / 2));
    Verdict verdict = await(1, 1, 2).pass(11).verdict();
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt()).startsWith("either rank 0 on node0 is stuck");
  }

  @Test
  void aServerThatHasAnsweredOneRequestWithNoHeaderIsNotAccused() {
    message(0, 1, ACTIVATIONS);
    message(1, 0, 8);
    Verdict verdict = await(ACTIVATIONS, 1).pass(60).verdict();
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.doubt()).startsWith("either rank 0 on node0 is stuck");
  }
}

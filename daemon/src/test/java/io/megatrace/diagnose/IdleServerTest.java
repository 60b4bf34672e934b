package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Pipelines whose later stages wait in a receive, because they are idle or because one is stuck.
 */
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

  @ParameterizedTest
  @CsvSource({"1.7, ''", "1, missing-call [0]"})
  void workersInABroadcastAreIdleIfRequestsHaveComeUnevenly(double growth, String answer) {
    Consumer<Scene.Rank> header =
        rank ->
            rank.call(scene.world, OpKind.BROADCAST, 4, Scene.FLOAT32, Event.UNKNOWN, 0).start();
    for (int request = 0; request < 4; request++) {
      scene.each(header, 1, 2).pass(1.5 * Math.pow(growth, request)).each(header, 0);
      scene.all(Scene.Rank::finish).steps(scene.world, 2);
    }
    assertThat(scene.each(header, 1, 2).pass(60).answer()).isEqualTo(answer);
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
}

package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.FLOAT32;
import static io.megatrace.diagnose.Scene.GPU;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Healthy jobs, and recordings with holes, which must accuse nobody. */
class QuietTest {
  private Scene scene = Scene.started(4, CALLS);

  private void assertQuiet(String... notes) {
    Verdict verdict = scene.verdict();
    assertThat(verdict.findings()).as(FindingText.of(verdict)).isEmpty();
    for (String expected : notes) {
      assertThat(verdict.notes()).anyMatch(note -> note.contains(expected));
    }
  }

  @Test
  void countsThatDifferByOne() {
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3).pass(0.5);
    assertQuiet();
  }

  @Test
  void aHealthyJobThatIsKilled() {
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3).rank(2).kill();
    scene.pass(0.1).killAll().pass(3600);
    assertQuiet("nothing shows a hang");
  }

  @Test
  void aHealthyJobThatIsKilledWithItsDaemons() {
    scene.rank(2).fallSilent(false);
    scene.pass(2.9).steps(scene.world, 50).all(rank -> rank.fallSilent(false)).pass(3600);
    assertQuiet();
  }

  @ParameterizedTest
  @ValueSource(ints = {CALLS, PROGRESS, GPU})
  void ranksThatAllPauseAtOnePlace(int detail) {
    scene = Scene.started(4, detail).pass(120);
    assertQuiet();
    scene.all(rank -> rank.allReduce(scene.world, 8)).pass(120);
    assertQuiet();
  }

  @Test
  void aStageThatWaitsLongInEveryStep() {
    Comm late = scene.comm(2, 3);
    for (int step = 0; step < 3; step++) {
      scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1);
      for (int second = 0; second < 25; second++) {
        scene.pass(1).steps(late, 1);
        assertThat(step == 0 ? "" : scene.answer()).isEmpty();
      }
      scene.each(rank -> rank.allReduce(scene.world, 8), 2, 3);
    }
  }

  @Test
  void communicatorsUsedInDifferentOrders() {
    scene = Scene.started(2, GPU);
    Comm other = scene.comm(0, 1);
    scene.rank(0).allReduce(scene.world, 8).allReduce(other, 16).start().start();
    scene.rank(1).allReduce(other, 16).allReduce(scene.world, 8).start().start();
    scene.all(Scene.Rank::finish).pass(60);
    assertQuiet();
  }

  @Test
  void aSlowStart() {
    scene = new Scene(4, CALLS);
    scene.all(rank -> rank.join(scene.world)).pass(40);
    assertQuiet();
  }

  @Test
  void aJobThatEndsInAnyOrderAndInAnyWay() {
    scene.rank(1).send(scene.world, 4, 0).exit(0);
    scene.rank(2).kill();
    scene.rank(3).close(scene.world, CommEnd.How.ABORT).exit(0);
    scene.pass(120);
    assertQuiet();
    scene.rank(0).close(scene.world, CommEnd.How.DESTROY).exit(0);
    scene.pass(3600);
    assertQuiet();
  }

  @Test
  void aCommunicatorGivenUpAndMadeAgain() {
    scene.rank(0).allReduce(scene.world, 8);
    scene.pass(30).all(rank -> rank.close(scene.world, CommEnd.How.ABORT));
    scene.steps(scene.comm(0, 1, 2, 3), 2).pass(30);
    assertQuiet();
  }

  @Test
  void graphReplaysThatAreUnseen() {
    scene.all(rank -> rank.flags(Operation.PRELOAD | Operation.CAPTURED).allReduce(scene.world, 8));
    scene.pass(60);
    assertQuiet("replays are unseen");
  }

  @Test
  void replaysThatInterleaveDifferentlyWithCalls() {
    scene.each(rank -> rank.flags(Operation.REPLAY).allReduce(scene.world, 8), 0, 1);
    scene.all(rank -> rank.flags(Operation.PRELOAD).allReduce(scene.world, 16));
    scene.each(rank -> rank.flags(Operation.REPLAY).allReduce(scene.world, 8), 2, 3).pass(60);
    assertQuiet();
  }

  @Test
  void aRingThatOverflows() {
    scene.rank(2).overflow();
    scene.steps(scene.world, 500).rank(2).recover(500);
    scene.pass(60);
    assertQuiet("Rank 2 lost 1,500 records (500 operations)", "newest calls of rank 2");
  }

  @Test
  void aMissingLog() {
    scene.rank(2).loseLog();
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3).pass(60);
    assertQuiet("no log of rank 2, so this verdict is partial");
  }

  @Test
  void aMissingLogDoesNotPassItsBlameOn() {
    Comm first = scene.comm(2, 3);
    Comm second = scene.comm(1, 3);
    scene.rank(2).loseLog();
    scene.rank(3).allReduce(first, 8);
    scene.rank(1).allReduce(second, 8);
    assertThat(scene.pass(60).finding().culprits()).isEmpty();
  }

  @Test
  void anAllToAllSeenThroughDifferentDoors() {
    scene = new Scene(2, CALLS);
    scene.create(scene.world);
    scene.rank(0).call(scene.world, OpKind.ALL_TO_ALL, 8, FLOAT32, Event.UNKNOWN, Event.UNKNOWN);
    scene.rank(1).pluginOnly().send(scene.world, 8, 0).receive(scene.world, 8, 0);
    scene.steps(scene.world, 2).pass(60);
    assertQuiet("could not be lined up");
  }
}

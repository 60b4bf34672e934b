package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.FLOAT32;
import static io.megatrace.diagnose.Scene.SUM;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MismatchTest {
  private final Scene scene = Scene.started(4, CALLS);
  private final Comm world = scene.world;

  @Test
  void theRankWhoseSizesDifferFromEveryPeersIsNamedAlone() {
    Scene job = Scene.started(4, CALLS);
    for (int rank = 0; rank < 4; rank++) {
      job.rank(rank).groupStart();
      for (int peer = 0; peer < 4; peer++) {
        job.rank(rank)
            .send(job.world, 100 + peer, peer)
            .receive(job.world, rank == 2 ? 7 : 100 + rank, peer);
      }
      job.rank(rank).groupEnd();
    }
    assertThat(job.ruling()).isEqualTo("differs-from-peers [2]");
    assertThat(job.finding().summary()).endsWith("rank 2 disagrees with 3 peers.");
  }

  @Test
  void aWrongCountIsFoundThoughAllFinish() {
    scene.all(rank -> rank.allReduce(world, rank.number() == 0 ? 1000 : 998)).steps(world, 2);
    scene.all(rank -> rank.close(world, CommEnd.How.DESTROY).exit(0));

    Finding finding = scene.finding();
    assertThat(scene.answer()).isEqualTo("mismatch [0]");
    assertThat(finding.hang()).isFalse();
    assertThat(finding.summary()).contains("count of AllReduce #3", "1000 x", "998 x");
  }

  @Test
  void twoRanksThatDisagreeAreBothNamed() {
    Comm pair = scene.comm(1, 3);
    scene.rank(1).allReduce(pair, 8);
    scene.rank(3).allReduce(pair, 16);

    assertThat(scene.answer()).isEqualTo("mismatch [1, 3]");
  }

  @Test
  void aTieWaitsForTheRanksThatHaveYetToCall() {
    scene.rank(0).allReduce(world, 8);
    scene.rank(1).allReduce(world, 16);
    assertThat(scene.answer()).isEmpty();

    scene.each(rank -> rank.allReduce(world, 16), 2, 3);
    assertThat(scene.answer()).isEqualTo("mismatch [0]");
  }

  @Test
  void anExtraCallIsOneFindingAtTheFirstDivergence() {
    scene.rank(0).allReduce(world, 1);
    for (int layer = 1; layer <= 10; layer++) {
      long count = 100 * layer;
      scene.all(rank -> rank.allReduce(world, count));
    }
    scene.pass(20);

    assertThat(scene.answer()).isEqualTo("mismatch [0]");
    assertThat(scene.finding().summary()).contains("AllReduce #3", "extra");
    assertThat(scene.finding().hang()).isTrue();
  }

  @Test
  void aSkippedCallIsNamed() {
    for (int step = 0; step < 4; step++) {
      int skipper = step == 1 ? 3 : -1;
      scene.all(rank -> reduceScatter(rank, rank.number() == skipper ? 0 : 512));
      scene.all(rank -> reduceScatter(rank, 64));
    }
    scene.pass(20);

    assertThat(scene.answer()).isEqualTo("mismatch [3]");
    assertThat(scene.finding().summary()).contains("skipped ReduceScatter (512 x");
    assertThat(scene.finding().waiting()).containsExactly(0, 1, 2);
  }

  private void reduceScatter(Scene.Rank rank, long count) {
    if (count > 0) {
      rank.call(world, OpKind.REDUCE_SCATTER, count, FLOAT32, SUM, Event.UNKNOWN);
    }
  }

  @Test
  void algorithmsAreGroupedByHost() {
    scene.each(rank -> rank.algorithm("TREE/SIMPLE"), 2, 3).all(rank -> rank.allReduce(world, 8));

    assertThat(scene.answer()).isEqualTo("mismatch [0, 1, 2, 3]");
    assertThat(scene.finding().summary())
        .contains(
            "algorithm",
            "ranks 0, 1 on node0, node1 ran RING/LL",
            "ranks 2, 3 on node2, node3 ran TREE/SIMPLE");
  }

  @Test
  void swappedMessagesDifferAtTheFirst() {
    scene.rank(0).send(world, 10, 1).send(world, 20, 1);
    scene.rank(1).receive(world, 20, 0).receive(world, 10, 0);

    assertThat(scene.answer()).isEqualTo("mismatch [0, 1]");
    assertThat(scene.finding().call()).isEqualTo("message 1 from rank 0 to rank 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"type", "reduction", "root", "operation"})
  void everyArgumentCounts(String what) {
    scene.each(rank -> rank.call(world, OpKind.REDUCE, 8, FLOAT32, SUM, 0), 0, 1, 3);
    scene
        .rank(2)
        .call(
            world,
            what.equals("operation") ? OpKind.BROADCAST : OpKind.REDUCE,
            8,
            what.equals("type") ? 2 : FLOAT32,
            what.equals("reduction") ? 2 : SUM,
            what.equals("root") ? 1 : 0);

    assertThat(scene.finding().summary()).startsWith("Rank 2 differs in the " + what + " of ");
  }

  @Test
  void anOldMismatchIsBracketedByStatesAndNamedFromHistory() {
    scene.steps(world, 700).all(rank -> rank.allReduce(world, rank.number() == 2 ? 7 : 8));
    scene.steps(world, 5000);
    // Hosts run ahead of one another by more than the calls that are kept whole.
    for (int i = 0; i < 300; i++) {
      scene.each(rank -> rank.allReduce(world, 1024), 0, 3);
    }

    assertThat(scene.answer()).isEqualTo("mismatch [2]");
    assertThat(scene.finding().call()).startsWith("one of collectives #0 to #");
    Finding replayed = scene.verdict(scene.history()).findings().get(0);
    assertThat(replayed.summary()).contains("count of AllReduce #703", "(7 x", "(8 x");
  }

  @Test
  void aLossSpoilsOnlyItsOwnStretch() {
    scene.rank(2).overflow();
    scene.steps(world, 100).rank(2).recover(100);
    scene.steps(world, 4000);
    assertThat(scene.answer()).isEmpty();

    scene.all(rank -> rank.allReduce(world, rank.number() == 2 ? 7 : 8)).steps(world, 200);
    assertThat(scene.answer()).isEqualTo("mismatch [2]");
  }

  @Test
  void aHarmlessOldMismatchDoesNotHideALaterDeath() {
    scene.all(rank -> rank.allReduce(world, rank.number() == 0 ? 7 : 8));
    for (int second = 0; second < 100; second++) {
      scene.pass(1).steps(world, 1);
    }
    scene.rank(2).kill();
    scene.each(rank -> rank.allReduce(world, 8), 0, 1, 3).pass(20);

    assertThat(scene.answer()).isEqualTo("dead-rank [2], mismatch [0]");
  }

  @Test
  void aMismatchExplainsWaitsOnOtherCommunicators() {
    Comm trio = scene.comm(0, 1, 2);
    scene.each(rank -> rank.allReduce(trio, rank.number() == 1 ? 7 : 8), 0, 1, 2);
    scene.rank(3).allReduce(world, 8);
    scene.pass(20);

    assertThat(scene.answer()).isEqualTo("mismatch [1]");
    assertThat(scene.finding().waiting()).containsExactly(0, 2, 3);
  }

  @Test
  void whatMayDifferBetweenRanksIsNoMismatch() {
    scene.all(
        rank ->
            rank.call(world, OpKind.ALL_REDUCE, 8, FLOAT32, 1000 + rank.number(), Event.UNKNOWN));
    scene.rank(1).allReduce(world, 0);
    scene.rank(0).send(world, 10, 1).send(world, 99, 2).send(world, 5, 0);
    scene.rank(1).call(world, OpKind.RECV, 40, 1, Event.UNKNOWN, 0);
    scene.rank(2).receive(world, 99, 0);
    scene.rank(3).pluginOnly();
    scene.steps(world, 100).pass(20);

    assertThat(scene.answer()).isEmpty();
  }
}

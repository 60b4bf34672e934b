package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.FLOAT32;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static io.megatrace.evidence.TestStacks.sample;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.evidence.Stacks;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls that few ranks make, which must not be held against the many. */
class ExtraCallTest {
  private Scene scene = Scene.started(8, PROGRESS);

  private void gather(int rank, Comm comm) {
    scene
        .rank(rank)
        .call(comm, OpKind.ALL_GATHER, 1 << 20, FLOAT32, Event.UNKNOWN, Event.UNKNOWN)
        .start();
  }

  private void assertLasting(String ruling) {
    assertThat(scene.pass(11).ruling()).isEqualTo(ruling);
    assertThat(scene.pass(30).killAll().ruling()).as("killed").isEqualTo(ruling);
  }

  /** Steps of three microbatches, of which the last has just ended. */
  private void train() {
    for (int call = 0; call < 15; call++) {
      scene.pass(call % 3 == 0 ? 0.08 : 0.01).steps(scene.world, 1);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {CALLS, PROGRESS})
  void aRankThatAloneGathersTheWeights(int detail) {
    scene = Scene.started(8, detail);
    gather(0, scene.steps(scene.world, 20).world);
    assertLasting("new-call [0]");
    assertThat(scene.answer()).isEqualTo("extra-call [0]");
    assertThat(scene.finding().summary()).startsWith("Rank 0 alone called AllGather #23");
  }

  @Test
  void itsOnePartnerIsNotMissingIfTheRestOfTheJobAgreesWithThatOne() {
    List<Comm> pairs = IntStream.range(0, 4).mapToObj(rank -> scene.comm(rank, rank + 4)).toList();
    pairs.forEach(pair -> scene.steps(pair, 20));
    gather(0, pairs.get(0));
    assertLasting("new-call [0]");
  }

  @Test
  void theRestHaveFinished() {
    scene.rank(5).allReduce(scene.world, 1024).start();
    scene.each(rank -> rank.close(scene.world, CommEnd.How.DESTROY).exit(0), 0, 1, 2, 3, 4, 6, 7);
    assertLasting("rest-are-done [5]");
  }

  private Comm shardsThenBarrier(int extraCalls, int skippedCalls) {
    List<Comm> pairs = IntStream.range(0, 4).mapToObj(rank -> scene.comm(rank, rank + 4)).toList();
    pairs.forEach(pair -> scene.steps(pair, pair == pairs.get(0) ? 2 - skippedCalls : 2));
    IntStream.range(0, extraCalls).forEach(call -> gather(0, pairs.get(0)));
    scene.each(rank -> rank.allReduce(scene.world, 1).start(), 1, 2, 3, 4, 5, 6, 7);
    return pairs.get(0);
  }

  @Test
  void theRestWaitInABarrier() {
    shardsThenBarrier(1, 0);
    assertLasting("rest-in-barrier [0]");
    assertThat(scene.finding().waiting()).containsExactly(1, 2, 3, 4, 5, 6, 7);
  }

  @Test
  void aPartnerThatSkippedTheCallLeavesItADeadlock() {
    shardsThenBarrier(1, 1);
    assertLasting("cycle [0, 4]");
  }

  @Test
  void aRankThatGoesOnWhereStepsEndHasAnExtraMicrobatch() {
    train();
    scene.pass(0.01).rank(1).allReduce(scene.world, 1024).start();
    assertLasting("past-end-of-step [1]");
  }

  @Test
  void aRankThatBeginsTheNextStepAloneMayBeTheOnlyHealthyOne() {
    train();
    scene.pass(0.08).rank(1).allReduce(scene.world, 1024).start();
    assertLasting("two-readings []");
    assertThat(scene.finding().summary())
        .startsWith(
            "Either rank 1 on node1 made an extra call, or ranks 0, 2-7 are stuck before it;");
    assertThat(scene.finding().waiting()).containsExactly(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          main /job/a.py:31 | rest-moved-on [1]
          wait /usr/lib/python3.12/threading.py:9;get /usr/lib/python3.12/queue.py:7;main /job/a.py:31 | rest-moved-on [1]
          main_loop /env/site-packages/ray/_private/worker.py:876 | rest-moved-on [1]
          __next__ /env/site-packages/torch/utils/data/dataloader.py:7;main /job/a.py:31 | rest-in-loader [0, 2, 3, 4, 5, 6, 7]
          load_batch /job/a.py:5;main /job/a.py:29 | rest-in-loader [0, 2, 3, 4, 5, 6, 7]
          main /job/a.py:29 | two-readings []
          save /job/a.py:50;main /job/a.py:31 | two-readings []
          save /env/site-packages/torch/serialization.py:50;main /job/a.py:31 | two-readings []
          """)
  void stacksSettleItIfTheyShowWhatTheRestDo(String rest, String ruling) {
    train();
    scene.pass(0.08).rank(1).allReduce(scene.world, 1024).start();
    scene.pass(3).all(rank -> rank.read(Stacks.TOPIC, sample(rest.split(";"))));
    scene.rank(1).read(Stacks.TOPIC, sample("step /job/a.py:12", "main /job/a.py:30"));
    assertLasting(ruling);
  }

  @Test
  void aLoaderThatHoldsTheRestOverrulesTheHabit() {
    train();
    scene.pass(0.01).rank(1).allReduce(scene.world, 1024).start();
    scene
        .pass(3)
        .all(
            rank ->
                rank.read(Stacks.TOPIC, sample("main /job/a.py:" + (rank.number() == 1 ? 3 : 9))));
    assertThat(scene.pass(8).finding().summary()).endsWith("ranks 0, 2-7 are in main (a.py:9).");
    scene.each(
        rank -> rank.read(Stacks.TOPIC, sample("__getitem__ /job/a.py:5")), 0, 2, 3, 4, 5, 6, 7);
    assertThat(scene.ruling()).isEqualTo("rest-in-loader [0, 2, 3, 4, 5, 6, 7]");
  }

  @Test
  void soMayOneThatReachesTheFirstBarrierAlone() {
    scene.steps(scene.world, 20).rank(0).allReduce(scene.world, 1).start();
    assertLasting("two-readings []");
  }

  @Test
  void aNewSizeProvesNothingIfSizesVary() {
    for (int step = 1; step <= 20; step++) {
      long count = 4096L * step;
      for (int layer = 0; layer < 12; layer++) {
        scene.all(rank -> rank.allReduce(scene.world, count).start()).all(Scene.Rank::finish);
      }
    }
    scene.rank(0).allReduce(scene.world, 4096 * 21).start();
    assertLasting("two-readings []");
  }

  @Test
  void aRankIsStillMissingIfTheRestOfTheJobGotFurther() {
    List<Comm> pairs = IntStream.range(0, 4).mapToObj(rank -> scene.comm(rank, rank + 4)).toList();
    pairs.forEach(pair -> scene.steps(pair, pair == pairs.get(0) ? 20 : 21));
    scene.rank(0).allReduce(pairs.get(0), 1024).start();
    assertLasting("never-called [4]");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 8})
  void ranksThatWaitForTheOddOneInTheirUsualCallAreNoMoreOfIt(int size) {
    scene = Scene.started(size, PROGRESS);
    Comm pair = scene.comm(0, 1);
    Comm even = scene.comm(IntStream.range(0, size / 2).map(half -> 2 * half).toArray());
    Comm odd = scene.comm(IntStream.range(0, size / 2).map(half -> 2 * half + 1).toArray());
    scene.steps(even, 1).rank(1).allReduce(pair, 1024).start();
    odd.members().stream().skip(1).forEach(rank -> scene.rank(rank).allReduce(odd, 1024).start());
    even.members().forEach(rank -> scene.rank(rank).exit(0));
    assertLasting("rest-are-done [1]");
  }

  @ParameterizedTest
  @CsvSource({"3, past-end-of-step [1]", "2, 'cycle [0, 1]'"})
  void theRestWaitInTheCollectiveThatEndsTheStep(int microbatches, String ruling) {
    List<Comm> pairs = IntStream.range(0, 4).mapToObj(i -> scene.comm(2 * i, 2 * i + 1)).toList();
    for (int step = 0; step < 6; step++) {
      scene.pass(0.01).steps(scene.world, 1);
      for (int micro = 0; micro < (step == 5 ? microbatches : 3); micro++) {
        pairs.forEach(pair -> scene.pass(0.002).steps(pair, 1));
      }
    }
    scene.pass(0.01).rank(1).allReduce(pairs.get(0), 1024).start();
    scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 0, 2, 3, 4, 5, 6, 7);
    assertLasting(ruling);
  }

  @Test
  void oneOfTwoThatGoesOnWhereStepsEndAccusesNeither() {
    scene = Scene.started(2, PROGRESS);
    train();
    scene.pass(0.01).rank(1).allReduce(scene.world, 1024).start();
    assertLasting("two-readings []");
  }

  @Test
  void oneOfTwoThatGathersTheWeightsAfterTheOtherHasFinished() {
    scene = Scene.started(2, PROGRESS);
    gather(0, scene.steps(scene.world, 20).world);
    scene.rank(1).close(scene.world, CommEnd.How.DESTROY).exit(0);
    assertLasting("rest-are-done [0]");
  }

  @Test
  void orWhileTheOtherWaitsInABarrier() {
    scene = Scene.started(2, PROGRESS);
    Comm shards = scene.comm(0, 1);
    scene.steps(shards, 20);
    gather(0, shards);
    scene.rank(1).allReduce(scene.world, 1).start();
    assertLasting("new-call [0]");
  }

  @Test
  void aRankThatAloneCreatesACommunicatorAfterTheRestHaveFinished() {
    scene.rank(0).join(scene.plan(0, 1, 2, 3, 4, 5, 6, 7));
    scene.each(rank -> rank.close(scene.world, CommEnd.How.DESTROY).exit(0), 1, 2, 3, 4, 5, 6, 7);
    assertLasting("rest-are-done [0]");
    assertThat(scene.finding().summary()).startsWith("Rank 0 alone began the creation of");
  }

  @Test
  void whileTheyLiveItMayOnlyBeTheFirstToDoSo() {
    scene.rank(0).join(scene.plan(0, 1, 2, 3, 4, 5, 6, 7));
    assertLasting("two-readings []");
  }

  @Test
  void aRankThatAloneReducesAMetricDoesNotMakeCulpritsOfTheRest() {
    Comm gradients = scene.comm(0, 1, 2, 3, 4, 5, 6, 7);
    scene.rank(0).allReduce(scene.world, 1).start();
    scene.each(rank -> rank.allReduce(gradients, 1024).start(), 1, 2, 3, 4, 5, 6, 7);
    assertLasting("odd-one-out [0]");
    assertThat(scene.finding().summary())
        .startsWith("Rank 0 alone went into AllReduce #3 (1 x")
        .contains("out of the others' order; ranks 1-7 waited");
  }

  @ParameterizedTest
  @CsvSource({"0, odd-one-out [3]", "1, 'cycle [0, 1, 2, 3]'"})
  void aRankThatLeavesItsGroupIsOddUnlessOtherGroupsSideWithIt(int extra, String ruling) {
    Comm own = scene.comm(0, 1, 2, 3);
    scene.steps(own, 2).steps(scene.comm(4, 5, 6, 7), 3 - extra);
    scene.each(rank -> rank.allReduce(own, 1024).start(), 0, 1, 2);
    scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 3, 4, 5, 6, 7);
    assertLasting(ruling);
  }

  @Test
  void aRankThatHasEnqueuedTheBarrierBehindItsExtraCall() {
    shardsThenBarrier(1, 0);
    scene.rank(0).allReduce(scene.world, 1);
    assertLasting("rest-in-barrier [0]");
  }
}

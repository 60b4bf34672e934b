package io.megatrace.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.job.Lag;
import io.megatrace.event.CommEnd;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RankStateTest {
  private static RankState first(Scene scene) {
    RankState state = new RankState();
    scene.events().get(0).forEach(state);
    return state;
  }

  /** The bytes of its communicators and their calls. */
  private static int size(RankState state) {
    StateOutput out = new StateOutput();
    state.comms.write(out, state.lastCall());
    return out.toByteArray().length;
  }

  @Test
  void aHundredTimesTheCallsTakeLittleMoreRoom() {
    Scene scene = Scene.started(2, Scene.CALLS);
    int few = size(first(scene.steps(scene.world, 1000)));
    int many = size(first(scene.steps(scene.world, 99_000)));

    assertThat(many).isLessThan(few + 200).isLessThan(1024);
  }

  @Test
  void shortLivedCommunicatorsAreForgottenFirst() {
    Scene scene = Scene.started(2, Scene.CALLS);
    for (int i = 0; i < 3000; i++) {
      Scene.Comm comm = scene.comm(0, 1);
      scene.steps(comm, 1).all(rank -> rank.close(comm, CommEnd.How.DESTROY));
    }
    RankState state = first(scene);

    assertThat(state.comms()).hasSizeLessThanOrEqualTo(Comms.MAX_ENDED + 2);
    assertThat(state.commSize(scene.world.id())).isEqualTo(2);
    scene.rank(0).allReduce(scene.world, 8);
    assertThat(scene.pass(11).answer()).isEqualTo("missing-call [1]");
  }

  @Test
  void communicatorsThatAreNeverDestroyedAreBoundedAndNoted() {
    Scene scene = Scene.started(2, Scene.CALLS);
    for (int i = 0; i < 2000; i++) {
      scene.steps(scene.comm(0, 1), 1).steps(scene.world, 1);
    }

    assertThat(first(scene).comms()).hasSize(Comms.MAX_LIVE);
    assertThat(scene.pass(11).answer()).isEmpty();
    assertThat(scene.verdict().notes()).anyMatch(note -> note.contains("too many communicators"));
  }

  @Test
  void peersAreBounded() {
    Scene scene = new Scene(5000, Scene.CALLS);
    scene.rank(0).ready(scene.world);
    IntStream.range(1, 5000)
        .forEach(peer -> scene.rank(0).send(scene.world, 8, peer).receive(scene.world, 8, peer));
    CommState world = first(scene).comms().get(0);

    assertThat(world.lanes()).hasSize(Comms.MAX_PEER_LANES);
    assertThat(world.has(CommState.Trait.UNPAIRED)).isTrue();
  }

  @Test
  void lanesAtAnyTwoCountsBracketAnOldDifference() {
    for (int lead : List.of(0, 1, 31, 33, 500, 1025)) {
      Scene scene = Scene.started(2, Scene.CALLS);
      scene.steps(scene.world, 5000).all(rank -> rank.allReduce(scene.world, 8 + rank.number()));
      scene.steps(scene.world, 2000);
      IntStream.range(0, lead).forEach(i -> scene.rank(0).allReduce(scene.world, 1024));
      List<CallSequence> lanes =
          scene.nodes().stream()
              .map(
                  node -> node.ranks().get(0).state().comms().get(0).lane(CallSequence.COLLECTIVES))
              .toList();

      Divergence where = Divergence.first(lanes.get(0), lanes.get(1)).orElseThrow();
      assertThat(5003L).isBetween(where.from(), where.to() - 1);
      assertThat(where.to() - where.from()).isLessThanOrEqualTo(2048);
    }
  }

  @Test
  void totalsRatesAndLagAreKeptForTop() {
    Scene scene = Scene.started(2, Scene.CALLS);
    for (int i = 0; i < 200; i++) {
      scene.pass(0.1).steps(scene.world, 1);
    }
    scene.rank(0).allReduce(scene.world, 1024).allReduce(scene.world, 1024);
    RankState state = first(scene);

    assertThat(state.operations()).isEqualTo(205);
    assertThat(state.bytes()).isEqualTo(205 * 4096);
    assertThat(state.callsPerSecond(state.lastCall())).isCloseTo(10, within(1.0));
    assertThat(state.bytesPerSecond(state.lastCall() + 60_000_000_000L)).isZero();
    assertThat(Lag.behind(scene.nodes())).isEqualTo(Map.of(0, 0L, 1, 2L));
  }
}

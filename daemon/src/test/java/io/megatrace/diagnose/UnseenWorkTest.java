package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Call;
import io.megatrace.event.RankInfo;
import io.megatrace.event.RankInfo.Trait;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Verdicts where ranks wait in something other than an operation, or their calls are withheld. */
class UnseenWorkTest {
  private static final String REGISTER = "ncclCommWindowRegister";

  private Scene scene = Scene.started(4, PROGRESS);

  @ParameterizedTest
  @EnumSource(names = {"DEVICE_API", "SIGNALS", "NVSHMEM"})
  void aGpuThatMayWaitInUnseenTrafficIsOnlyASuspect(Trait trait) {
    scene.all(rank -> rank.learn(trait.bit(), 0).allReduce(scene.world, 8));
    scene.each(Scene.Rank::start, 0, 2, 3).pass(20);

    assertThat(scene.answer()).isEqualTo("gpu-stall []");
    assertThat(scene.finding().suspects()).map(RankInfo::rank).containsExactly(1);
    assertThat(scene.verdict().notes()).anyMatch(note -> note.contains("ranks 0-3 is unseen"));
  }

  @Test
  void severalThatAreMissingMayBeWaitingThereForOne() {
    scene.all(rank -> rank.learn(Trait.NVSHMEM.bit(), 0));
    scene.each(rank -> rank.allReduce(scene.world, 8).start(), 0, 1).pass(20);
    assertThat(scene.answer()).isEqualTo("missing-call []");

    scene.rank(2).allReduce(scene.world, 8).start();
    assertThat(scene.pass(20).answer()).isEqualTo("missing-call [3]");
  }

  @Test
  void aStandstillWithUnseenTrafficMayBeAHang() {
    scene.all(rank -> rank.learn(Trait.NVSHMEM.bit(), 0)).pass(20);

    assertThat(scene.verdict().doubt()).contains("NVSHMEM");
  }

  @Test
  void callsThatRasWithheldAreNeitherMissingNorOutOfStep() {
    scene = new Scene(4, CALLS).all(Scene.Rank::pluginOnly);
    scene.create(scene.world);
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 2);
    scene.all(rank -> rank.learn(0, CALLS)).pass(1000);
    assertThat(scene.verdict().findings()).isEmpty();
    assertThat(scene.verdict().doubt()).contains("RAS");

    scene.all(rank -> rank.allReduce(scene.world, 16).allReduce(scene.world, 32)).pass(20);
    assertThat(scene.verdict().findings()).as("once they are on again").isEmpty();
  }

  @Test
  void thePreloadSeesAMissingCallWhateverTheMask() {
    scene.all(rank -> rank.learn(0, CALLS));
    scene.each(rank -> rank.allReduce(scene.world, 8).start(), 0, 1, 2).pass(20);

    assertThat(scene.answer()).isEqualTo("missing-call [3]");
  }

  @Test
  void aRankThatSkipsARegistrationIsNamed() {
    scene.all(rank -> rank.enter(REGISTER, scene.world.id()).leave(0));
    scene.each(rank -> rank.enter(REGISTER, scene.world.id()), 0, 1);
    scene.rank(3).groupStart().enter(REGISTER, scene.world.id()).leave(0).enter(Call.GROUP_END);
    assertThat(scene.pass(5).answer()).isEmpty();

    assertThat(scene.pass(15).answer()).isEqualTo("missing-call [2]");
    assertThat(scene.finding().waiting()).containsExactly(0, 1, 3);
    assertThat(scene.finding().summary()).startsWith("Rank 2 never called " + REGISTER);
  }

  @Test
  void aRankThatHasLeftTheRegistrationIsNotMissingFromIt() {
    scene.all(rank -> rank.enter(REGISTER, scene.world.id()));
    scene.each(rank -> rank.leave(0), 1, 2, 3).pass(20);

    assertThat(scene.verdict().findings()).allMatch(finding -> finding.culprits().isEmpty());
  }
}

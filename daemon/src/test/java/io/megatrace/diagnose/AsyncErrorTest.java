package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.CommEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Verdicts on errors that arrive through {@code ncclCommGetAsyncError}. */
class AsyncErrorTest {
  private static final String TEXT = "NET/IB: retry counter exceeded";

  private Scene scene = Scene.started(4, PROGRESS);

  private void allInside() {
    scene.all(rank -> rank.allReduce(scene.world, 8).start());
  }

  @ParameterizedTest
  @CsvSource({"6, true", "2, true", "3, true", "6, false"})
  void aBrokenLinkAccusesNeitherWhoHeardOfItNorWhoWasKilledForIt(int result, boolean marks) {
    scene = Scene.started(4, marks ? PROGRESS : CALLS);
    allInside();
    scene.pass(1).rank(1).asyncError(scene.world, result, TEXT + "\u001b[2J");
    scene.pass(0.5).rank(1).close(scene.world, CommEnd.How.ABORT).kill();
    scene.pass(1).rank(0).kill();
    scene.pass(3).killAll().pass(10);

    assertThat(scene.answer()).isEqualTo("network-stall []");
    assertThat(scene.finding().suspects()).map(RankInfo::rank).containsExactly(1);
    assertThat(scene.finding().summary()).contains(Return.name(result), TEXT);
    assertThat(FindingText.of(scene.verdict())).doesNotContain("\u001b");
  }

  @ParameterizedTest
  @ValueSource(ints = {Return.REMOTE_ERROR, Return.SYSTEM_ERROR})
  void aDeathIsStillTheCauseOfTheErrorsThatFollowIt(int result) {
    allInside();
    scene.rank(2).kill();
    scene.pass(0.05).each(rank -> rank.asyncError(scene.world, result, TEXT), 1, 3).pass(20);

    assertThat(scene.answer()).isEqualTo("dead-rank [2]");
    assertThat(scene.finding().evidence()).anyMatch(fact -> fact.contains(TEXT));
  }

  @Test
  void aStalledNetworkIsShownWithNcclsText() {
    allInside();
    scene.pass(1).rank(1).asyncError(scene.world, Return.REMOTE_ERROR, TEXT);

    assertThat(scene.pass(20).answer()).isEqualTo("network-stall []");
    assertThat(FindingText.of(scene.verdict())).contains(TEXT);
  }

  @Test
  void aStalledGpuStaysTheCulpritWhenItsPeersGiveUpOnIt() {
    scene.all(rank -> rank.allReduce(scene.world, 8)).each(Scene.Rank::start, 0, 2, 3).pass(60);
    scene.each(rank -> rank.close(scene.world, CommEnd.How.ABORT), 0, 2, 3).pass(0.1);
    scene.rank(1).asyncError(scene.world, Return.REMOTE_ERROR, "Connection closed");
    scene.pass(0.5).killAll().pass(10);

    assertThat(scene.answer()).isEqualTo("gpu-stall [1]");
  }

  @Test
  void aJobThatRecoversGetsOnlyANote() {
    scene.all(rank -> rank.asyncError(scene.world, Return.REMOTE_ERROR, TEXT));
    scene.all(rank -> rank.close(scene.world, CommEnd.How.ABORT)).pass(5);
    assertThat(scene.answer()).as("while it rebuilds").isEmpty();

    scene.steps(scene.comm(0, 1, 2, 3), 3).pass(20);
    assertThat(scene.answer()).isEmpty();
    assertThat(scene.verdict().notes()).anyMatch(note -> note.contains(TEXT));
  }
}

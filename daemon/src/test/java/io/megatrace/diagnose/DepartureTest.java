package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.GPU;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Return;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks that end: as the fault, because of it, or with the whole job. */
class DepartureTest {
  private static final int SYSTEM_ERROR = 2;
  private static final int INVALID_ARGUMENT = 4;

  private Scene scene = Scene.started(4, CALLS);

  private Scene othersCall() {
    return scene.each(rank -> rank.allReduce(scene.world, 8).start(), 0, 1, 3);
  }

  @Test
  void aDeathIsBlamedAndNotTheErrorsThatFollow() {
    scene.rank(2).kill();
    othersCall().rank(3).blockInAllReduce(scene.world).leave(Return.REMOTE_ERROR).exit(1);
    scene.rank(1).blockInAllReduce(scene.world).leave(SYSTEM_ERROR);

    assertThat(scene.pass(2).answer()).isEqualTo("dead-rank [2]");
    assertThat(scene.finding().waiting()).containsExactly(0, 1, 3);
  }

  @Test
  void aLauncherThatKillsTheSurvivorsChangesNothing() {
    scene.rank(2).kill();
    assertThat(othersCall().pass(0.4).killAll().pass(60).answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankThatExitsOnAnUnseenErrorIsAVictimThoughItsEndIsDatedFirst() {
    scene = new Scene(4, CALLS, 4);
    scene.steps(scene.create(scene.world), 3).all(Scene.Rank::pluginOnly);
    othersCall().rank(3).exit(1);
    scene.pass(0.4).rank(2).kill();

    assertThat(scene.pass(11).answer()).isEqualTo("dead-rank [2]");
    assertThat(scene.killAll().answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankThatCrashesAheadOfThoseThatTheLauncherKillsIsTheCause() {
    scene = new Scene(4, CALLS, 4);
    scene.steps(scene.create(scene.world), 3);
    othersCall().rank(3).exit(1);
    assertThat(scene.pass(0.4).killAll().answer()).isEqualTo("dead-rank [3]");
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.05, 0.1})
  void aCrashIsBlamedHoweverSoonTheLauncherKillsTheRest(double delay) {
    for (int detail : new int[] {CALLS, PROGRESS, GPU}) {
      scene = Scene.started(4, detail);
      othersCall().pass(0.3).rank(2).exit(1);
      assertThat(scene.pass(delay).killAll().answer()).isEqualTo("dead-rank [2]");
      assertThat(scene.finding().waiting()).containsExactly(0, 1, 3);
    }
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.02, 3})
  void aCrashIsBlamedThoughTheKilledWereLastSeenBeforeIt(double waited) {
    othersCall().pass(waited).each(Scene.Rank::kill, 0, 1, 3).pass(0.08).rank(2).exit(1);
    assertThat(scene.answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankThatHandlesTheSchedulersSignalKeepsItsVerdict() {
    othersCall().pass(30).rank(2).exit(1);
    assertThat(scene.killAll().answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void anErrorInTheMomentOfAKillIsANoteIfNobodyWaitsForThatRankAlone() {
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1).rank(2).kill();
    scene.pass(0.02).rank(3).exit(1);
    assertThat(scene.pass(0.02).killAll().answer()).isEmpty();
    assertThat(scene.verdict().notes()).anyMatch(note -> note.startsWith("Rank 3 exited after"));
  }

  @Test
  void aKillThatCannotBeToldFromTheWholeJobsIsANote() {
    scene.rank(2).kill();
    assertThat(othersCall().pass(0.05).killAll().answer()).isEmpty();
    assertThat(scene.verdict().notes()).anyMatch(note -> note.contains("rank 2 behind the others"));
  }

  /** Steps on one host, for which rank 2 is late by so much. */
  private void stepsOnOneHost(double lateness) {
    scene = new Scene(4, PROGRESS, 4);
    scene.create(scene.world);
    for (int step = 0; step < 20; step++) {
      othersCall().pass(lateness).rank(2).allReduce(scene.world, 8).start();
      scene.all(Scene.Rank::finish).pass(0.05);
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 0.03, dead-rank [2]", "0, 0.08, dead-rank [2]", "0, 0.005, ''", "0.06, 0.05, ''"})
  void onOneHostAPunctualRankIsSeenToDieFirst(double lateness, double lead, String answer) {
    stepsOnOneHost(lateness);
    scene.rank(2).kill();
    assertThat(othersCall().pass(lead).killAll().answer()).isEqualTo(answer);
  }

  @ParameterizedTest
  @CsvSource({"0.11, dead-rank [2]", "0.07, ''"})
  void oneThatLacksNoCallMustMissASignOfLife(double lead, String answer) {
    stepsOnOneHost(0);
    scene.rank(2).kill();
    assertThat(scene.pass(lead).killAll().answer()).isEqualTo(answer);
  }

  @Test
  void butNotIfItWasAlreadyAwaitedWhenTheKillBegan() {
    stepsOnOneHost(0);
    othersCall().pass(0.5).rank(2).kill();
    assertThat(scene.pass(0.05).killAll().answer()).isEmpty();
  }

  /** Ranks 2 and 3, on one host with the others, wait for ranks 0 and 1 in separate pairs. */
  private void twoPairsWait() {
    scene = new Scene(4, GPU, 4);
    scene.create(scene.world);
    Comm even = scene.comm(0, 2);
    Comm odd = scene.comm(1, 3);
    scene.steps(scene.world, 3).rank(2).allReduce(even, 8).start();
    scene.rank(3).allReduce(odd, 8).start();
  }

  @Test
  void aMissingCallBesideADeathOutlastsTheKillOfTheJob() {
    twoPairsWait();
    scene.rank(0).kill();
    String live = scene.pass(15).answer();
    assertThat(live.split(", ")).containsExactlyInAnyOrder("dead-rank [0]", "missing-call [1]");
    assertThat(scene.killAll().answer()).isEqualTo(live);
  }

  @Test
  void twoSeparateEndsOutlastTheKillOfTheJob() {
    twoPairsWait();
    scene.rank(0).exit(0);
    scene.pass(1).rank(1).kill();
    String live = scene.pass(15).answer();
    assertThat(live.split(", ")).containsExactlyInAnyOrder("early-exit [0]", "dead-rank [1]");
    assertThat(scene.killAll().answer()).isEqualTo(live);
  }

  @Test
  void aRankKilledAloneBeforeAllTheRestIsDeadThoughItLacksNoCall() {
    scene.pass(0.2).rank(2).kill();
    assertThat(scene.pass(0.3).killAll().answer()).isEqualTo("dead-rank [2]");
  }

  @ParameterizedTest
  @ValueSource(doubles = {11, 60, 3600})
  void aRankKilledAloneIsDeadOnceAllTheRestHaveStoodStill(double seconds) {
    scene = Scene.started(4, CALLS);
    scene.pass(0.2).rank(2).kill();
    assertThat(scene.pass(5).answer()).isEmpty();
    assertThat(scene.pass(seconds - 5).answer()).isEqualTo("dead-rank [2]");
    assertThat(scene.killAll().answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankKilledAloneStaysDeadWhenTheRestGiveUp() {
    scene = Scene.started(4, CALLS);
    scene.pass(0.2).rank(2).kill();
    scene.pass(60).rank(0).close(scene.world, CommEnd.How.ABORT);
    assertThat(scene.pass(1).answer()).isEqualTo("dead-rank [2]");
    scene.each(rank -> rank.close(scene.world, CommEnd.How.ABORT), 1, 3);
    assertThat(scene.each(rank -> rank.exit(0), 0, 1, 3).answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankWhoseLauncherEndsOnlyItsOwnHostIsDeadOnceTheOtherHostsHaveStoodStill() {
    scene = new Scene(6, CALLS, 3);
    scene.steps(scene.create(scene.world), 3).pass(0.2).rank(4).kill();
    scene.pass(2).each(Scene.Rank::kill, 3, 5);
    assertThat(scene.pass(5).answer()).isEmpty();
    assertThat(scene.pass(4).answer()).isEqualTo("dead-rank [4]");
  }

  @Test
  void ranksThatLeaveWithoutAWordWhileOthersSaveAreNotDead() {
    scene = new Scene(4, CALLS, 4);
    scene.steps(scene.create(scene.world), 3).pass(0.2).rank(2).kill();
    scene.pass(2).rank(3).kill();
    assertThat(scene.pass(120).answer()).isEmpty();

    scene = new Scene(6, CALLS, 3);
    scene.steps(scene.create(scene.world), 3).pass(0.2).each(Scene.Rank::kill, 3, 4, 5);
    scene.pass(1).each(Scene.Rank::kill, 1, 2);
    assertThat(scene.pass(120).answer()).isEmpty();

    scene = Scene.started(2, CALLS);
    scene.pass(0.2).rank(1).kill();
    assertThat(scene.pass(120).answer()).isEmpty();
  }

  @Test
  void ranksThatLeaveOneByOneWithoutAWordAreNotDead() {
    for (int rank : new int[] {2, 1, 3, 0}) {
      scene.pass(0.4).rank(rank).kill();
    }
    assertThat(scene.answer()).isEmpty();
  }

  @Test
  void aCrashIsBlamedThoughItTookAWhile() {
    othersCall().pass(3).rank(2).exit(1);
    assertThat(scene.pass(0.3).killAll().answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankThatDiedAheadOfTheOthersDoesNotMakeThemMissing() {
    scene.all(rank -> rank.allReduce(scene.world, 8)).rank(2).allReduce(scene.world, 8).kill();
    assertThat(scene.pass(11).answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void kernelsThatRunOnWithoutADeadRankWaitForIt() {
    scene = Scene.started(4, GPU);
    scene.all(rank -> rank.allReduce(scene.world, 8).start()).rank(2).kill();
    assertThat(scene.pass(11).answer()).isEqualTo("dead-rank [2]");
  }

  @Test
  void aRankThatDiesInTheMidstOfItsStallIsDead() {
    othersCall().pass(30).rank(2).kill();
    assertThat(scene.pass(11).answer()).isEqualTo("dead-rank [2]");
  }

  @ParameterizedTest
  @ValueSource(ints = {CALLS, PROGRESS, GPU})
  void watchdogsThatEndTheVictimsDoNotMoveTheBlame(int detail) {
    scene = Scene.started(4, detail);
    othersCall().pass(8);
    scene.each(rank -> rank.close(scene.world, CommEnd.How.ABORT).finish(), 0, 1, 3);
    scene.pass(1).each(Scene.Rank::kill, 0, 1, 3);
    assertThat(scene.pass(2).answer()).isEqualTo("missing-call [2]");
    assertThat(scene.killAll().pass(60).answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void aWatchdogDoesNotTurnAGpuStallIntoADeath() {
    scene = Scene.started(4, GPU);
    othersCall().rank(2).allReduce(scene.world, 8);
    scene.pass(600).rank(0).close(scene.world, CommEnd.How.ABORT).finish().kill();
    assertThat(scene.pass(20).killAll().answer()).isEqualTo("gpu-stall [2]");
  }

  @Test
  void aWatchdogInAHangThatCannotBeSeenAccusesNobody() {
    scene.pass(600).rank(0).close(scene.world, CommEnd.How.ABORT).kill();
    assertThat(scene.pass(2).killAll().answer()).isEqualTo("silent []");
  }

  @Test
  void aCallThatComesAfterTheOthersGaveUpIsStillMissing() {
    othersCall().pass(20).each(rank -> rank.close(scene.world, CommEnd.How.ABORT).kill(), 0, 1, 3);
    scene.pass(5).rank(2).allReduce(scene.world, 8).allReduce(scene.world, 8);
    assertThat(scene.pass(30).answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void ranksKilledOneByOneKeepTheVerdict() {
    othersCall().pass(5).rank(0).kill();
    scene.pass(3).rank(2).kill();
    assertThat(scene.pass(4).killAll().answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void daemonsKilledWithTheJobKeepTheVerdict() {
    othersCall().pass(20).rank(2).fallSilent(false);
    scene.pass(2).all(rank -> rank.fallSilent(false));
    assertThat(scene.pass(3600).answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void aNodeThatFallsSilentIsDead() {
    scene.rank(2).fallSilent(false);
    scene.pass(1).steps(scene.world, 5);

    assertThat(othersCall().pass(11).answer()).isEqualTo("dead-rank [2]");
    assertThat(scene.finding().summary()).startsWith("Node node2 fell silent");
  }

  @Test
  void aDaemonThatDiesAloneIsOnlyANote() {
    scene.rank(2).fallSilent(false);
    for (int second = 0; second < 30; second++) {
      assertThat(scene.pass(1).steps(scene.world, 1).answer()).isEmpty();
    }
    assertThat(scene.pass(30).answer()).isEmpty();
    assertThat(scene.verdict().notes()).anyMatch(note -> note.contains("daemon of rank 2 stopped"));
  }

  @Test
  void aDaemonThatLeftInOrderIsNoDeath() {
    scene.rank(2).fallSilent(true);
    assertThat(othersCall().pass(60).answer()).isEmpty();
  }

  @Test
  void aCleanExitIsEarlyIfOthersWait() {
    scene.rank(2).close(scene.world, CommEnd.How.DESTROY).exit(0);
    assertThat(othersCall().pass(2).answer()).isEqualTo("early-exit [2]");
    assertThat(scene.pass(60).killAll().answer()).isEqualTo("early-exit [2]");
  }

  @Test
  void destroyingACommunicatorAndGoingOnIsAnEarlyExit() {
    Comm other = scene.comm(1, 2);
    scene.rank(2).close(scene.world, CommEnd.How.DESTROY).allReduce(other, 8);

    assertThat(othersCall().pass(11).answer()).isEqualTo("early-exit [2]");
    assertThat(scene.finding().summary()).startsWith("Rank 2 destroyed the communicator");
  }

  @Test
  void aFailedCreationIsTheCause() {
    scene = new Scene(4, CALLS);
    scene.all(rank -> rank.join(scene.world)).pass(3).rank(2).leave(SYSTEM_ERROR).exit(1);

    assertThat(scene.pass(11).answer()).isEqualTo("failed-call [2]");
    assertThat(scene.finding().summary()).contains("ncclSystemError from ncclCommInitRank");
  }

  @Test
  void aCreationThatTimesOutStillNamesWhoNeverJoined() {
    scene = new Scene(4, CALLS);
    scene.each(rank -> rank.join(scene.world), 0, 2, 3).rank(1).loseLog();
    scene.pass(120).each(rank -> rank.leave(SYSTEM_ERROR).exit(1), 0, 2, 3);
    assertThat(scene.answer()).isEqualTo("init-stall [1]");
  }

  @Test
  void aFailedCallThatIsIgnoredIsTheCause() {
    scene.rank(2).blockInAllReduce(scene.world).leave(INVALID_ARGUMENT);
    scene.each(rank -> rank.allReduce(scene.world, 1024), 0, 1, 3);
    scene.pass(3).all(rank -> rank.allReduce(scene.world, 1024));
    assertThat(scene.pass(11).answer()).isEqualTo("failed-call [2]");
  }

  @Test
  void anOldLossDoesNotHideAFailedCall() {
    scene.rank(2).overflow();
    scene.steps(scene.world, 5).rank(2).recover(5);
    scene.steps(scene.world, 5).rank(2).blockInAllReduce(scene.world).leave(INVALID_ARGUMENT);
    assertThat(othersCall().pass(11).answer()).isEqualTo("failed-call [2]");
  }

  @Test
  void aFailedCallThatIsRetriedIsNot() {
    scene.rank(1).blockInAllReduce(scene.world).leave(INVALID_ARGUMENT);
    assertThat(scene.steps(scene.world, 2).pass(11).answer()).isEmpty();
    assertThat(othersCall().pass(11).answer()).isEqualTo("missing-call [2]");
  }

  private Scene loadingOnOneHost(double seconds) {
    scene = new Scene(4, Scene.PROGRESS, 4);
    return scene.steps(scene.create(scene.world), 3).pass(seconds);
  }

  @Test
  void aRankThatCrashesBetweenCallsIsNamedThoughTheLauncherIsQuick() {
    loadingOnOneHost(4).rank(2).exit(1);
    assertThat(scene.pass(0.05).killAll().ruling()).isEqualTo("died-first [2]");
  }

  @Test
  void notOneThatHandlesTheSignalThatEndedThemAll() {
    loadingOnOneHost(4).each(Scene.Rank::kill, 0, 1, 3).pass(0.05).rank(2).exit(1);
    assertThat(scene.answer()).isEmpty();
  }

  @Test
  void norOneThatMayHaveTimedOutOutsideNccl() {
    loadingOnOneHost(60).rank(2).exit(1);
    assertThat(scene.pass(0.05).killAll().answer()).isEmpty();
  }

  @Test
  void aDeathThatNobodyAwaitedSaysWhatBecameOfTheRest() {
    loadingOnOneHost(4).rank(2).kill();
    assertThat(scene.pass(0.3).killAll().finding().summary())
        .isEqualTo("Rank 2 was killed or crashed; the rest were killed after that.");
  }

  @Test
  void aMajorityThatCrashedIsStillNamedOnceTheSurvivorIsKilled() {
    scene.each(rank -> rank.exit(1), 0, 1, 2).rank(3).allReduce(scene.world, 8);
    assertThat(scene.pass(12).answer()).isEqualTo("dead-rank [0, 1, 2]");
    assertThat(scene.killAll().answer()).isEqualTo("dead-rank [0, 1, 2]");
  }

  @Test
  void aRankThatIsKilledWhileTheOthersOfItsHostWaitForItsCheckpoint() {
    loadingOnOneHost(0);
    othersCall().pass(4).rank(2).kill();
    assertThat(scene.pass(0.12).killAll().ruling()).isEqualTo("died-first [2]");
  }

  @Test
  void aCreationThatReturnedLateMakesNoRankDieFirst() {
    scene = new Scene(4, Scene.PROGRESS, 4);
    scene.all(rank -> rank.join(scene.world)).each(rank -> rank.ready(scene.world), 0, 1, 3);
    othersCall().pass(0.3).rank(2).ready(scene.world).allReduce(scene.world, 8).start();
    scene.all(Scene.Rank::finish);
    for (int step = 0; step < 20; step++) {
      scene.pass(0.05).steps(scene.world, 1);
    }
    assertThat(scene.killAll().answer()).isEmpty();
  }

  @Test
  void aRankThatAbortedAndLivedOnDidNotDieWhenTheJobIsKilled() {
    scene.rank(2).close(scene.world, CommEnd.How.ABORT);
    assertThat(othersCall().pass(15).answer()).isEqualTo("early-exit [2]");
    assertThat(scene.killAll().answer()).isEqualTo("early-exit [2]");
  }
}

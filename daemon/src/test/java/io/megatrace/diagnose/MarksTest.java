package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.GPU;
import static io.megatrace.diagnose.Scene.MARKS;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static io.megatrace.event.GpuProgress.AFTER_GAP;
import static io.megatrace.event.GpuProgress.GRAPH;
import static io.megatrace.event.GpuProgress.TAIL;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.CommEnd;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the default detail makes of a GPU, and what it says when it cannot see one. */
class MarksTest {
  private Scene scene = Scene.started(4, PROGRESS);

  private Scene allCall() {
    return scene.all(rank -> rank.allReduce(scene.world, 8));
  }

  private void assertLasting(String ruling) {
    assertThat(scene.pass(9).answer()).as("before the threshold").isEmpty();
    assertThat(scene.pass(2).ruling()).isEqualTo(ruling);
    assertThat(scene.finding().hang()).isTrue();
    assertThat(scene.pass(30).killAll().pass(100).ruling()).as("killed").isEqualTo(ruling);
  }

  private String firstLine() {
    return FindingText.of(scene.verdict()).lines().findFirst().orElseThrow();
  }

  @Test
  void aGpuThatDoesNotReachTheCallIsStalled() {
    allCall();
    allCall().each(Scene.Rank::start, 0, 2, 3);
    assertLasting("gpu-never-started [1]");
    assertThat(scene.finding().waiting()).containsExactly(0, 2, 3);
  }

  @Test
  void gpusThatAreAllInsideBlameNoRank() {
    allCall().all(Scene.Rank::start);
    assertLasting("all-inside []");
    assertThat(scene.answer()).isEqualTo("network-stall []");
  }

  @Test
  void oppositeOrdersOnOneStreamAreACycle() {
    Comm a = scene.comm(0, 1);
    Comm b = scene.comm(0, 1);
    scene.rank(0).allReduce(a, 8).allReduce(b, 8).start();
    scene.rank(1).allReduce(b, 8).allReduce(a, 8).start();
    assertLasting("cycle [0, 1]");
  }

  @Test
  void oppositeOrdersOnTwoStreamsNameTheRarerOrder() {
    Comm other = scene.comm(0, 1, 2, 3);
    scene.each(rank -> rank.allReduce(scene.world, 8).allReduce(other, 8), 0, 1, 3);
    scene.rank(2).allReduce(other, 8).allReduce(scene.world, 8);
    scene.all(rank -> rank.start().start());
    assertLasting("crossed-order [2]");
  }

  @Test
  void aWatchdogsAbortDoesNotEraseWhereTheGpusStood() {
    allCall().each(Scene.Rank::start, 0, 2, 3).pass(600);
    scene.each(rank -> rank.close(scene.world, CommEnd.How.ABORT).finish(), 0, 2, 3);
    assertThat(scene.pass(60).killAll().ruling()).isEqualTo("gpu-never-started [1]");
  }

  @Test
  void aRankWhoseLibraryStoppedLookingIsOnlyASuspect() {
    allCall().each(Scene.Rank::start, 0, 2, 3).pass(0.3).rank(1).stopLooking();
    assertLasting("some-inside []");
    assertThat(scene.finding().suspects()).extracting(RankInfo::rank).containsExactly(1);
    assertThat(firstLine()).contains("cannot be seen for rank 1 on node1");
  }

  @Test
  void aStallThatWasSeenToLastOutlivesTheLooking() {
    allCall().each(Scene.Rank::start, 0, 2, 3).pass(12).all(Scene.Rank::stopLooking);
    assertThat(scene.pass(60).ruling()).isEqualTo("gpu-never-started [1]");
  }

  @Test
  void aJobThatIsStoppedWholeHasNoFinding() {
    allCall().each(Scene.Rank::start, 0, 2, 3).pass(0.3).all(Scene.Rank::stopLooking);
    assertThat(scene.pass(60).answer()).isEmpty();
    assertThat(firstLine()).contains("cannot be ruled out");
  }

  @Test
  void aHangInUnmarkedLaunchesIsReportedWithNoCulprit() {
    scene.all(rank -> rank.marking(TAIL));
    allCall();
    assertLasting("place-unknown []");
  }

  @Test
  void aRankWhoseNextMarkComesSoonerIsNotBehind() {
    scene.all(rank -> rank.marking(TAIL));
    allCall().rank(2).marking(AFTER_GAP);
    allCall().all(rank -> rank.marking(AFTER_GAP));
    allCall();
    assertLasting("place-unknown []");
  }

  @Test
  void aMarkAfterAGapNamesItsRankIfAPartnerIsInsideThatCall() {
    scene.all(rank -> rank.marking(TAIL));
    allCall().each(rank -> rank.start().finish(), 0, 2, 3).all(rank -> rank.marking(AFTER_GAP));
    allCall().each(Scene.Rank::start, 0, 2, 3);
    assertLasting("gpu-never-started [1]");
  }

  @Test
  void soDoesOneOfANonBlockingCommunicatorWhoseLaunchesHaveNoEnds() {
    scene.all(rank -> rank.marking(AFTER_GAP));
    allCall().each(rank -> rank.start().stopLooking(), 0, 2, 3);
    assertLasting("gpu-never-started [1]");
  }

  @Test
  void aBusyStreamIsNoHangIfPartnersHaveEndedTheCall() {
    scene.all(rank -> rank.marking(TAIL));
    allCall().each(rank -> rank.start().finish(), 0, 1);
    assertThat(scene.pass(60).answer()).isEmpty();
  }

  @Test
  void aGpuThatMayBeInsideUnmarkedWorkIsOnlyASuspect() {
    Comm pair = scene.comm(1, 2);
    scene.each(rank -> rank.marking(TAIL).allReduce(pair, 8).marking(0), 1, 2);
    scene.rank(2).start().finish();
    allCall().each(Scene.Rank::start, 0, 2, 3);
    assertLasting("gpu-may-be-held []");
    assertThat(firstLine()).startsWith("gpu-stall: Rank 1 on node1 made the call");
  }

  private void replay(int... ranks) {
    int flags = Operation.PRELOAD | Operation.REPLAY;
    scene.each(rank -> rank.marking(GRAPH).flags(flags).allReduce(scene.world, 8).start(), ranks);
  }

  @Test
  void aRankThatLeavesAGraphLoopIsMissing() {
    replay(0, 1, 2, 3);
    scene.all(Scene.Rank::finish);
    replay(0, 1, 2);
    assertLasting("never-called [3]");
  }

  @Test
  void aGraphThatNeverEndsBlamesNoRank() {
    replay(0, 1, 2, 3);
    assertLasting("place-unknown []");
    assertThat(firstLine()).contains("in a CUDA graph");
  }

  @Test
  void ncclsReportsShowAKernelThatWasReachedAndCannotStart() {
    scene = Scene.started(4, GPU | MARKS);
    allCall().each(Scene.Rank::start, 0, 2, 3).rank(1).reach();
    assertLasting("gpu-never-started [1]");
  }

  @Test
  void aStickyErrorNamesItsRank() {
    allCall().each(Scene.Rank::start, 0, 2, 3).rank(1).loseGpu(GpuStatus.Sight.STICKY, 700);
    assertThat(scene.pass(11).answer()).isEqualTo("gpu-stall [1]");
    assertThat(firstLine()).contains("Rank 1 got CUDA error 700 (an illegal memory address)");
    assertThat(scene.killAll().answer()).isEqualTo("gpu-stall [1]");
  }

  @Test
  void aRankThatDiesOfAStickyErrorIsDead() {
    allCall().each(Scene.Rank::start, 0, 2, 3).rank(1).loseGpu(GpuStatus.Sight.STICKY, 710);
    scene.pass(0.5).rank(1).exit(1);
    assertThat(scene.pass(0.05).killAll().answer()).isEqualTo("dead-rank [1]");
    assertThat(firstLine()).contains("CUDA error 710");
  }

  @ParameterizedTest
  @ValueSource(ints = {CALLS, PROGRESS, GPU})
  void aHealthyJobHasNoNote(int detail) {
    assertThat(FindingText.of(Scene.started(4, detail).pass(1).verdict()))
        .isEqualTo("No finding.\n");
  }

  @Test
  void anIdleJobWhoseGpusAreSeenLeavesNoDoubt() {
    assertThat(FindingText.of(scene.pass(60).verdict())).isEqualTo("No finding.\n");
  }

  @Test
  void aJobThatStandsStillUnseenMayHang() {
    scene = Scene.started(4, CALLS).pass(60);
    assertThat(firstLine())
        .startsWith("No finding, but a hang cannot be ruled out: nothing has happened in NCCL for");
    assertThat(FindingJson.of(scene.verdict())).contains("\"doubt\":\"nothing has happened");
  }

  @Test
  void soMayOneWhoseGpusAllReachNothing() {
    allCall().pass(60);
    assertThat(firstLine()).contains("cannot be ruled out", "that no GPU was seen to reach");
  }

  @Test
  void ranksThatStayInsideTheDestroyAreADoubtAndThenAHang() {
    scene
        .all(rank -> rank.enter("ncclCommDestroy").close(scene.world, CommEnd.How.DESTROY))
        .pass(15);
    assertThat(firstLine())
        .contains("cannot be ruled out: ranks 0-3 have been inside ncclCommDestroy");
    assertThat(scene.pass(50).ruling()).isEqualTo("inside-teardown []");
    assertThat(scene.finding().hang()).isTrue();
  }

  @Test
  void thoseThatWaitThereForOneThatStillSavesAreOnlyANote() {
    scene.each(
        rank -> rank.enter("ncclCommDestroy").close(scene.world, CommEnd.How.DESTROY), 1, 2, 3);
    assertThat(FindingText.of(scene.pass(120).verdict()))
        .startsWith("No finding.")
        .contains("has not returned on ranks 1-3");
  }

  @Test
  void theVerdictSaysWhyAGpuIsNotSeen() {
    scene.rank(0).loseGpu(GpuStatus.Sight.NO_DRIVER, 0);
    scene.rank(1).loseGpu(GpuStatus.Sight.FAILED, 201);
    assertThat(scene.verdict().notes())
        .containsExactly(
            "GPU state is unknown on rank 1 because a call to the driver failed with CUDA error 201,"
                + " and on rank 0 because the job has not loaded the CUDA driver.");
  }

  @Test
  void aStandstillLeavesTheSavedRanksAsTheyAre() throws IOException {
    allCall().all(Scene.Rank::start).pass(1);
    byte[] early = StateCodec.encode(scene.nodes().get(0));
    byte[] late = StateCodec.encode(scene.pass(20).nodes().get(0));
    NodeState shared =
        StateCodec.renew(late, early, early.length, StateCodec.decode(early)).orElseThrow();
    assertThat(shared.ranks().get(0).lookedAt())
        .isEqualTo(scene.nodes().get(0).ranks().get(0).lookedAt());
  }

  @Test
  void aStalledGpuIsNamedThoughItsHostEnqueuedUntilItWasKilled() {
    Scene job = Scene.started(4, Scene.PROGRESS);
    job.all(rank -> rank.allReduce(job.world, 1024)).each(Scene.Rank::start, 0, 1, 2);
    for (int second = 0; second < 15; second++) {
      job.pass(1).all(rank -> rank.allReduce(job.world, 1024));
    }
    assertThat(job.answer()).isEqualTo("gpu-stall [3]");
    assertThat(job.killAll().answer()).isEqualTo("gpu-stall [3]");
  }

  @Test
  void aRankThatWaitsInDestroyForItsStalledGpuHasNotLeft() {
    Scene job = Scene.started(4, Scene.PROGRESS);
    job.all(rank -> rank.allReduce(job.world, 1024)).each(Scene.Rank::start, 0, 1, 2);
    job.all(
        rank ->
            rank.enter("ncclCommDestroy", job.world.id()).close(job.world, CommEnd.How.DESTROY));
    assertThat(job.pass(12).answer()).isEqualTo("gpu-stall [3]");
    assertThat(job.killAll().answer()).isEqualTo("gpu-stall [3]");
  }

  @Test
  void ranksThatWorkTogetherElsewhereAreMissingAlikeAtAnyMoment() {
    Scene job = Scene.started(4, Scene.PROGRESS);
    Scene.Comm pair = job.comm(0, 1);
    job.each(rank -> rank.allReduce(job.world, 1).start(), 2, 3);
    for (int second = 0; second < 15; second++) {
      job.pass(1).steps(pair, 1);
    }
    assertThat(job.answer()).isEqualTo("missing-call [0, 1]");
    job.rank(0).allReduce(pair, 1024).start();
    assertThat(job.pass(0.2).answer()).isEqualTo("missing-call [0, 1]");
    job.rank(1).allReduce(pair, 1024).start();
    assertThat(job.pass(0.2).answer()).isEqualTo("missing-call [0, 1]");
  }

  @Test
  void aReceiveThatStaysPostedWhileTheJobGoesOnIsNoHang() {
    Scene job = Scene.started(2, Scene.PROGRESS);
    job.rank(1).receive(job.comm(0, 1), 1, 0).start();
    for (int step = 0; step < 70; step++) {
      job.pass(1).all(rank -> rank.allReduce(job.world, 1024).start().finish(job.world));
    }
    assertThat(job.pass(0.2).answer()).isEmpty();
    job.rank(0).allReduce(job.world, 1024).start();
    assertThat(job.pass(0.2).answer()).isEmpty();
    assertThat(job.killAll().answer()).isEmpty();
  }
}

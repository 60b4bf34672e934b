package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.GPU;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hangs in which every process is alive, and the same hangs after the job is killed. */
class HangTest {
  private static final long LARGE = 1 << 20;

  private static void assertLasting(Scene scene, String answer) {
    assertThat(scene.pass(9).answer()).as("before the threshold").isEmpty();
    assertThat(scene.pass(2).answer()).isEqualTo(answer);
    Finding before = scene.verdict().findings().get(0);
    assertThat(scene.pass(30).killAll().pass(100).answer()).as("killed").isEqualTo(answer);
    assertThat(scene.verdict().findings().get(0).waiting()).isEqualTo(before.waiting());
  }

  @ParameterizedTest
  @ValueSource(ints = {CALLS, PROGRESS, GPU})
  void aMissingCallSaysWhoWhereAndHowLong(int detail) {
    Scene scene = Scene.started(4, detail);
    scene.rank(2).mark("step", "1041").mark("dataloader", "");
    scene.each(rank -> rank.allReduce(scene.world, 4096).start(), 0, 1, 3).pass(12);

    Finding finding = scene.finding();
    assertThat(finding.summary())
        .isEqualTo(
            "Rank 2 never called AllReduce #3 (4096 x ncclFloat32, Sum), in which ranks 0, 1, 3"
                + " have waited 12 s; rank 2 has been in `dataloader` since step 1041.");
    assertThat(finding.waiting()).containsExactly(0, 1, 3);
    assertThat(finding.comm()).isEqualTo(scene.world.id());
    assertThat(FindingText.of(finding))
        .contains("rank 2 on node2, pid 4002, GPU 0000:18:00.0 GPU-2");
  }

  @Test
  void hostsThatRanFarAheadStillWaitInTheFirstCall() {
    Scene scene = Scene.started(4, CALLS);
    for (int i = 0; i < 1000; i++) {
      scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3);
    }
    assertLasting(scene, "missing-call [2]");
    assertThat(scene.finding().call()).startsWith("collective #3");
  }

  @Test
  void waitsAreFollowedThroughStreamOrder() {
    Scene scene = Scene.started(4, CALLS);
    Comm a = scene.comm(0, 2);
    Comm b = scene.comm(0, 1);
    Comm c = scene.comm(1, 3);
    // Rank 1 has made every call that rank 0 has, and sits in a synchronize.
    scene.rank(0).allReduce(a, 8).allReduce(b, 8);
    scene.rank(1).allReduce(b, 8);
    scene.rank(3).allReduce(c, 8);

    assertLasting(scene, "missing-call [2]");
    assertThat(scene.finding().waiting()).containsExactly(0, 1, 3);
  }

  @Test
  void independentFaultsGetAFindingEach() {
    Scene scene = Scene.started(6, CALLS);
    Comm a = scene.comm(0, 1);
    Comm b = scene.comm(2, 3);
    Comm c = scene.comm(4, 5);
    scene.steps(a, 2).steps(b, 2).steps(c, 2).rank(5).kill();
    scene.rank(0).allReduce(a, 8);
    scene.rank(3).allReduce(b, 8);
    scene.rank(4).allReduce(c, 8);

    assertThat(scene.pass(20).answer().split(", "))
        .containsExactlyInAnyOrder("missing-call [1]", "missing-call [2]", "dead-rank [5]");
  }

  @Test
  void ranksMissingFromOneCallAreOneFinding() {
    Scene scene = Scene.started(4, CALLS);
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 2);
    assertLasting(scene, "missing-call [1, 3]");
  }

  @Test
  void aGroupThatStoppedTogetherIsNotAccused() {
    Scene scene = Scene.started(4, CALLS);
    Comm stage = scene.comm(2, 3);
    scene.each(rank -> rank.allReduce(stage, 8), 2, 3);
    scene.each(rank -> rank.receive(scene.world, LARGE, rank.number() + 2), 0, 1);

    assertLasting(scene, "missing-call []");
    assertThat(scene.finding().summary())
        .startsWith("Ranks 2, 3 on node2, node3 never made the call, but may be held");
  }

  @Test
  void bothEndsOfALargeMessageThatStoppedAreNotAccused() {
    Scene scene = Scene.started(3, CALLS);
    scene.rank(2).send(scene.world, LARGE, 1);
    scene.rank(1).receive(scene.world, LARGE, 2);
    scene.rank(0).receive(scene.world, LARGE, 1);
    assertLasting(scene, "missing-call []");
  }

  @Test
  void ranksHeldInAnAllToAllWithStaleReportsAreNotAccusedOfAGpuStall() {
    Simulation stalled = Simulation.of(JobSpec.random(99).plant(FindingKind.GPU_STALL));
    assertThat(Answers.ofHangs(stalled.diagnose()))
        .isEqualTo("gpu-stall " + stalled.truth().orElseThrow().culprits());
  }

  @Test
  void aSmallSendDoesNotMakeItsSenderAVictim() {
    Scene scene = Scene.started(2, CALLS);
    scene.rank(0).send(scene.world, 4, 1);
    scene.rank(1).allReduce(scene.world, 8);
    assertLasting(scene, "missing-call [0]");
  }

  @Test
  void aGroupThatIsNeverEndedLaunchesNothing() {
    Scene scene = Scene.started(4, CALLS);
    scene.rank(1).groupStart();
    scene.all(rank -> rank.allReduce(scene.world, 8));

    assertLasting(scene, "missing-call [1]");
    assertThat(scene.finding().evidence()).anyMatch(fact -> fact.contains("opened a group"));
  }

  @Test
  void aRankThatIsBusyElsewhereIsStillMissing() {
    Scene scene = Scene.started(4, CALLS);
    Comm pair = scene.comm(2, 3);
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1, 3);
    for (int second = 0; second < 15; second++) {
      scene.pass(1).steps(pair, 1);
    }
    assertThat(scene.answer()).isEqualTo("missing-call [2]");
  }

  @Test
  void aKernelThatNeverStartsIsAGpuStall() {
    Scene scene = Scene.started(4, GPU);
    scene.all(rank -> rank.allReduce(scene.world, 8).allReduce(scene.world, 8));
    scene.each(Scene.Rank::start, 0, 2, 3);
    assertLasting(scene, "gpu-stall [1]");
  }

  @Test
  void kernelsThatAllStartAndNeverEndBlameNoRank() {
    Scene scene = Scene.started(4, GPU);
    scene.all(rank -> rank.allReduce(scene.world, 8).start());

    assertLasting(scene, "network-stall []");
    assertThat(scene.finding().waiting()).containsExactly(0, 1, 2, 3);
  }

  @Test
  void proxyStepsNameTheLink() {
    int sendGpuWait = 8;
    int sendWait = 9;
    int receiveWait = 10;
    Scene scene = Scene.started(4, GPU);
    scene.all(
        rank ->
            rank.allReduce(scene.world, 8)
                .start()
                .transfer((rank.number() + 3) % 4, false, receiveWait)
                .transfer(
                    (rank.number() + 1) % 4, true, rank.number() == 1 ? sendWait : sendGpuWait));

    assertThat(scene.pass(11).finding().summary())
        .endsWith("the link from rank 1 (node1) to rank 2 (node2) is stuck.");
  }

  @Test
  void aGroupsFinishedHalfIsNoNetworkStall() {
    Scene scene = Scene.started(3, GPU);
    scene
        .rank(0)
        .groupStart()
        .send(scene.world, LARGE, 1)
        .receive(scene.world, LARGE, 2)
        .groupEnd()
        .start()
        .start();
    scene.rank(1).receive(scene.world, LARGE, 0).start();
    assertLasting(scene, "missing-call [2]");
  }

  @Test
  void aDeadlockListsItsCycleInOrder() {
    Scene scene = Scene.started(4, CALLS);
    scene.each(rank -> rank.receive(scene.world, 8, (rank.number() + 1) % 3), 0, 1, 2);
    scene.rank(3).allReduce(scene.world, 8);

    assertLasting(scene, "deadlock [0, 1, 2]");
    assertThat(scene.finding().waiting()).containsExactly(3);
    assertThat(scene.finding().waits().subList(0, 3))
        .extracting(Finding.Hop::on)
        .containsExactly(List.of(1), List.of(2), List.of(0));
  }

  @Test
  void thePluginAloneSeesReceivesThatCannotConnect() {
    Scene scene = Scene.started(4, CALLS).all(Scene.Rank::pluginOnly);
    scene.each(rank -> rank.connect(scene.world, OpKind.RECV), 0, 1);
    scene.each(rank -> rank.allReduce(scene.world, 8), 2, 3);
    assertLasting(scene, "deadlock [0, 1]");
  }

  @Test
  void anUnknownPeerIsFoundByElimination() {
    Scene scene = Scene.started(4, CALLS).all(Scene.Rank::pluginOnly);
    scene.rank(3).connect(scene.world, OpKind.RECV);
    scene.each(rank -> rank.allReduce(scene.world, 8), 0, 1);
    assertLasting(scene, "missing-call [2]");
  }

  @Test
  void connectingIsGivenLongerThanAWait() {
    Scene scene = Scene.started(4, CALLS);
    scene.all(rank -> rank.blockInAllReduce(scene.world));

    assertThat(scene.pass(30).answer()).isEmpty();
    assertThat(scene.pass(31).answer()).isEqualTo("network-stall []");
  }

  @Test
  void aRankWithNoLogThatNeverJoinedIsNamed() {
    Scene scene = new Scene(4, CALLS);
    scene.each(rank -> rank.join(scene.world), 0, 2, 3).rank(1).loseLog();

    assertLasting(scene, "init-stall [1]");
    assertThat(scene.finding().summary()).contains("left no log");
  }

  @Test
  void ranksInDifferentCreationsAreAllShown() {
    Scene scene = Scene.started(3, CALLS);
    scene.rank(0).join(scene.plan(0, 1));
    scene.rank(1).join(scene.plan(1, 2));
    scene.rank(2).join(scene.plan(0, 2));

    assertLasting(scene, "init-stall [0, 1, 2]");
    assertThat(scene.finding().summary())
        .contains(
            "rank 0 in the creation of communicator 0x00000000000000a1",
            "rank 1 in the creation of communicator 0x00000000000000a2",
            "rank 2 in the creation of communicator 0x00000000000000a3");
  }

  @Test
  void aRankStillInItsCreationHoldsUpOneThatHasMovedOn() {
    Scene scene = new Scene(2, CALLS);
    scene
        .all(rank -> rank.join(scene.world))
        .rank(0)
        .ready(scene.world)
        .blockInAllReduce(scene.world);
    assertLasting(scene, "init-stall [1]");
  }

  @Test
  void theMissingMemberOfASubgroupIsTheOneWithFewerCommunicators() {
    Scene scene = Scene.started(4, CALLS);
    scene.comm(1, 3);
    scene.rank(0).join(scene.plan(0, 2));
    assertLasting(scene, "init-stall [2]");
  }

  @Test
  void aMissingMemberThatCannotBeToldIsNotGuessed() {
    Scene scene = Scene.started(4, CALLS);
    scene.rank(0).join(scene.plan(0, 2));

    assertLasting(scene, "init-stall []");
    assertThat(scene.finding().summary())
        .startsWith("Those missing are among ranks 1-3 on node1, node2, node3;");
  }

  @Test
  void aJobThatShowsNothingIsSilentInTheEnd() {
    Scene scene = Scene.started(4, CALLS);

    assertThat(scene.pass(599).answer()).isEmpty();
    assertThat(scene.pass(2).answer()).isEqualTo("silent []");
    assertThat(scene.finding().evidence()).anyMatch(fact -> fact.contains("GPU state is unknown"));
    assertThat(scene.killAll().answer()).isEqualTo("silent []");
  }

  @Test
  void aRankWhoseLastMessageNamesNoPeerIsOnlyASuspect() {
    Scene job = Scene.started(4, Scene.CALLS);
    job.rank(2).receive(job.world, 8, Event.UNKNOWN);
    job.each(rank -> rank.allReduce(job.world, 8), 0, 1, 3);
    assertThat(job.pass(11).ruling()).isEqualTo("may-be-held []");
    assertThat(job.finding().summary()).startsWith("Rank 2 on node2");
  }
}

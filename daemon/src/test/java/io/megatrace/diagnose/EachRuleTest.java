package io.megatrace.diagnose;

import static io.megatrace.diagnose.Scene.CALLS;
import static io.megatrace.diagnose.Scene.GPU;
import static io.megatrace.diagnose.Scene.PROGRESS;
import static io.megatrace.evidence.TestStacks.sample;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene.Comm;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.hang.Rule;
import io.megatrace.event.CommEnd;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.evidence.Stacks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** For each rule, the smallest job that it alone explains. */
class EachRuleTest {
  private static final long LARGE = 1 << 20;
  private static final int INVALID_ARGUMENT = 4;

  private Scene scene = Scene.started(4, PROGRESS);

  @ParameterizedTest
  @EnumSource(Rule.class)
  void findsItsFaultAndIsInTheManual(Rule rule) throws IOException {
    List<Integer> culprits = stage(rule);
    assertThat(scene.pass(61).ruling()).isEqualTo(rule.label() + " " + culprits);
    assertThat(culprits.isEmpty()).isNotEqualTo(rule.confidence().accuses());
    assertThat(FindingJson.of(scene.finding())).contains("\"rule\":\"" + rule.label() + "\"");
    Path manual = Path.of(System.getProperty("megatrace.root", ".."), "docs/diagnose.md");
    assertThat(Files.readString(manual)).contains("`" + rule.label() + "`");
  }

  /** Plays the fault, and returns its culprits. It has no default, so no rule can be left out. */
  private List<Integer> stage(Rule rule) {
    return switch (rule) {
      case DIED_FIRST ->
          rank(2, () -> killRank2().pass(0.02), () -> othersCall().pass(0.1).killAll());
      case AWAITED_WHEN_GONE -> rank(2, this::killRank2, this::othersCall);
      case PEERS_FAILED -> rank(2, this::killRank2, () -> scene.pass(2).rank(0).exit(1));
      case LAUNCHER_KILLED_REST ->
          rank(2, () -> scene.pass(60), this::killRank2, () -> scene.pass(0.3).killAll());
      case PEERS_STOOD_STILL -> rank(2, this::killRank2);
      case OUTLIVED_BY_JOB -> rank(2, () -> scene.rank(2).exit(1));
      case NETWORK_ERROR ->
          nobody(() -> scene.rank(2).asyncError(scene.world, Return.REMOTE_ERROR, ""));
      case REMOTE_ERROR ->
          nobody(
              this::unseen, () -> refuse(Return.REMOTE_ERROR), this::othersStep, this::othersStep);
      case GPU_NEVER_STARTED -> rank(2, this::stallRank2);
      case GPU_LIKELY_STALLED -> rank(2, this::stallRank2BehindUnreportedWork);
      case GPU_MAY_BE_HELD -> nobody(this::rank2InUnmarkedWork, this::stallRank2);
      case NEVER_CALLED -> rank(2, this::othersCall);
      case MAY_BE_HELD -> nobody(this::rank2InUnmarkedWork, this::othersCall);
      case REFUSED_CALL ->
          rank(
              2,
              this::unseen,
              () -> refuse(INVALID_ARGUMENT),
              this::othersStep,
              () -> scene.pass(3).steps(scene.world, 1));
      case NEVER_JOINED -> rank(2, this::othersJoin);
      case LEFT_NO_LOG -> rank(2, () -> scene.rank(2).loseLog(), this::othersJoin);
      case STRAYED_FROM_CREATION ->
          rank(2, this::othersJoin, () -> scene.rank(2).allReduce(scene.world, 8).start());
      case QUIT_COMMUNICATOR -> rank(2, this::rank2Quits, this::othersCall);
      case JOINER_UNKNOWN -> nobody(() -> scene.rank(0).join(scene.plan(0, 2)));
      case CREATION_NEVER_ENDS -> nobody(this::allJoin);
      case CROSSED_CREATIONS -> crossedCreations();
      case PEER_UNKNOWN ->
          nobody(() -> scene.rank(3).pluginOnly().connect(scene.world, OpKind.RECV));
      case PEER_UNSEEN -> nobody(this::connectToLostRank);
      case CANNOT_CONNECT ->
          nobody(
              () ->
                  scene.all(
                      rank ->
                          rank.pluginOnly()
                              .connect(
                                  scene.world, rank.number() < 2 ? OpKind.SEND : OpKind.RECV)));
      case CANNOT_LAUNCH -> nobody(() -> scene.all(rank -> rank.blockInAllReduce(scene.world)));
      case ODD_ONE_OUT -> rank(2, this::rank2ReducesElsewhere);
      case CYCLE -> receivesFirst();
      case CROSSED_ORDER -> rank(2, this::crossOrders);
      case ALL_INSIDE -> nobody(() -> allCall().all(Scene.Rank::start));
      case SOME_INSIDE -> nobody(() -> scene.rank(2).stopLooking(), this::stallRank2);
      case PLACE_UNKNOWN ->
          nobody(() -> scene.all(rank -> rank.marking(GpuProgress.TAIL)), this::allCall);
      case REST_IN_BARRIER ->
          rank(2, () -> scene.rank(2).allReduce(scene.comm(1, 2), LARGE).start(), this::othersCall);
      case REST_ARE_DONE ->
          rank(2, () -> rank2Calls(1024), () -> scene.each(rank -> rank.exit(0), 0, 1, 3));
      case NEW_CALL -> rank(2, () -> scene.steps(scene.world, 20), () -> rank2Calls(LARGE));
      case PAST_END_OF_STEP -> rank(2, this::stepsOfTwoCalls, () -> rank2Calls(1024));
      case REST_MOVED_ON -> rank(2, () -> rank2Calls(1024), () -> restIn("main /job/a.py:9"));
      case REST_IN_LOADER -> {
        rank2Calls(1024);
        restIn("__getitem__ /job/data.py:5");
        yield List.of(0, 1, 3);
      }
      case TWO_READINGS -> nobody(() -> rank2Calls(1024));
    };
  }

  private static List<Integer> rank(int culprit, Runnable... acts) {
    nobody(acts);
    return List.of(culprit);
  }

  private static List<Integer> nobody(Runnable... acts) {
    Arrays.stream(acts).forEach(Runnable::run);
    return List.of();
  }

  private void unseen() {
    scene = Scene.started(4, CALLS).pass(0.2);
  }

  private Scene killRank2() {
    return scene.each(Scene.Rank::kill, 2);
  }

  private Scene allCall() {
    return scene.all(rank -> rank.allReduce(scene.world, 1));
  }

  private Scene othersCall() {
    return scene.each(rank -> rank.allReduce(scene.world, 1).start(), 0, 1, 3);
  }

  private void othersStep() {
    scene.each(rank -> rank.allReduce(scene.world, 1024), 0, 1, 3);
  }

  private void rank2Calls(long count) {
    scene.rank(2).allReduce(scene.world, count).start();
  }

  private void restIn(String frame) {
    scene.pass(3).each(rank -> rank.read(Stacks.TOPIC, sample(frame)), 0, 1, 3);
    scene.rank(2).read(Stacks.TOPIC, sample("step /job/a.py:3", "main /job/a.py:8"));
  }

  private void stallRank2() {
    allCall().each(Scene.Rank::start, 0, 1, 3);
  }

  private void rank2InUnmarkedWork() {
    Comm pair = scene.comm(1, 2);
    scene.each(rank -> rank.marking(GpuProgress.TAIL).allReduce(pair, 8).marking(0), 1, 2);
    scene.rank(1).start().finish();
  }

  /** No report follows a call that was recovered from a full ring. */
  private void stallRank2BehindUnreportedWork() {
    scene = Scene.started(4, GPU);
    Comm earlier = scene.comm(1, 2);
    Comm later = scene.comm(0, 2);
    scene.each(
        rank -> rank.flags(Operation.PRELOAD | Operation.RECOVERED).allReduce(earlier, 8), 1, 2);
    scene.each(rank -> rank.flags(Operation.PRELOAD).allReduce(later, 8), 0, 2).rank(0).start();
  }

  private void refuse(int result) {
    scene.rank(2).blockInAllReduce(scene.world).leave(result);
  }

  private void othersJoin() {
    Comm next = scene.plan(0, 1, 2, 3);
    scene.each(rank -> rank.join(next), 0, 1, 3);
  }

  private void allJoin() {
    Comm next = scene.plan(0, 1, 2, 3);
    scene.all(rank -> rank.join(next));
  }

  private void rank2Quits() {
    scene.rank(2).close(scene.world, CommEnd.How.DESTROY);
    scene.steps(scene.comm(1, 2), 1);
  }

  private void connectToLostRank() {
    scene = Scene.started(2, CALLS);
    scene.rank(1).loseLog();
    scene.rank(0).pluginOnly().connect(scene.world, OpKind.RECV);
  }

  private List<Integer> crossedCreations() {
    scene = Scene.started(3, PROGRESS);
    scene.all(rank -> rank.join(scene.plan(rank.number(), (rank.number() + 1) % 3)));
    return List.of(0, 1, 2);
  }

  private List<Integer> receivesFirst() {
    scene.each(rank -> rank.receive(scene.world, 8, 1 - rank.number()).start(), 0, 1);
    return List.of(0, 1);
  }

  private void crossOrders() {
    Comm other = scene.comm(0, 1, 2, 3);
    scene.rank(2).allReduce(other, 8);
    allCall().each(rank -> rank.allReduce(other, 8), 0, 1, 3).all(rank -> rank.start().start());
  }

  private void stepsOfTwoCalls() {
    for (int step = 0; step < 5; step++) {
      scene.pass(0.08).steps(scene.world, 1).pass(0.01).steps(scene.world, 1);
    }
    scene.pass(0.01);
  }

  private void rank2ReducesElsewhere() {
    scene.rank(2).allReduce(scene.comm(0, 1, 2, 3), 1024).start();
    scene.each(rank -> rank.allReduce(scene.world, 1024).start(), 0, 1, 3);
  }
}

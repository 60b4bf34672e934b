package io.megatrace.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.Event;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class StateCodecTest {
  private static NodeState node(RankState state, long heartbeat) {
    return new NodeState(
        "run",
        "node",
        "host",
        heartbeat,
        3000,
        false,
        List.of(new NodeState.Rank(state, heartbeat - 5)));
  }

  private static byte[] sample() {
    return StateCodec.encode(Scene.started(2, Scene.GPU).nodes().get(0));
  }

  @ParameterizedTest
  @EnumSource(JobSpec.Detail.class)
  void aRestoredStateFoldsOnAsIfNeverSaved(JobSpec.Detail detail) throws IOException {
    JobSpec job =
        JobSpec.of(2, 2, 2)
            .experts(2)
            .steps(12)
            .detail(detail)
            .lossChance(1)
            .plant(FindingKind.FAILED_CALL, 1);
    SplittableRandom random = new SplittableRandom(1);
    RankState kept = new RankState();
    RankState restored = new RankState();
    for (Event event : JobSimulator.events(job).get(1)) {
      kept.accept(event);
      restored.accept(event);
      if (random.nextInt(7) == 0) {
        restored = StateCodec.decode(StateCodec.encode(node(restored, 9))).ranks().get(0).state();
      }
    }

    assertThat(kept.operations()).isGreaterThan(50);
    assertThat(StateCodec.encode(node(restored, 9))).isEqualTo(StateCodec.encode(node(kept, 9)));
  }

  @Test
  void ranksThatDidNothingAreNotDecodedAgain() throws IOException {
    byte[] before = sample();
    NodeState previous = StateCodec.decode(before);
    RankState state = previous.ranks().get(0).state();

    NodeState next = StateCodec.decode(StateCodec.encode(node(state, 77)), before, previous);

    assertThat(next).isEqualTo(node(state, 77));
    assertThat(StateCodec.renew(before, before, before.length - 1, previous)).isEmpty();
    assertThat(StateCodec.renew(new byte[0], before, before.length, previous)).isEmpty();
  }

  @Test
  void ranksThatWereOnlyReadAreNotDecodedAgain() throws IOException {
    byte[] before = sample();
    NodeState previous = StateCodec.decode(before);
    NodeState later = StateCodec.decode(before);
    Readings readings =
        Readings.NONE.with(Stacks.TOPIC, new Reading<>(Stacks.missing("why"), 2, 1));
    later.ranks().get(0).state().keep(readings);

    NodeState next = StateCodec.decode(StateCodec.encode(later), before, previous);

    assertThat(next.ranks().get(0).state()).isSameAs(previous.ranks().get(0).state());
    assertThat(next.ranks().get(0).state().readings()).isEqualTo(readings);
  }

  @Test
  void aNewerVersionIsRefusedByName() {
    byte[] bytes = sample();
    bytes["MTSTATE".length()] += 2;

    assertThatThrownBy(() -> StateCodec.decode(bytes))
        .isInstanceOf(NewerFormatException.class)
        .hasMessageContaining("state format " + (StateCodec.VERSION + 1));
  }

  @Test
  void everyCutIsRefused() {
    byte[] bytes = sample();
    for (int length = 0; length < bytes.length; length++) {
      byte[] cut = Arrays.copyOf(bytes, length);
      assertThatThrownBy(() -> StateCodec.decode(cut)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aChangedByteIsRefusedOrChangesNothing() {
    byte[] bytes = sample();
    SplittableRandom random = new SplittableRandom(2);
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
      byte[] changed = bytes.clone();
      changed[random.nextInt(bytes.length)] ^= (byte) (1 + random.nextInt(255));
      try {
        assertThat(StateCodec.encode(StateCodec.decode(changed))).isEqualTo(bytes);
      } catch (IOException expected) {
        refused++;
      }
    }
    assertThat(refused).isGreaterThan(2900);
  }

  /** Checksums stop accidents, but a message can be wrong and well packed. */
  @Test
  void nonsenseBehindAGoodChecksumIsRefusedOrJudged() throws IOException {
    List<NodeState> nodes =
        Simulation.of(
                JobSpec.of(2, 1, 2)
                    .ranksPerHost(1)
                    .steps(6)
                    .detail(JobSpec.Detail.GPU)
                    .plant(FindingKind.GPU_STALL))
            .nodes();
    StateOutput out = new StateOutput();
    nodes.get(1).ranks().get(0).state().write(out);
    SplittableRandom random = new SplittableRandom(3);
    int judged = 0;
    for (int round = 0; round < 2000; round++) {
      byte[] changed = out.toByteArray();
      int at = random.nextInt(changed.length);
      Arrays.fill(
          changed,
          at,
          Math.min(changed.length, at + (round % 8 == 0 ? 9 : 1)),
          (byte) (round % 8 == 0 ? 0xfe : random.nextInt()));
      List<NodeState> mixed = new ArrayList<>(nodes);
      try {
        mixed.set(
            1,
            node(
                RankState.read(new StateInput(changed, StateCodec.VERSION), 0),
                nodes.get(1).heartbeat()));
      } catch (IOException refused) {
        continue;
      }
      assertThat(
              FindingText.of(
                  Diagnosis.diagnose(mixed, nodes.get(1).heartbeat(), Thresholds.DEFAULT)))
          .endsWith("\n");
      judged++;
    }
    assertThat(judged).isBetween(100, 1950);
  }
}

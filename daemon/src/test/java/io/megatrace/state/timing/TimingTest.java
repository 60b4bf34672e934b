package io.megatrace.state.timing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.CommReady;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.operation.Kernel;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TimingTest {
  private static final long START = JobSimulator.START;
  private static final long MILLI = 1_000_000;

  @Test
  void keepsTheEdgesOfEachBurst() {
    Timing timing = new Timing();
    for (int call = 0; call < 30; call++) {
      timing.accept(
          op(1, OpKind.ALL_REDUCE, -1, call, START + call / 10 * 50 * MILLI + call * 10_000));
    }
    Points points = timing.calls(100).points();
    assertThat(IntStream.range(0, points.size()).mapToLong(points::sequence))
        .containsExactly(0L, 9L, 10L, 19L, 20L, 29L);
    assertThat(IntStream.range(0, points.size()).filter(points::afterGap)).containsExactly(2, 4);
  }

  @Test
  void aLongGapOutlivesTheRecentCalls() {
    Timing timing = new Timing();
    for (int call = 0; call < 5000; call++) {
      timing.accept(
          op(
              1,
              OpKind.ALL_REDUCE,
              -1,
              call,
              START + (call * 20 + (call < 100 ? 0 : 3000)) * MILLI));
    }
    Timing.Calls calls = timing.calls(Integer.MAX_VALUE);
    assertThat(calls.longGaps())
        .containsExactly(new Spell(0, 100, START + 1980 * MILLI, START + 5000 * MILLI));
    assertThat(calls.points().sequence(0)).isEqualTo(99);
    assertThat(calls.completeFrom()).isGreaterThan(START + 80_000 * MILLI);
  }

  @Test
  void lostCallsAreNoGap() {
    Timing timing = new Timing();
    timing.accept(op(1, OpKind.ALL_REDUCE, -1, 0, START));
    timing.accept(new Loss(START, 9, 9, Loss.Cause.GAP));
    timing.accept(op(1, OpKind.ALL_REDUCE, -1, 10, START + 30_000 * MILLI));
    assertThat(timing.calls(10).longGaps()).isEmpty();
    assertThat(timing.holes()).extracting(Spell::nanos).containsExactly(30_000 * MILLI);
  }

  @Test
  void anAllToAllOfSendsAndReceivesIsOneLane() {
    Timing timing = new Timing();
    timing.accept(new CommReady(START, 1, 64, 50, 8, 0, 0, "", true));
    for (int round = 0; round < 10; round++) {
      for (int peer = 0; peer < 64; peer++) {
        timing.accept(op(1, OpKind.SEND, peer, round, START + round * 50 * MILLI));
        timing.accept(op(1, OpKind.RECV, peer, round, START + round * 50 * MILLI));
      }
      timing.accept(op(2, OpKind.ALL_REDUCE, -1, round, START + round * 50 * MILLI));
    }
    assertThat(timing.lanes())
        .filteredOn(lane -> lane.operations() == 10)
        .extracting(lane -> lane.key().way())
        .containsExactlyInAnyOrder(SequenceTiming.Way.EXCHANGE, SequenceTiming.Way.COLLECTIVE);
    assertThat(timing.turnedAway()).isZero();
  }

  @Test
  void retiredCommunicatorsMakeRoom() {
    Timing timing = new Timing();
    for (int comm = 1; comm <= 500; comm++) {
      timing.accept(new CommReady(START, comm, 2, 0, 1, 0, 0, "", true));
      timing.accept(op(comm, OpKind.ALL_REDUCE, -1, 0, START + comm * 5000 * MILLI));
    }
    assertThat(timing.lanes()).hasSize(32).anyMatch(lane -> lane.key().comm() == 500);
    assertThat(timing.comms()).hasSize(64).containsKey(500L);
    assertThat(timing.turnedAway()).isZero();
  }

  @Test
  void staysSmallHoweverLongItRuns() throws IOException {
    Timing timing = new Timing();
    feed(timing, 0, 2_000_000);
    assertThat(bytes(timing).length).isLessThan(14 << 10);
  }

  @Test
  void aRestoredCopyFoldsOnExactly() throws IOException {
    Timing straight = new Timing();
    Timing restored = new Timing();
    for (int from = 0; from < 20_000; from += 97) {
      feed(straight, from, from + 97);
      feed(restored, from, from + 97);
      restored = read(bytes(restored));
      assertThat(bytes(restored)).isEqualTo(bytes(straight));
    }
  }

  @Test
  void aRestoredCopyShowsTheSameCallsHoweverOftenItIsAsked() throws IOException {
    Timing straight = new Timing();
    feed(straight, 0, 20_000);
    Timing restored = read(bytes(straight));
    for (int limit : new int[] {64, 512, 64}) {
      assertThat(restored.calls(limit)).usingRecursiveComparison().isEqualTo(straight.calls(limit));
      assertThat(restored.holes()).isNotEmpty().isEqualTo(straight.holes());
    }
    assertThat(restored.calls(64).longGaps()).hasSize(Timing.Bounds.LIVE.gaps());
  }

  @Test
  void aRestoredCopyCanRetireALane() throws IOException {
    Timing straight = new Timing();
    Timing restored = new Timing();
    for (int comm = 1; comm <= 50; comm++) {
      Operation op = op(comm, OpKind.ALL_REDUCE, -1, 0, START + comm * 5000 * MILLI);
      straight.accept(op);
      restored.accept(op);
      restored = read(bytes(restored));
    }
    assertThat(bytes(restored)).isEqualTo(bytes(straight));
  }

  @Test
  void refusesANewerVersion() throws IOException {
    byte[] bytes = bytes(new Timing());
    bytes[0] = 6;
    assertThatThrownBy(() -> read(bytes))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("version 3");
  }

  @Test
  void damageIsRefusedOrJudgedWithoutACrash() throws IOException {
    JobSpec job =
        JobSpec.of(2, 1, 2)
            .ranksPerHost(1)
            .detail(JobSpec.Detail.NETWORK)
            .slowSteps(2)
            .plant(FindingKind.PAUSE);
    Simulation run = Simulation.of(job);
    List<Timing> whole = run.timings();
    byte[] good = bytes(whole.get(1));
    SplittableRandom random = new SplittableRandom(7);
    int refused = 0;
    for (int trial = 0; trial < 1500; trial++) {
      byte[] bad =
          Arrays.copyOf(good, trial % 10 == 0 ? random.nextInt(1, good.length) : good.length);
      int at = random.nextInt(bad.length);
      Arrays.fill(
          bad, at, Math.min(bad.length, at + (trial % 7 == 0 ? 8 : 1)), (byte) random.nextInt());
      try {
        Timing damaged = read(bad);
        RankState state = new RankState(damaged);
        state.accept(whole.get(1).info());
        List<NodeState> nodes = new ArrayList<>(run.nodes());
        nodes.set(1, Simulation.apart(List.of(state)).get(0));
        Diagnosis.diagnose(nodes, run.now(), Thresholds.DEFAULT);
        feed(damaged, 0, 20);
      } catch (IOException expected) {
        refused++;
      }
    }
    assertThat(refused).isBetween(150, 1499);
  }

  /** Calls on three communicators, with kernels, and now and then a long gap or a loss. */
  private static void feed(Timing timing, int from, int to) {
    for (int call = from; call < to; call++) {
      long time =
          START
              + call * MILLI
              + call / 7 * 9 * MILLI
              + call / 1000 * (long) (1000 + call / 1000) * MILLI;
      Operation op = op(call % 3, OpKind.ALL_REDUCE, -1, call / 3, time);
      if (call % 777 == 5) {
        timing.accept(new Loss(time, 1, 0, Loss.Cause.RING_FULL));
      }
      timing.accept(op);
      timing.settled(
          op,
          new Kernel(Kernel.State.FINISHED, time + 9000, time + 300_000, 291_000, false, false));
    }
  }

  private static Operation op(long comm, OpKind kind, int peer, long sequence, long time) {
    return new Operation(
        time, 1, 1, comm, kind, sequence, sequence, 4096, 7, 0, peer, 0, 0, 0, 0, 0);
  }

  private static byte[] bytes(Timing timing) throws IOException {
    ByteSink bytes = new ByteSink();
    timing.write(bytes);
    return bytes.toByteArray();
  }

  private static Timing read(byte[] bytes) throws IOException {
    return Timing.read(new ByteSource("the state", bytes));
  }
}

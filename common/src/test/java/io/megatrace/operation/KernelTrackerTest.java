package io.megatrace.operation;

import static io.megatrace.operation.Script.COMM;
import static io.megatrace.operation.Script.MS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.SpanState;
import io.megatrace.operation.Kernel.State;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class KernelTrackerTest {
  private final KernelTracker tracker = new KernelTracker();
  private final Map<Long, Kernel> settled = new HashMap<>();
  private Script script = new Script(Script.GPU_MASK, 2);

  private Kernel kernel(long operation) {
    for (Event event : script.events) {
      tracker.accept(event, (id, comm, kernel) -> assertThat(settled.put(id, kernel)).isNull());
    }
    script.events.clear();
    return settled.getOrDefault(operation, tracker.kernel(operation));
  }

  private State state(long operation) {
    return kernel(operation).state();
  }

  /** An all-to-all on two ranks, whose send to self takes channel 0. Gives that work's start. */
  private long allToAll() {
    long operation = script.call(OpKind.ALL_TO_ALL, 2048, Event.UNKNOWN, 0, 0);
    script.launchP2p(operation, OpKind.SEND, 0, 1);
    script.launchP2p(operation, OpKind.RECV, 0, 1);
    long send = script.launchP2p(operation, OpKind.SEND, 1, 1);
    script.launchP2p(operation, OpKind.RECV, 1, 1);
    long start = script.now + 10_000;
    script.run(send, 1, 20_000);
    script.now += MS;
    return start;
  }

  @Test
  void followsAnOperationFromItsCallToItsLastChannel() {
    long operation = script.call(OpKind.ALL_REDUCE, 4096, Event.UNKNOWN, 0, 0);
    assertThat(state(operation)).isEqualTo(State.UNLAUNCHED);
    script.launchColl(operation, 2);
    assertThat(state(operation)).isEqualTo(State.QUEUED);
    long start = script.now += MS;
    long first = script.start(operation + 1, 0, 5_000);
    script.now += MS;
    script.stop(first, 5_000 + MS);
    assertThat(state(operation)).isEqualTo(State.RUNNING);
    long second = script.start(operation + 1, 1, 6_000);
    script.now += MS;
    assertThat(state(operation)).isEqualTo(State.RUNNING);
    assertThat(tracker.busy(COMM)).isTrue();
    script.stop(second, 5_000 + 2 * MS);

    assertThat(kernel(operation))
        .isEqualTo(new Kernel(State.FINISHED, start, start + 2 * MS, 2 * MS, false, false));
    assertThat(tracker.isOpen(operation)).isFalse();
    assertThat(tracker.busy(COMM)).isFalse();
  }

  @Test
  void holdsNothingWhenKernelsAreNotRecorded() {
    script = new Script(6, 2);
    assertThat(kernel(script.allReduce(2))).isEqualTo(Kernel.UNKNOWN);
    assertThat(tracker.operations.values()).isEmpty();
    assertThat(settled).isEmpty();
  }

  @Test
  void aStuckOperationAfterAnAllToAllIsNotFinishedByAStaleReport() {
    long selfStart = allToAll();
    long stuck = script.allReduce(1);
    script.stop(script.start(stuck + 1, 0, selfStart), selfStart + 2_000);
    assertThat(state(stuck)).isEqualTo(State.UNKNOWN);

    long stuckStart = script.now + 10_000;
    script.now += MS;
    long next = script.allReduce(1);
    script.start(next + 1, 0, stuckStart);
    assertThat(state(stuck)).isEqualTo(State.RUNNING);
    assertThat(kernel(stuck).startTime()).isBetween(stuckStart, stuckStart + 1_000);
    assertThat(state(next)).isEqualTo(State.UNKNOWN);
    assertThat(state(script.allReduce(1))).isEqualTo(State.QUEUED);
  }

  @Test
  void doesNotShiftTheReportsOfAnNcclThatCountsSendsToSelf() {
    allToAll();
    long first = script.allReduce(1);
    script.run(first + 1, 0, 35 * MS);
    long second = script.allReduce(1);
    script.run(second + 1, 0, 2 * MS);

    assertThat(kernel(first).timed()).isFalse();
    assertThat(kernel(second).timed()).isFalse();
  }

  @Test
  void givesUpOnAChannelWhenALossMayHaveHiddenASendToSelf() {
    long before = script.allReduce(1);
    script.run(before + 1, 0, MS);
    script.events.add(new Loss(script.now, 9, 1, Loss.Cause.RING_FULL));
    long hidden = script.now + MS;
    script.now += 5 * MS;
    long stale = script.allReduce(1);
    script.stop(script.start(stale + 1, 0, hidden), hidden + 2_000);
    long alsoStale = script.allReduce(1);
    script.run(alsoStale + 1, 0, MS);

    assertThat(state(before)).isEqualTo(State.FINISHED);
    assertThat(state(stale)).isEqualTo(State.UNKNOWN);
    assertThat(state(alsoStale)).isEqualTo(State.UNKNOWN);
  }

  @Test
  void silenceAcrossALossProvesNothing() {
    long running = script.allReduce(1);
    script.start(running + 1, 0, script.now);
    long queued = script.allReduce(1);
    script.events.add(new Loss(script.now, 9, 0, Loss.Cause.RING_FULL));
    assertThat(state(running)).isEqualTo(State.UNKNOWN);
    assertThat(state(queued)).isEqualTo(State.UNKNOWN);
    assertThat(tracker.busy(COMM)).isFalse();

    long later = script.allReduce(1);
    script.run(later + 1, 0, MS);
    assertThat(kernel(later).gpuNanos()).isEqualTo(MS);
  }

  @Test
  void timesReplaysUntilADirectCallStopsTheHostCountingThem() {
    script.call(OpKind.ALL_REDUCE, 4096, Event.UNKNOWN, 0, Operation.CAPTURED);
    long counted = script.launchColl(script.call(OpKind.ALL_REDUCE, 1, -1, 0, Operation.REPLAY), 1);
    long countedStart = script.now + 10_000;
    script.run(counted + 1, 0, MS);
    long direct = script.allReduce(1);
    script.run(direct + 1, 0, 2 * MS);
    long missed = script.launchColl(script.call(OpKind.ALL_REDUCE, 1, -1, 0, Operation.REPLAY), 1);
    script.stop(script.start(missed + 1, 0, countedStart), countedStart + MS);
    long after = script.allReduce(1);
    script.run(after + 1, 0, 3 * MS);

    assertThat(kernel(counted).gpuNanos()).isEqualTo(MS);
    assertThat(kernel(direct).gpuNanos()).isEqualTo(2 * MS);
    assertThat(state(missed)).isEqualTo(State.UNKNOWN);
    assertThat(state(after)).isEqualTo(State.UNKNOWN);
    assertThat(settled).hasSize(4);
  }

  @Test
  void rejectsWorkThatEndedBeforeItsCallEvenWithNoKnownCause() {
    long first = script.allReduce(1);
    long start = script.now + 10_000;
    script.run(first + 1, 0, 35 * MS);
    script.now += 100 * MS;
    long second = script.allReduce(1);
    script.stop(script.start(second + 1, 0, start), start + 35 * MS);

    assertThat(state(second)).isEqualTo(State.UNKNOWN);
  }

  @Test
  void survivesTheHostsClockBeingSet() {
    script.run(script.allReduce(1) + 1, 0, MS);
    long timer = script.now + 10_000;
    script.now += 3600_000 * MS;
    long operation = script.allReduce(1);
    long report = script.start(operation + 1, 0, timer);
    script.now += 5 * MS;
    script.stop(report, timer + 5 * MS);

    assertThat(kernel(operation).gpuNanos()).isEqualTo(5 * MS);
  }

  @Test
  void closesASendThatUsesFewerChannelsThanItAnnounced() {
    long send = script.call(OpKind.SEND, 1 << 20, 1, 0, 0);
    long span = script.launchP2p(send, OpKind.SEND, 1, 4);
    script.run(span, 0, MS);
    script.run(span, 1, MS);
    assertThat(state(send)).isEqualTo(State.FINISHED);

    script.now += 3000 * MS;
    script.allReduce(1);
    assertThat(kernel(send).gpuNanos()).isEqualTo(2 * MS + 10_000);
    assertThat(tracker.isOpen(send)).isFalse();
  }

  @Test
  void aSendIsNotFinishedWhileEarlierWorkMayHoldItsOtherChannels() {
    long stuck = script.call(OpKind.RECV, 1 << 20, 1, 5, 0);
    long send = script.call(OpKind.SEND, 1 << 20, 1, 5, 0);
    script.start(script.launchP2p(stuck, OpKind.RECV, 1, 1), 1, script.now);
    script.run(script.launchP2p(send, OpKind.SEND, 1, 2), 0, MS);
    script.now += 3000 * MS;
    script.allReduce(1);

    assertThat(state(send)).isEqualTo(State.RUNNING);
  }

  @Test
  void aReceiveThatRunsBesideASendIsNotFinishedByTheSendsEnd() {
    long send = script.call(OpKind.SEND, 1 << 20, 1, 5, 0);
    long recv = script.call(OpKind.RECV, 1 << 20, 1, 5, 0);
    long sendSpan = script.launchP2p(send, OpKind.SEND, 1, 1);
    long recvSpan = script.launchP2p(recv, OpKind.RECV, 1, 1);
    long start = script.now + 10_000;
    script.run(recvSpan, 1, 11_000);
    script.stop(script.start(sendSpan, 1, start), start + 11_000);
    long next = script.allReduce(1);
    assertThat(kernel(send).gpuNanos()).isEqualTo(11_000);
    assertThat(kernel(recv)).isEqualTo(new Kernel(State.UNKNOWN, start, 0, -1, true, false));

    script.run(next + 1, 0, MS);
    assertThat(state(recv)).isEqualTo(State.FINISHED);
    assertThat(kernel(recv).timed()).isFalse();
    assertThat(tracker.isOpen(recv)).isFalse();
  }

  @Test
  void aGroupedReceiveOnAChannelOfItsOwnIsTimed() {
    long send = script.call(OpKind.SEND, 1 << 20, 1, 5, 0);
    long recv = script.call(OpKind.RECV, 1 << 20, 1, 5, 0);
    long sendSpan = script.launchP2p(send, OpKind.SEND, 1, 1);
    long recvSpan = script.launchP2p(recv, OpKind.RECV, 1, 1);
    script.run(sendSpan, 1, 11_000);
    script.run(recvSpan, 2, MS);

    assertThat(kernel(recv).gpuNanos()).isEqualTo(MS);
  }

  @Test
  void ignoresStopsWithoutStartsAndSecondStops() {
    long done = script.allReduce(1);
    long report = script.start(done + 1, 0, script.now);
    script.stop(report, script.now += MS);
    long queued = script.allReduce(1);
    script.stop(report, script.now += MS);
    script.events.add(new SpanState(script.now, 999, SpanState.KERNEL_CH_STOP, script.now));

    assertThat(kernel(done).gpuNanos()).isEqualTo(MS);
    assertThat(state(queued)).isEqualTo(State.QUEUED);
  }

  @Test
  void marksAFusedBatchAsShared() {
    long first = script.call(OpKind.ALL_REDUCE, 8, Event.UNKNOWN, 5, 0);
    long second = script.call(OpKind.ALL_REDUCE, 8, Event.UNKNOWN, 5, 0);
    script.launchColl(first, 1);
    script.launchColl(second, 1);
    long start = script.now + 10_000;
    script.run(first + 1, 0, MS);
    script.stop(script.start(second + 1, 0, start), start + MS);

    Kernel both = new Kernel(State.FINISHED, start, start + MS, MS, true, false);
    assertThat(kernel(first)).isEqualTo(both);
    assertThat(kernel(second)).isEqualTo(both);
  }

  @Test
  void withoutTimersKnowsTheStateButNoGpuTime() {
    long operation = script.allReduce(1);
    long start = script.now += MS;
    long report = script.start(operation + 1, 0, 0);
    script.now += MS;
    script.stop(report, 0);

    assertThat(kernel(operation))
        .isEqualTo(new Kernel(State.FINISHED, start, start + MS, Event.UNKNOWN, false, false));
  }

  @Test
  void aKernelThatAnAbortEndsIsUnfinished() {
    long operation = script.allReduce(1);
    long report = script.start(operation + 1, 0, script.now);
    script.events.add(new CommEnd(script.now += MS, COMM, CommEnd.How.ABORT));
    script.stop(report, script.now += MS);

    assertThat(state(operation)).isEqualTo(State.RUNNING);
    assertThat(tracker.isOpen(operation)).isFalse();
  }

  @Test
  void staysBoundedAndKeepsTheOldestWhenNothingEverEnds() {
    long stuck = script.allReduce(1);
    script.start(stuck + 1, 0, script.now);
    for (int i = 0; i < 3 * KernelTracker.CAPACITY; i++) {
      script.allReduce(1);
      kernel(stuck);
    }

    assertThat(tracker.operations.size() + tracker.tasks.size())
        .isLessThanOrEqualTo(KernelTracker.CAPACITY + 2);
    assertThat(state(stuck)).isEqualTo(State.RUNNING);
  }

  @Test
  void refusesANewerSavedState() {
    DataInputStream newer = new DataInputStream(new ByteArrayInputStream(new byte[] {3}));
    assertThatThrownBy(() -> KernelTracker.read(newer)).hasMessageContaining("version 3");
  }
}

package io.megatrace.operation;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.SpanType;
import io.megatrace.operation.Kernel.State;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The kernel reports of NCCL 2.29 and later, in the cases that {@link CountingGpu} lacks. */
class NewerReleasesTest {
  private Script script = new Script(Script.GPU_MASK, 4, 7);

  @ParameterizedTest
  @CsvSource({"0, true", "1, false"})
  void onlySeveralRootsInAGroupMisleadOn230(int secondRoot, boolean timed) {
    script = new Script(Script.GPU_MASK, 4, 6);
    script.call(OpKind.BROADCAST, 8, 0, 3, 0);
    script.call(OpKind.BROADCAST, 8, secondRoot, 3, 0);
    long later = ran(script.allReduce(1));

    assertThat(kernels().get(later).timed()).isEqualTo(timed);
  }

  @Test
  void aBroadcastCostsOnlyTheTimesAfterIt() {
    long before = script.allReduce(1);
    script.call(OpKind.BROADCAST, 8, 0, 0, 0);
    long after = script.allReduce(1);
    ran(before);

    assertThat(kernels().get(before).gpuNanos()).isEqualTo(Script.MS);
    assertThat(kernels().get(after).state()).as("not queued").isEqualTo(State.UNKNOWN);
  }

  @Test
  void aBroadcastThatIsReportedLateInItsGroupMisleadsNobody() {
    long broadcast = script.call(OpKind.BROADCAST, 8, 0, 3, 0);
    long larger = script.launchColl(script.call(OpKind.ALL_REDUCE, 4096, -1, 3, 0), 1);
    script.launchColl(broadcast, OpKind.BROADCAST, 1, "LL");
    ran(larger);
    ran(broadcast);

    assertThat(kernels().values()).hasSize(2).allMatch(Kernel::timed);
  }

  @ParameterizedTest
  @CsvSource({"0, true", "1, false"})
  void aLostOperationMayHaveBeenABroadcast(int operations, boolean timed) {
    script.events.add(new Loss(script.now, 5, operations, Loss.Cause.RING_FULL));
    long later = ran(script.allReduce(1));

    assertThat(kernels().get(later).timed()).isEqualTo(timed);
  }

  @Test
  void aSymmetricLaunchTimesItsFirstCollectiveEvenAfterABroadcast() {
    script.call(OpKind.BROADCAST, 8, 0, 0, 0);
    long first = symmetric(3, 0, 1);
    long second = symmetric(3, 0, 0);
    ran(first);
    long replay = symmetric(0, Operation.REPLAY, 1);

    assertThat(kernels().get(first).gpuNanos()).isEqualTo(Script.MS);
    assertThat(kernels().get(first).shared()).isTrue();
    assertThat(kernels().get(second)).isEqualTo(Kernel.UNKNOWN);
    assertThat(kernels().get(replay)).isEqualTo(Kernel.UNKNOWN);
  }

  @Test
  void nothingLooksQueuedOnceReportsAreTurnedOff() {
    long earlier = ran(script.allReduce(1));
    long unnoticed = script.allReduce(1);
    script.events.add(script.rank.withNccl(0, 7, 0, SpanType.KERNEL_CH.bit()));
    long turnedOnAgain = ran(script.allReduce(1));

    assertThat(kernels().get(earlier).timed()).isTrue();
    assertThat(kernels().get(unnoticed)).isEqualTo(Kernel.UNKNOWN);
    assertThat(kernels().get(turnedOnAgain)).isEqualTo(Kernel.UNKNOWN);
  }

  private long symmetric(long group, int flags, int channels) {
    long operation = script.call(OpKind.ALL_REDUCE, 4096, Event.UNKNOWN, group, flags);
    return script.launchColl(operation, OpKind.ALL_REDUCE, channels, "SYMMETRIC");
  }

  private long ran(long operation) {
    script.run(operation + 1, 0, Script.MS);
    return operation;
  }

  private Map<Long, Kernel> kernels() {
    return KernelModelTest.track(script.events);
  }
}

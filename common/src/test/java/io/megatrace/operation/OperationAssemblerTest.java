package io.megatrace.operation;

import static io.megatrace.operation.Script.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Return;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class OperationAssemblerTest {
  private final List<Execution> done = new ArrayList<>();
  private final OperationAssembler assembler = new OperationAssembler(done::add);

  private static long call(Script script, int flags) {
    return script.call(OpKind.ALL_REDUCE, 1_000_000, Event.UNKNOWN, 0, flags);
  }

  @Test
  void keepsEnqueueTimeAndGpuTimeApart() {
    Script script = new Script(Script.GPU_MASK, 4);
    long operation = script.launchColl(call(script, Operation.PRELOAD), 1);
    script.events.add(new Return(script.now += 5_000, operation, 0));
    script.run(operation + 1, 0, 5 * MS);
    script.events.forEach(assembler);

    assertThat(done).hasSize(1);
    Execution execution = done.get(0);
    assertThat(execution.enqueueNanos()).isEqualTo(5_000);
    assertThat(execution.kernel().gpuNanos()).isEqualTo(5 * MS);
    assertThat(execution.algorithm() + execution.protocol()).isEqualTo("RINGLL");
    assertThat(execution.algorithmBandwidth()).isEqualTo(0.8);
    assertThat(execution.busBandwidth()).isEqualTo(0.8 * 1.5);
  }

  @Test
  void waitsForTheLaunchOfAGroupedCallAndMakesNoBandwidthFromIt() {
    Script script = new Script(6, 4);
    long operation = call(script, Operation.PRELOAD);
    script.events.add(new Return(script.now += 300, operation, 0));
    script.now += MS;
    script.launchColl(operation, 2);
    script.events.forEach(assembler);

    assertThat(done).hasSize(1);
    assertThat(done.get(0).enqueueNanos()).isEqualTo(300);
    assertThat(done.get(0).channels()).isEqualTo(2);
    assertThat(done.get(0).algorithmBandwidth()).isNaN();
  }

  @Test
  void thePluginAloneTimesTheEnqueueToTheLaunch() {
    Script script = new Script(6, 4);
    long operation = call(script, 0);
    script.now += 9_000;
    script.launchColl(operation, 2);
    script.events.forEach(assembler);

    assertThat(done).extracting(Execution::enqueueNanos).containsExactly(9_000L);
  }

  @Test
  void aCaptureIsNoExecutionAndATextLogsLineIsOneAtOnce() {
    Script script = new Script(0, 4);
    call(script, Operation.CAPTURED | Operation.PRELOAD);
    long line = call(script, 0);
    script.events.forEach(assembler);

    assertThat(done).extracting(e -> e.operation().id()).containsExactly(line);
    assertThat(done.get(0).enqueueNanos()).isEqualTo(Event.UNKNOWN);
    assertThat(done.get(0).unfinished()).isFalse();
  }

  @Test
  void aCallWithNoReturnIsUnfinishedUnlessTheReturnMayBeLost() {
    Script script = new Script(0, 4);
    call(script, Operation.PRELOAD);
    script.events.add(new Loss(script.now, 1, 0, Loss.Cause.RING_FULL));
    call(script, Operation.PRELOAD);
    script.events.add(new RankEnd(script.now, RankEnd.How.KILLED, Event.UNKNOWN));
    script.events.forEach(assembler);
    assembler.finish();

    assertThat(done).extracting(Execution::unfinished).containsExactly(false, true);
  }

  @Test
  void aFailedCallWaitsForNoKernel() {
    Script script = new Script(Script.GPU_MASK, 4);
    script.events.add(new Return(script.now, call(script, Operation.PRELOAD), 4));
    script.events.forEach(assembler);

    assertThat(done).extracting(Execution::failed).containsExactly(true);
  }

  @Test
  void handsOnEveryOperationOnceWhenNoneCompletes() {
    Script script = new Script(Script.GPU_MASK, 4);
    int calls = 3 * KernelTracker.CAPACITY;
    for (int i = 0; i < calls; i++) {
      call(script, Operation.PRELOAD);
    }
    script.events.forEach(assembler);
    assertThat(done.size()).isGreaterThanOrEqualTo(calls - KernelTracker.CAPACITY);
    assembler.finish();

    assertThat(done.size()).isEqualTo(calls);
    assertThat(done.stream().map(e -> e.operation().id()).distinct().count()).isEqualTo(calls);
  }
}

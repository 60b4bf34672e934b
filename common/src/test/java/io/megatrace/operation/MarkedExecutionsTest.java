package io.megatrace.operation;

import static io.megatrace.event.GpuProgress.State.BUSY;
import static io.megatrace.event.GpuProgress.State.DONE;
import static io.megatrace.event.GpuProgress.State.INSIDE;
import static io.megatrace.event.GpuProgress.State.LOST;
import static io.megatrace.event.GpuProgress.State.WAITING;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommEnd;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the marks on a stream tell of each operation. */
class MarkedExecutionsTest {
  private static final long COMM = 0xc0;

  private final List<Execution> executions = new ArrayList<>();
  private final OperationAssembler assembler = new OperationAssembler(executions::add);

  @BeforeEach
  void seeTheGpu() {
    assembler.accept(new GpuStatus(1, GpuStatus.Sight.SEEN, 0));
  }

  private void call(long... ids) {
    for (long id : ids) {
      assembler.accept(
          new Operation(
              10,
              id,
              1,
              COMM,
              OpKind.ALL_REDUCE,
              0,
              0,
              8,
              7,
              0,
              -1,
              0,
              0,
              0,
              0,
              Operation.PRELOAD));
      assembler.accept(new Return(20, id, 0));
    }
  }

  private void report(GpuProgress.State state, long first, long last, int flags) {
    assembler.accept(new GpuProgress(900, COMM, first, last, state, flags, 100, 200, 700, 0));
  }

  private String states() {
    assembler.finish();
    return executions.stream()
        .map(execution -> execution.kernel().state().name())
        .collect(Collectors.joining(" "));
  }

  @Test
  void aLaunchHasRoughTimesAndNoGpuTime() {
    call(1, 2);
    assertThat(executions).isEmpty();
    report(DONE, 1, 2, 0);
    assertThat(executions)
        .extracting(Execution::kernel)
        .containsOnly(new Kernel(Kernel.State.FINISHED, 150, 800, -1, true, false, true))
        .hasSize(2);
  }

  @Test
  void oneReportPlacesAllOperationsWhateverTheOrderOfTheirIds() {
    call(50, 7, 8, 51);
    report(INSIDE, 7, 8, GpuProgress.AFTER_GAP);
    assertThat(states()).isEqualTo("FINISHED RUNNING RUNNING QUEUED");
    assertThat(executions.get(0).kernel().startTime()).as("another launch's time").isZero();
    assertThat(executions)
        .extracting(Execution::unfinished)
        .containsExactly(false, true, true, true);
  }

  @Test
  void aLaunchThatWaitsAfterAGapSaysNothingOfTheGap() {
    call(1, 2);
    report(WAITING, 2, 2, GpuProgress.AFTER_GAP);
    assertThat(states()).isEqualTo("UNKNOWN QUEUED");
  }

  @Test
  void aGraphGivesItsOperationsNoPlaceAndNoTimes() {
    call(1, 2, 3);
    report(DONE, 1, 1, GpuProgress.GRAPH);
    report(INSIDE, 2, 2, GpuProgress.GRAPH);
    assertThat(states()).isEqualTo("FINISHED UNKNOWN QUEUED");
    assertThat(executions).allMatch(execution -> execution.kernel().startTime() == 0);
  }

  @Test
  void aBusyStreamMayHoldOnlyTheJobsOwnWork() {
    call(1);
    report(BUSY, 1, 1, GpuProgress.TAIL);
    assertThat(states()).isEqualTo("UNKNOWN");
  }

  @Test
  void anAbortDoesNotFinishWhatItCutsShort() {
    call(1);
    report(INSIDE, 1, 1, 0);
    assembler.accept(new CommEnd(950, COMM, CommEnd.How.ABORT));
    report(DONE, 1, 1, 0);
    assertThat(states()).isEqualTo("RUNNING");
  }

  @Test
  void nothingIsHeldOnceTheMarksHaveFailed() {
    call(1);
    report(LOST, 1, 1, 0);
    call(2);
    assembler.accept(new GpuStatus(1000, GpuStatus.Sight.FAILED, 201));
    call(3);
    assertThat(executions).hasSize(3).noneMatch(Execution::unfinished);
  }

  @Test
  void theOldestOperationIsKeptHoweverManyFollow() {
    int calls = 3 * ProgressTracker.CAPACITY;
    for (long id = 1; id <= calls; id++) {
      call(id);
    }
    assertThat(calls - executions.size()).isLessThanOrEqualTo(ProgressTracker.CAPACITY);
    report(INSIDE, 1, 1, 0);
    assertThat(states()).containsOnlyOnce("RUNNING");
    assertThat(executions).hasSize(calls);
  }
}

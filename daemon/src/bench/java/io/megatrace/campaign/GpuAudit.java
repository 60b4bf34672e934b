package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.Operation;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.state.CallSequence;
import io.megatrace.state.RankState;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Holds what a rank's history and state say of its GPU against what the GPU can have done. */
final class GpuAudit implements Consumer<Event> {
  private final OperationAssembler assembler = new OperationAssembler(GpuAudit::checkExecution);
  private final Set<Long> done = new HashSet<>();
  private long neverRun;

  @Override
  public void accept(Event event) {
    assembler.accept(event);
    if (event instanceof Operation operation && operation.count() >= Round.NEVER_RUN) {
      neverRun++;
    } else if (event instanceof GpuProgress report && report.timed() && !done.add(report.first())) {
      throw new AssertionError("a launch was done twice: " + report);
    }
  }

  /** Follows the history's last event. The state counts no calls of a rank that is alone. */
  void check(RankState state) {
    assembler.finish();
    if (neverRun > 0 && state.info().worldSize() > 1) {
      CallSequence calls = state.comms().get(0).lane(CallSequence.COLLECTIVES);
      assertThat(calls.calls() - calls.finished())
          .as("calls that the state has as unfinished")
          .isGreaterThanOrEqualTo(neverRun);
    }
  }

  private static void checkExecution(Execution execution) {
    if (execution.operation().count() >= Round.NEVER_RUN
        && execution.kernel().state() == Kernel.State.FINISHED) {
      throw new AssertionError("finished, though it never ran: " + execution);
    }
  }
}

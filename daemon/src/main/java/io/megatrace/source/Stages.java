package io.megatrace.source;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Turns one rank's events into executions, each with the stage at which it was left. */
public final class Stages implements Consumer<Event> {
  /** Where an operation is known to have stopped short. */
  public enum Stage {
    /** Nowhere: it finished, or the recording cannot tell. */
    PASSED,
    /** The call never returned. */
    IN_CALL,
    /** The GPU never began it. */
    QUEUED,
    /** The GPU began it and never ended it. */
    RUNNING
  }

  private final OperationAssembler assembler;
  private boolean kernelsReported;

  /** Hands each execution to {@code sink}. */
  public Stages(BiConsumer<Execution, Stage> sink) {
    assembler = new OperationAssembler(execution -> sink.accept(execution, stage(execution)));
  }

  @Override
  public void accept(Event event) {
    kernelsReported |= event instanceof SpanStart span && span.type() == SpanType.KERNEL_CH;
    assembler.accept(event);
  }

  /** The stream is over: hands on the rest. */
  public void finish() {
    assembler.finish();
  }

  /** The meeting that an execution belongs to, or null if that cannot be known. */
  public static OperationKey meeting(Execution execution) {
    int self = execution.comm() == null ? Event.UNKNOWN : execution.comm().rank();
    return OperationKey.of(execution.operation(), self).orElse(null);
  }

  private Stage stage(Execution execution) {
    if (!execution.unfinished()) {
      return Stage.PASSED;
    }
    if (execution.kernel().state() == Kernel.State.RUNNING) {
      return Stage.RUNNING;
    }
    if (execution.kernel().state() == Kernel.State.QUEUED) {
      // An NCCL that reports no kernels makes all its work look queued.
      return kernelsReported || execution.kernel().marked() ? Stage.QUEUED : Stage.PASSED;
    }
    return execution.operation().is(Operation.PRELOAD) ? Stage.IN_CALL : Stage.PASSED;
  }
}

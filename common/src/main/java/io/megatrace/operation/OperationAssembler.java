package io.megatrace.operation;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Joins one rank's events into one {@link Execution} for each line of its rank log. Each is handed
 * on when it is complete, which is nearly but not always the order of the calls. Memory is bounded.
 */
public final class OperationAssembler implements Consumer<Event> {
  private static final int CAPACITY = KernelTracker.CAPACITY;

  /** How long a call that has returned waits for NCCL to say how it launched it. */
  private static final long LAUNCH_WAIT = 10_000_000_000L;

  private static final long SWEEP_PERIOD = 1_000_000_000L;

  private final Consumer<Execution> sink;
  private final KernelTracker tracker = new KernelTracker();
  private final KernelTracker.Listener onSettled = this::settled;
  private final ProgressTracker<Draft> marks =
      new ProgressTracker<>(draft -> draft.operation, this::marked);
  private final LongMap<Draft> drafts = new LongMap<>();
  private final Map<Long, CommReady> comms = Recent.map(KernelTracker.MAX_COMMUNICATORS);

  /** The Coll and P2p spans whose stop ends the enqueue of a call that the preload did not see. */
  private final Map<Long, Draft> launches = Recent.map(CAPACITY);

  private boolean plugin;
  private boolean marking;
  private long sweptAt;

  /** Hands executions to {@code sink}. */
  public OperationAssembler(Consumer<Execution> sink) {
    this.sink = sink;
  }

  @Override
  public void accept(Event event) {
    if (event instanceof Operation operation) {
      if (!operation.captured()) {
        open(operation);
      }
    } else if (event instanceof Return result) {
      returned(result);
    } else if (event instanceof SpanStart span) {
      launched(span);
    } else if (event instanceof SpanStop stop) {
      enqueued(stop);
    } else if (event instanceof CommReady ready) {
      comms.put(ready.comm(), ready);
    } else if (event instanceof RankInfo info) {
      plugin |= info.records(SpanType.COLL);
    } else if (event instanceof Loss) {
      drafts.values().forEach(draft -> draft.doubtful = true);
      marks.forgetPositions();
    } else {
      followMarks(event);
    }
    tracker.accept(event, onSettled);
    if (event instanceof RankEnd) {
      finish();
    } else if (event instanceof Operation operation) {
      emitIfComplete(drafts.get(operation.id()));
      sweep(event.time());
    }
  }

  /** The stream is over: hands on the rest as they stand. */
  public void finish() {
    tracker.finish(onSettled);
    marks.giveUp();
    drafts.values().forEach(this::emit);
  }

  private void open(Operation operation) {
    Draft draft = new Draft(operation);
    boolean seen = !operation.is(Operation.RECOVERED);
    draft.inCall = seen && operation.is(Operation.PRELOAD) && !operation.is(Operation.REPLAY);
    draft.unlaunched = seen && plugin;
    draft.onGpu = tracker.enabled();
    Draft twin = drafts.remove(operation.id());
    if (twin != null) {
      emit(twin);
    }
    drafts.put(operation.id(), draft);
    draft.onStream = marking && ProgressTracker.covers(operation);
    if (draft.onStream) {
      marks.add(draft);
    }
  }

  private void followMarks(Event event) {
    if (event instanceof GpuProgress report) {
      marks.accept(report);
    } else if (event instanceof GpuStatus status) {
      marking = status.sight() == GpuStatus.Sight.SEEN;
      if (!marking) {
        marks.giveUp();
      }
    } else if (event instanceof CommEnd end && !end.how().waitsForWork()) {
      marks.giveUp(end.comm());
    }
  }

  private void marked(Draft draft, Kernel.State state, GpuProgress launch) {
    if (drafts.get(draft.operation.id()) == draft) {
      draft.byMarks = state == Kernel.State.UNKNOWN ? null : Kernel.marked(state, launch);
      draft.onStream = false;
      emitIfComplete(draft);
    }
  }

  private void returned(Return result) {
    Draft draft = drafts.get(result.id());
    if (draft != null && draft.result == Event.UNKNOWN) {
      draft.inCall = false;
      draft.result = result.result();
      draft.enqueueNanos = Math.max(0, result.time() - draft.operation.time());
      draft.unlaunched &= !result.failed();
      draft.onStream &= !result.failed();
      emitIfComplete(draft);
    }
  }

  private void launched(SpanStart span) {
    boolean task = span.type() == SpanType.COLL || span.type() == SpanType.P2P;
    Draft draft = task ? drafts.get(span.operation()) : null;
    if (draft == null) {
      return;
    }
    if (span.detail() instanceof SpanDetail.Coll coll) {
      draft.algorithm = coll.algorithm();
      draft.protocol = coll.protocol();
      draft.channels = coll.channels();
    } else if (span.detail() instanceof SpanDetail.P2p p2p) {
      draft.channels = Math.max(draft.channels, p2p.channels());
    }
    if (draft.operation.is(Operation.PRELOAD) || draft.operation.is(Operation.REPLAY)) {
      draft.unlaunched = false;
      emitIfComplete(draft);
    } else {
      launches.put(span.id(), draft);
    }
  }

  private void enqueued(SpanStop stop) {
    Draft draft = launches.isEmpty() ? null : launches.remove(stop.id());
    if (draft != null && drafts.get(draft.operation.id()) == draft) {
      draft.unlaunched = false;
      draft.enqueueNanos = Math.max(0, stop.time() - draft.operation.time());
      emitIfComplete(draft);
    }
  }

  private void settled(long operation, long comm, Kernel kernel) {
    Draft draft = drafts.get(operation);
    if (draft != null) {
      draft.kernel = kernel;
      draft.onGpu = false;
      emitIfComplete(draft);
    }
  }

  private void emitIfComplete(Draft draft) {
    if (draft != null && !draft.inCall && !draft.unlaunched && !draft.onGpu && !draft.onStream) {
      emit(draft);
    }
  }

  /** Gives up on launches and returns that will never be seen. */
  private void sweep(long now) {
    if (drafts.size() <= CAPACITY && Math.abs(now - sweptAt) < SWEEP_PERIOD) {
      return;
    }
    sweptAt = now;
    boolean full = drafts.size() > CAPACITY;
    for (Draft draft : drafts.values()) {
      boolean old = now - draft.operation.time() > LAUNCH_WAIT;
      if (full && drafts.size() > CAPACITY / 2) {
        draft.doubtful = true;
        emit(draft);
      } else if (old && !draft.onGpu && !draft.onStream && (!draft.inCall || draft.doubtful)) {
        emit(draft);
      }
    }
  }

  private void emit(Draft draft) {
    drafts.remove(draft.operation.id());
    Kernel kernel = draft.bestKernel();
    sink.accept(
        new Execution(
            draft.operation,
            comms.get(draft.operation.comm()),
            draft.enqueueNanos,
            draft.result,
            draft.algorithm,
            draft.protocol,
            draft.channels,
            kernel,
            draft.inCall && !draft.doubtful || kernel.unfinished()));
  }

  /** An execution that still waits for something. */
  private static final class Draft {
    final Operation operation;
    boolean inCall;
    boolean unlaunched;
    boolean onGpu;
    boolean onStream;
    boolean doubtful;
    long enqueueNanos = Event.UNKNOWN;
    int result = Event.UNKNOWN;
    String algorithm = "";
    String protocol = "";
    int channels = Event.UNKNOWN;
    Kernel kernel = Kernel.UNKNOWN;

    /** Null unless marks have told something. */
    Kernel byMarks;

    Draft(Operation operation) {
      this.operation = operation;
    }

    /** NCCL's reports are finer, and marks are never stale, so those decide if the two differ. */
    Kernel bestKernel() {
      return byMarks == null || byMarks.state() == kernel.state() && kernel.startTime() != 0
          ? kernel
          : byMarks;
    }
  }
}

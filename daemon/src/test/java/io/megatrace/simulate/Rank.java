package io.megatrace.simulate;

import io.megatrace.event.OpKind;
import io.megatrace.event.RankEnd;
import io.megatrace.simulate.Action.Launch;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** A process: a host thread that runs ahead of its GPU's two streams until it synchronizes. */
final class Rank {
  private static final long CALL_NANOS = 9_000;
  private static final long LAUNCH_NANOS = 4_000;

  private final JobSpec job;
  private final int number;
  private final Program program;
  private final Fault fault;
  private final Scheduler scheduler;
  private final Fabric fabric;
  private final Recorder recorder;
  private final Set<Comm> connected = new HashSet<>();
  private Iterator<Action> actions = Collections.emptyIterator();
  private int step = Program.SET_UP - 1;
  private StreamWork computeStream;
  private StreamWork sideStream;

  /** What the newest of the model's own kernels waits for. */
  private StreamWork beforeCompute;

  private boolean gone;

  Rank(
      JobSpec job,
      int number,
      Program program,
      Fault fault,
      Scheduler scheduler,
      Fabric fabric,
      Recorder recorder) {
    this.job = job;
    this.number = number;
    this.program = program;
    this.fault = fault;
    this.scheduler = scheduler;
    this.fabric = fabric;
    this.recorder = recorder;
  }

  /** Does the next action, which arranges for this to be called again when the host is free. */
  void advance() {
    if (!actions.hasNext()) {
      beginStep();
    }
    Action action = actions.next();
    if (action instanceof Action.Work work) {
      scheduler.after(work.nanos(), this::advance);
    } else if (action instanceof Action.Compute compute) {
      beforeCompute = computeStream;
      computeStream =
          StreamWork.behind(
              computeStream, null, task -> scheduler.after(compute.nanos(), task::end));
      advance();
    } else if (action instanceof Action.Join) {
      computeStream = StreamWork.behind(computeStream, sideStream, StreamWork::end);
      advance();
    } else if (action instanceof Action.Sync) {
      StreamWork.behind(
          computeStream, sideStream, task -> scheduler.after(CALL_NANOS, this::advance));
    } else if (action instanceof Launch launch) {
      call(launch);
    } else {
      manage(action);
    }
  }

  private void beginStep() {
    List<Action> next = program.step(++step);
    fault.edit().apply(number, step, next);
    actions = next.iterator();
    recorder.beginStep(step);
    boolean hangs = job.fault != null && !job.fault.slowdown();
    if (!job.finishes && !hangs && step == job.steps - 1 && number == 0) {
      scheduler.stopAfter(job.random("look", 0).nextLong(job.layerNanos));
    }
  }

  private void manage(Action action) {
    if (action instanceof Action.Init init) {
      long call = recorder.beginInit(init.comm());
      fabric.create(
          init.comm(),
          () -> {
            recorder.endInit(init.comm(), call);
            advance();
          });
    } else if (action instanceof Action.Destroy destroy) {
      recorder.destroy(destroy.comm());
      scheduler.after(JobSpec.MILLI, this::advance);
    } else if (action instanceof Action.Refused refused) {
      recorder.refuse(refused.comm(), refused.op());
      scheduler.after(JobSpec.MILLI, this::advance);
    } else if (action instanceof Action.Exit exit) {
      end(exit.how(), exit.status());
    }
  }

  /** Ends the process, and with it the kernels that have not started. */
  void end(RankEnd.How how, int status) {
    gone = true;
    recorder.end(how, status);
  }

  private void call(Launch launch) {
    List<Recorder.Entry> entries = recorder.enter(launch);
    Runnable enqueue =
        () -> {
          recorder.enqueued(launch, entries);
          if (launch.comm().graphed()) {
            StreamWork.behind(beforeCompute, null, task -> recorder.graphStarted(entries.get(0)));
          }
          StreamWork kernel =
              StreamWork.behind(
                  computeStream,
                  launch.side() ? sideStream : null,
                  task -> scheduler.after(LAUNCH_NANOS, () -> run(launch, entries, task)));
          if (launch.side()) {
            sideStream = kernel;
          } else {
            computeStream = kernel;
          }
          advance();
        };
    if (launch.collective() && !launch.comm().graphed() && connected.add(launch.comm())) {
      fabric.connect(launch.comm(), enqueue);
    } else {
      scheduler.after(CALL_NANOS, enqueue);
    }
  }

  private void run(Launch launch, List<Recorder.Entry> entries, StreamWork task) {
    if (gone) {
      return;
    }
    Comm comm = launch.comm();
    int[] unfinished = {entries.size()};
    for (Recorder.Entry entry : entries) {
      recorder.kernelStarted(comm, entry);
      int receiver = entry.op.kind() == OpKind.SEND ? entry.op.peer() : comm.neighbour(number, 1);
      fabric.transfer(
          number,
          comm,
          entry.op,
          entry.sequence,
          launch.stuck(),
          () -> {
            recorder.transferred(comm, entry, fabric.nanosAByte(number, receiver));
            // A group's operations are one kernel, and end together.
            if (--unfinished[0] == 0) {
              entries.forEach(each -> recorder.kernelEnded(comm, each));
              task.end();
            }
          });
    }
  }
}

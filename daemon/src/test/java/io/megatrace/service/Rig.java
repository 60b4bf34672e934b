package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.output.Output;
import io.megatrace.sensor.Lookout;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A worker that is stepped by hand, on clocks that move only when told to. */
final class Rig implements DaemonClock {
  final MemoryQueues queues = new MemoryQueues(this);
  final List<Output> outputs = new ArrayList<>();
  final Path logs;
  long unix = Workload.START + TimeUnit.HOURS.toNanos(1);
  private long steady;
  private Worker worker;

  Rig(Path logs) {
    this.logs = logs;
  }

  @Override
  public long unixNanos() {
    return unix;
  }

  @Override
  public long steadyNanos() {
    return steady;
  }

  /** Forgets all that is in memory, as a kill does, and finds every queue again. */
  Worker restart() throws IOException {
    Environment environment =
        new Environment(this, "node", outputs, List.of(), new Lookout(List.of()));
    worker = new Worker(environment, logs);
    for (MemoryQueues.Job job : queues.jobs) {
      worker.add(
          new QueueSupervisor(
              environment, queues.acquire(), job.path, job.first.process(), job.settings));
    }
    return worker;
  }

  /** Steps the worker every 25 ms for this long. */
  void run(long millis) {
    for (long done = 0; done < millis; done += 25) {
      worker.step();
      steady += TimeUnit.MILLISECONDS.toNanos(25);
      unix += TimeUnit.MILLISECONDS.toNanos(25);
    }
  }

  RunDirectory newest() throws IOException {
    return RunDirectory.find(logs).orElseThrow();
  }

  NodeState state() throws IOException {
    return StateCodec.decode(SlotFile.read(newest().stateFiles().get(0), 1 << 20));
  }

  List<Event> history() throws IOException {
    List<Event> events = new ArrayList<>();
    newest()
        .streams()
        .get(0)
        .replay(
            events::add,
            problem -> {
              throw new AssertionError(problem);
            });
    return events;
  }

  List<Long> opCountsInHistory() throws IOException {
    return history().stream()
        .filter(Operation.class::isInstance)
        .map(event -> ((Operation) event).opCount())
        .toList();
  }
}

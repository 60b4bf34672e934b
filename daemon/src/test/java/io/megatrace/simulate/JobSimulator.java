package io.megatrace.simulate;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * A seeded discrete-event model of a training job on NCCL.
 *
 * <pre>{@code
 * Job job = Job.of(4, 2, 2).detail(Job.Detail.GPU).plant(Kind.GPU_STALL, 5);
 * Map<Integer, List<Event>> events = JobSimulator.events(job);
 * Verdict verdict = Simulation.of(job).diagnose();
 * }</pre>
 */
public final class JobSimulator {
  /** The true time at which every job starts, in Unix nanoseconds. */
  public static final long START = 1_790_000_000L * JobSpec.SECOND;

  /**
   * How a run went. Times are true times: add {@link JobSpec#clockOffset} for a host's.
   *
   * @param last when the last thing happened
   * @param now when to look at it: well into a hang, or else at once
   * @param silentHost the host whose daemon went down with it, or -1
   */
  public record Outcome(Optional<Truth> truth, long last, long now, int silentHost) {}

  private JobSimulator() {}

  /** Every rank's events. A rank that never calls NCCL has none, and no entry. */
  public static Map<Integer, List<Event>> events(JobSpec job) {
    Map<Integer, List<Event>> events = new TreeMap<>();
    run(job, (rank, event) -> events.computeIfAbsent(rank, key -> new ArrayList<>()).add(event));
    return events;
  }

  /** Hands each event and its rank to the sink as it happens, and keeps none. */
  public static Outcome run(JobSpec job, BiConsumer<Integer, Event> sink) {
    Scheduler scheduler = new Scheduler();
    Layout layout = new Layout(job);
    Fault fault = Fault.planted(job, layout);
    Fabric fabric = new Fabric(job, fault, scheduler);
    List<Recorder> recorders = new ArrayList<>();
    for (int number = 0; number < job.ranks(); number++) {
      Integer boxed = number;
      Recorder recorder =
          new Recorder(job, number, layout.world(), scheduler, event -> sink.accept(boxed, event));
      recorders.add(recorder);
      Program program = new Program(job, layout, number);
      scheduler.after(
          0, new Rank(job, number, program, fault, scheduler, fabric, recorder)::advance);
    }
    boolean running = scheduler.run();
    long wait = running ? 0 : (job.fault == FindingKind.SILENT ? 660 : 60) * JobSpec.SECOND;
    for (int rank = 0; !running && rank < job.ranks(); rank++) {
      if (job.host(rank) != fault.silentHost()) {
        recorders.get(rank).standStill(scheduler.now() + wait);
      }
    }
    return new Outcome(
        Optional.ofNullable(fault.truth()),
        scheduler.now(),
        scheduler.now() + wait,
        fault.silentHost());
  }
}

package io.megatrace.simulate;

import io.megatrace.event.GpuProgress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The library's thread that polls the marks around a rank's launches. Times are true times. */
final class MarkWatcher {
  private static final long FIRST_REPORT_AFTER = 100 * JobSpec.MILLI;

  /** One launch between its two marks. */
  static final class Marked {
    private final long first;
    private final long last;
    private final long called;
    private long reached;
    private long ended;

    private Marked(long first, long last, long called) {
      this.first = first;
      this.last = last;
      this.called = called;
    }
  }

  private final Scheduler scheduler;
  private final Consumer<GpuProgress> sink;
  private final long clock;
  private final long period;
  private final Map<Comm, Deque<Marked>> open = new LinkedHashMap<>();
  private long lastEnd;
  private long nextPoll;

  MarkWatcher(JobSpec job, int rank, Scheduler scheduler, Consumer<GpuProgress> sink) {
    this.scheduler = scheduler;
    this.sink = sink;
    clock = job.clockOffset(rank);
    period = job.random("poll", rank).nextLong(2 * JobSpec.MILLI, 10 * JobSpec.MILLI);
  }

  Marked launched(Comm comm, long first, long last) {
    Marked launch = new Marked(first, last, scheduler.now());
    open.computeIfAbsent(comm, key -> new ArrayDeque<>()).add(launch);
    return launch;
  }

  void reached(Marked launch) {
    launch.reached = launch.reached == 0 ? scheduler.now() : launch.reached;
  }

  void ended(Marked launch) {
    lastEnd = scheduler.now();
    launch.ended = lastEnd;
    if (nextPoll < lastEnd) {
      nextPoll = pollBefore(lastEnd) + period;
      scheduler.after(nextPoll - lastEnd, this::poll);
    }
  }

  /** Reports what has ended, one communicator after another, whichever ended first. */
  void poll() {
    long now = scheduler.now();
    open.forEach(
        (comm, launches) -> {
          while (!launches.isEmpty() && launches.peek().ended != 0) {
            Marked launch = launches.remove();
            long after = Math.max(launch.called, pollBefore(launch.ended));
            report(now, comm, launch, GpuProgress.State.DONE, after + clock);
          }
        });
  }

  /** Of the reports that repeat a standstill until this time, the first and the last. */
  void standStill(long until) {
    for (long time : new long[] {lastMove() + FIRST_REPORT_AFTER, until - JobSpec.SECOND / 2}) {
      open.forEach(
          (comm, launches) -> {
            Marked oldest = launches.peek();
            if (oldest != null) {
              boolean inside = oldest.reached != 0;
              report(
                  time,
                  comm,
                  oldest,
                  inside ? GpuProgress.State.INSIDE : GpuProgress.State.WAITING,
                  0);
            }
          });
    }
  }

  private long lastMove() {
    return open.values().stream()
        .map(Deque::peek)
        .mapToLong(oldest -> oldest == null ? 0 : Math.max(oldest.called, oldest.reached))
        .reduce(lastEnd, Math::max);
  }

  private void report(long time, Comm comm, Marked launch, GpuProgress.State state, long after) {
    long before = pollBefore(launch.reached);
    boolean reached = launch.reached != 0;
    sink.accept(
        new GpuProgress(
            time + clock,
            comm.id(),
            launch.first,
            launch.last,
            state,
            comm.graphed() ? GpuProgress.GRAPH : 0,
            reached ? Math.max(launch.called, before) + clock : 0,
            reached ? Math.min(time, before + period) + clock : 0,
            after,
            0));
  }

  private long pollBefore(long time) {
    return (time - 1) / period * period;
  }
}

package io.megatrace.bench;

import io.megatrace.codec.ByteSink;
import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.Consumer;

/**
 * What the search for slowdowns costs: folding a call, beside only making its event, and judging a
 * job, beside one of a quarter the size. Arguments: ranks (a multiple of 128) and the detail.
 */
public final class SlowdownBench {
  private static final int CALLS = 20_000_000;
  private static Operation last;

  private SlowdownBench() {}

  /** Runs it. */
  public static void main(String[] args) throws IOException {
    int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 4096;
    JobSpec.Detail detail = JobSpec.Detail.valueOf(args.length > 1 ? args[1] : "CALLS");
    fold();
    for (int size : List.of(ranks / 4, ranks)) {
      judge(
          JobSpec.of(size / 32, 8, 4)
              .layers(1, 10_000_000)
              .detail(detail)
              .syncAfterExchange(true)
              .plant(FindingKind.STRAGGLER, 11));
    }
  }

  private static void fold() throws IOException {
    Timing timing = new Timing();
    double bare = least(() -> calls(op -> last = op)) / (double) CALLS;
    double folded = least(() -> calls(new Timing()::accept)) / (double) CALLS;
    calls(timing::accept);
    System.out.printf(
        "making an event %.1f ns, and folding it %.1f ns; state after %d calls: %d bytes%n",
        bare, folded, last.sequence() * 3, size(timing));
  }

  /** Bursts of 100 calls on three communicators. */
  private static void calls(Consumer<Operation> sink) {
    for (int call = 0; call < CALLS; call++) {
      long time = JobSimulator.START + call * 10_000L + call / 100 * 20_000_000L;
      sink.accept(
          new Operation(
              time,
              call,
              1,
              call % 3,
              OpKind.ALL_REDUCE,
              call / 3,
              call / 3,
              4096,
              7,
              0,
              -1,
              0,
              0,
              0,
              0,
              0));
    }
  }

  private static void judge(JobSpec job) throws IOException {
    Simulation run = Simulation.of(job);
    ClockOffsets offsets = ClockOffsets.estimate(run.nodes());
    long clocks = least(() -> ClockOffsets.estimate(run.nodes()));
    long rules = least(() -> Diagnosis.slowdowns(Job.of(run.nodes(), Thresholds.DEFAULT, offsets)));
    System.out.printf(
        "%d ranks of %d bytes: offsets %d ms, slowdowns %d ms, %.1f us a rank; culprits %s%n",
        job.ranks(),
        size(run.timings().get(0)),
        clocks / 1_000_000,
        rules / 1_000_000,
        (clocks + rules) / 1e3 / job.ranks(),
        Diagnosis.slowdowns(Job.of(run.nodes(), Thresholds.DEFAULT, offsets)).findings().stream()
            .map(finding -> finding.culprits())
            .toList());
  }

  /** The least CPU time of a few runs. */
  private static long least(Runnable work) {
    long least = Long.MAX_VALUE;
    for (int run = 0; run < 4; run++) {
      long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
      work.run();
      least =
          Math.min(least, ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before);
    }
    return least;
  }

  private static int size(Timing timing) throws IOException {
    ByteSink bytes = new ByteSink();
    timing.write(bytes);
    return bytes.size();
  }
}

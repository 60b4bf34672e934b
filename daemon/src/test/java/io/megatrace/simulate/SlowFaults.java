package io.megatrace.simulate;

import static io.megatrace.simulate.JobSpec.MILLI;
import static io.megatrace.simulate.JobSpec.SECOND;

import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Plants the faults that make a job slower. */
final class SlowFaults {
  private final JobSpec job;
  private final Layout layout;
  private final int culprit;
  private final SplittableRandom random;
  private final boolean gpuSeen;

  SlowFaults(JobSpec job, Layout layout, int culprit) {
    this.job = job;
    this.layout = layout;
    this.culprit = culprit;
    random = job.random("fault", 0);
    gpuSeen = job.detail != JobSpec.Detail.CALLS;
  }

  Fault make() {
    return switch (job.fault) {
      case STRAGGLER -> straggler();
      case PAUSE -> pause();
      case ROTATING_PAUSE -> rotatingPause();
      case SLOW_LINK -> slowLink();
      default -> throw new IllegalArgumentException(job.fault + " is no slowdown");
    };
  }

  private Fault straggler() {
    // With no rank that does the same work and no time before, it would be just a longer stage.
    int from = random.nextBoolean() && job.data * job.tensor > 1 ? 0 : job.steps / 3;
    int to = from > 0 && random.nextBoolean() ? job.steps * 3 / 4 : job.steps;
    boolean gpu = gpuSeen && random.nextBoolean();
    double factor = random.nextDouble(1.3, 2.5);
    long sleep = delay();
    String how =
        gpu ? String.format("GPU %.1f times slower", factor) : "sleeps " + sleep / MILLI + " ms";
    return new Fault(
        new Truth(job.fault, List.of(culprit), true, how + " in steps " + from + "-" + to),
        (rank, step, actions) -> {
          if (rank != culprit || step < from || step >= to) {
            return;
          }
          if (gpu) {
            actions.replaceAll(action -> slower(action, factor));
          } else {
            actions.add(0, new Action.Work(sleep));
          }
        });
  }

  private static Action slower(Action action, double factor) {
    return action instanceof Action.Compute work
        ? new Action.Compute((long) (work.nanos() * factor))
        : action;
  }

  private Fault pause() {
    int first = job.steps / 3 + 1 + random.nextInt(job.steps / 4 + 1);
    int times = random.nextInt(1, 4);
    // A pipeline hides part of a pause in its bubble; a second must be left.
    long nanos = job.stepNanos() + random.nextLong(3 * SECOND / 2, 20 * SECOND);
    boolean gpu = gpuSeen && random.nextInt(3) == 0;
    double place = random.nextBoolean() ? 0 : random.nextDouble(0.7);
    return new Fault(
        new Truth(
            job.fault,
            List.of(culprit),
            true,
            (gpu ? "GPU " : "host ")
                + nanos / MILLI
                + " ms, "
                + times
                + " times from step "
                + first),
        (rank, step, actions) -> {
          if (rank == culprit
              && step >= first
              && (step - first) % 3 == 0
              && step < first + 3 * times) {
            actions.add(
                (int) (place * actions.size()),
                gpu ? new Action.Compute(nanos) : new Action.Work(nanos));
          }
        });
  }

  private Fault rotatingPause() {
    long nanos = delay() + 50 * MILLI;
    return new Fault(
        new Truth(job.fault, List.of(), true, nanos / MILLI + " ms"),
        (rank, step, actions) -> {
          if (step >= 0
              && step < job.steps
              && job.random("turn", step).nextInt(job.ranks()) == rank) {
            actions.add(0, new Action.Work(nanos));
          }
        });
  }

  private Fault slowLink() {
    int host = job.host(culprit);
    List<Integer> ranks = job.ranksOn(host);
    double factor = random.nextDouble(2, 6);
    int hosts = job.host(job.ranks() - 1) + 1;
    boolean visible =
        job.detail == JobSpec.Detail.NETWORK
            ? hosts > 1
            : job.detail.kernels() && setApart(host, hosts);
    return new Fault(
        new Truth(job.fault, ranks, visible, String.format("%.1f times slower", factor)),
        Fault.NONE.edit(),
        host,
        factor,
        -1);
  }

  /**
   * Kernel times only say which transfers are slow, so they single a host out only if every other
   * host moves the same data without it. A pipeline does not count: NCCL gives no time for a
   * receive beside a send.
   */
  private boolean setApart(int host, int hosts) {
    boolean[] cleared = new boolean[hosts];
    for (int rank = 0; rank < job.ranks(); rank++) {
      Comm data = layout.data(rank);
      boolean apart =
          data.hosts() > 1 && IntStream.of(data.members()).noneMatch(r -> job.host(r) == host);
      cleared[job.host(rank)] |= apart;
    }
    return hosts > 2
        && IntStream.range(0, hosts).allMatch(other -> other == host || cleared[other]);
  }

  /** Long enough to cost the job a fifth of a step or more, even if a bubble hides some of it. */
  private long delay() {
    long bubble = job.stages == 1 ? 0 : job.stepNanos() / 4;
    return bubble + 20 * MILLI + (long) (job.stepNanos() * random.nextDouble(0.2, 1));
  }
}

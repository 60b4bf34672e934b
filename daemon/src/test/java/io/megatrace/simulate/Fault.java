package io.megatrace.simulate;

import java.util.List;

/** A planted fault: a change to what some ranks do, or to the network. */
record Fault(Truth truth, Edit edit, int slowHost, double linkFactor, int silentHost) {
  static final Fault NONE = new Fault(null, (rank, step, actions) -> {});

  /** Changes a rank's actions of one step in place. */
  interface Edit {
    void apply(int rank, int step, List<Action> actions);
  }

  Fault(Truth truth, Edit edit) {
    this(truth, edit, -1, 1, -1);
  }

  static Fault planted(JobSpec job, Layout layout) {
    if (job.fault == null) {
      return NONE;
    }
    int rank = job.faultRank >= 0 ? job.faultRank : job.random("rank", 0).nextInt(job.ranks());
    return job.fault.slowdown()
        ? new SlowFaults(job, layout, rank).make()
        : new HangFaults(job, layout, rank).make();
  }
}

package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Rule;
import io.megatrace.diagnose.job.JobRank;

/** What to try next about a hang. */
final class HangAdvice {
  private HangAdvice() {}

  /** {@code first} is the lowest of the ranks at which the waits end, or null. */
  static String on(RootCause root, JobRank first) {
    return switch (root.kind()) {
      case MISSING_CALL -> missingCall(root, first);
      case EXTRA_CALL ->
          "Look for a branch that only it takes, such as saving on rank 0 alone, or for a larger"
              + " share of the data. Every rank of a communicator must make each collective.";
      case GPU_STALL -> gpuStall(root, first);
      case NETWORK_STALL ->
          "Check the network between these hosts: link state, error counters, firewalls, and"
              + " NCCL_DEBUG=WARN output. MEGATRACE_DETAIL=network names the link.";
      case DEADLOCK ->
          "Make these ranks issue the calls in one order, or put the sends and receives that depend"
              + " on each other into one group.";
      case DEAD_RANK ->
          "Read the end of its output, and its host's dmesg for the out-of-memory killer, Xid"
              + " errors or a reboot.";
      case EARLY_EXIT ->
          "Find why it finished before the others: a shorter share of the data, or an exit or a"
              + " caught exception that only it took.";
      case FAILED_CALL -> "Read its output, with NCCL_DEBUG=WARN, for the reason that NCCL gives.";
      case INIT_STALL ->
          root.accuses()
              ? "Check that every rank started, and that all create the same communicators in the"
                  + " same order."
              : "Check that all ranks pass the same size and can reach each other"
                  + " (NCCL_SOCKET_IFNAME, firewalls), with NCCL_DEBUG=INFO.";
      case MISMATCH, SILENT, STRAGGLER, PAUSE, ROTATING_PAUSE, SLOW_LINK, SLOWDOWN ->
          throw new IllegalStateException(root.kind().label() + " is worded elsewhere");
    };
  }

  private static String missingCall(RootCause root, JobRank first) {
    if (root.rule() == Rule.TWO_READINGS) {
      return "Compare their stacks. If the many are done with the step, look for a branch or a"
          + " batch that only the few have. If not, look at what the many share, such as storage.";
    }
    if (!root.accuses()) {
      return "Take the suspects' stacks. The preload at its default detail, with every rank's log,"
          + " can tell which rank it is.";
    }
    int pid = first.info().pid();
    String look = "Read its output";
    if (first.presence() == JobRank.Presence.ALIVE) {
      look = "Take its stack" + (pid > 0 ? " (py-spy dump --pid " + pid + ", or gdb -p)" : "");
    }
    return look
        + " to see what it does instead: loading data, writing a checkpoint, a branch that the"
        + " others did not take, or waiting for its own GPU.";
  }

  private static String gpuStall(RootCause root, JobRank first) {
    String xid = "Xid errors in dmesg and nvidia-smi -q";
    if (root.rule() == Rule.PLACE_UNKNOWN) {
      return "Look for "
          + xid
          + " on these hosts, and check their network. MEGATRACE_DETAIL=gpu"
          + " sees single operations inside graphs and tight loops.";
    }
    if (first.gpuError().isPresent()) {
      return "Read its output for the kernel that failed, and look for " + xid + ".";
    }
    return "Earlier work on that GPU has not ended. Look for a kernel that spins or a stream that"
        + " waits for an event, and for "
        + xid
        + ".";
  }
}

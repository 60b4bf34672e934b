package io.megatrace.diagnose.why;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.ProcessState.Threads;
import io.megatrace.evidence.ProcessState.Usage;
import io.megatrace.text.Text;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What a quiet process was doing.
 *
 * @param words follow "Rank 2's"
 * @param advice empty if it has none better than the finding's
 */
record Activity(String words, String advice) {
  private static final String RESUME =
      "Find who stopped it: a debugger, a signal or job control. kill -CONT lets it go on.";

  static final Activity STOPPED = new Activity("process was stopped or frozen", RESUME);

  static final Activity OUT_OF_MEMORY =
      new Activity(
          "control group ran out of memory at that moment",
          "Give the job more host memory, or make it use less: fewer loader workers, or a"
              + " checkpoint written in parts.");

  /** Parts of the names of the kernel functions in which a thread waits for a file system. */
  private static final Pattern FILE_SYSTEM =
      Pattern.compile(
          "nfs|rpc_|ptlrpc|lustre|^(ll|cl|osc|mdc|ldlm|obd)_|cxi|gpfs|ceph|cifs|smb|beegfs|weka"
              + "|fuse|request_wait_answer|xfs|xlog|ext4|jbd2|btrfs|folio|on_page|lock_page"
              + "|io_schedule|dirty_pages|writeback|rq_qos|blk_|_bio|d_alloc|lookup|sb_start"
              + "|percpu_rwsem|p9_");

  private static final Pattern GPU_DRIVER = Pattern.compile("^(_?nv|uvm_|os_(acquire|wait|delay))");

  private static final Map<String, String> STATES =
      Map.of(
          "R",
          "running",
          "S",
          "asleep",
          "D",
          "in an uninterruptible wait",
          "T",
          "stopped",
          "t",
          "stopped");

  /** What keeps the process, or a child of it, from running. */
  static Optional<Activity> held(ProcessState state) {
    // A thread that moves data is often caught in a wait for the disk.
    boolean moving = io(state.lately()).isPresent();
    return state.threads().stream()
        .limit(1)
        .flatMap(main -> held(main, "process", moving).stream())
        .findFirst()
        .or(
            () ->
                state.children().stream()
                    .flatMap(one -> held(one, "child process " + one.name(), moving).stream())
                    .findFirst());
  }

  private static Optional<Activity> held(Threads thread, String who, boolean moving) {
    if (thread.stopped()) {
      String how = thread.state().equals("t") ? "by a debugger" : "by a signal such as SIGSTOP";
      return Optional.of(new Activity(who + " was stopped " + how, RESUME));
    } else if (!thread.stuck() || moving) {
      return Optional.empty();
    }
    String channel = thread.channel().isEmpty() ? "" : " (" + thread.channel() + ")";
    if (GPU_DRIVER.matcher(thread.channel()).find()) {
      return Optional.of(
          new Activity(
              who + " was stuck in the GPU's driver" + channel,
              "Look for Xid errors in that host's dmesg, and drain the host if there are any."));
    } else if (FILE_SYSTEM.matcher(thread.channel()).find()) {
      return Optional.of(
          new Activity(
              who + " was stuck on a file system" + channel,
              "Check that host's mounts and their servers: the job's code is not at fault."));
    }
    return Optional.of(new Activity(who + " was stuck in the kernel" + channel, ""));
  }

  /** What the process was spending its time on. */
  static Optional<Activity> busy(ProcessState state) {
    Usage lately = state.lately();
    boolean spins =
        lately.mainCpuNanos() >= Criteria.BUSY_CORE * lately.nanos() && lately.nanos() > 0;
    return io(lately)
        .or(
            () ->
                Optional.of(new Activity("main thread was spinning or computing", ""))
                    .filter(any -> spins));
  }

  private static Optional<Activity> io(Usage usage) {
    double rate = usage.perSecond(Math.max(usage.read(), usage.written()));
    if (rate < Criteria.BUSY_IO) {
      return Optional.empty();
    }
    String speed = Text.bytes(Math.round(rate)) + "/s";
    return Optional.of(
        usage.written() >= usage.read()
            ? new Activity(
                "process was busy writing " + speed,
                "It is working, as on a checkpoint. Spread that over the ranks or move it off the"
                    + " training loop, and keep the job's timeout above its length.")
            : new Activity("process was busy reading " + speed, ""));
  }

  /** The plain facts, which also follow "Rank 2's". */
  static String figures(ProcessState state) {
    Usage use = state.sinceQuiet();
    String main =
        state.threads().stream()
            .findFirst()
            .map(
                thread ->
                    STATES.getOrDefault(thread.state(), "in state " + thread.state())
                        + (thread.channel().isEmpty() ? "" : " (" + thread.channel() + ")"))
            .orElse("not seen");
    return "main thread was %s; in %s of quiet the process took %s of processor time, read %s and wrote %s"
        .formatted(
            main,
            Text.duration(use.nanos()),
            use.cpuNanos() == 0 ? "0 s" : Text.duration(use.cpuNanos()),
            Text.bytes(use.read()),
            Text.bytes(use.written()));
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.event.CommEnd;
import io.megatrace.event.RankEnd;
import io.megatrace.state.OpenCalls;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The first sign that a rank will take no further part.
 *
 * @param time on the rank's own clock
 */
public record Departure(JobRank member, How how, long time) {
  /** A shell and most signal handlers report a signal as this status plus its number. */
  private static final int SIGNALLED = 128;

  /** The ways to go. */
  public enum How {
    /** NCCL blamed another rank or the network. */
    REMOTE_ERROR,
    /** A call of its own failed, or its CUDA context did. */
    FAILED,
    ABORTED,
    /** It exited with status 0, or destroyed a communicator that others wait on. */
    LEFT,
    /** It exited with another status. */
    CRASHED,
    KILLED,
    SILENT
  }

  static Optional<Departure> of(JobRank member, WaitGraph graph) {
    Timeouts timeouts = graph.timeouts();
    List<Departure> signs = new ArrayList<>(0);
    member
        .state()
        .host()
        .failure()
        .filter(failure -> lasting(member, graph, failure, timeouts))
        .ifPresent(failure -> signs.add(new Departure(member, how(failure), failure.time())));
    member
        .gpuError()
        .ifPresent(error -> signs.add(new Departure(member, How.FAILED, error.time())));
    member.abortedAt().ifPresent(time -> signs.add(new Departure(member, How.ABORTED, time)));
    for (WaitPoint point : graph.awaitedAt(member)) {
      destroyed(member, point)
          .ifPresent(end -> signs.add(new Departure(member, How.LEFT, end.time())));
    }
    member
        .state()
        .end()
        .ifPresent(end -> signs.add(new Departure(member, how(end), member.until())));
    if (member.presence() == JobRank.Presence.SILENT) {
      signs.add(new Departure(member, How.SILENT, member.until()));
    }
    return signs.stream().min(Comparator.comparingLong(Departure::time));
  }

  /** The rank's end of the communicator that a wait point is about. */
  static Optional<CommEnd> destroyed(JobRank member, WaitPoint point) {
    if (member.teardown().isPresent()
        && point.side(member).filter(Participant::gpuBehind).isPresent()) {
      return Optional.empty(); // it has made its calls, and only waits there for its GPU
    }
    return member.state().comms().stream()
        .filter(comm -> comm.id() == point.comm && point.accuses())
        .flatMap(comm -> comm.end().stream())
        .findFirst();
  }

  /** An application may try a call, see it fail, and go on in step with the others. */
  private static boolean lasting(
      JobRank member, WaitGraph graph, OpenCalls.Failure failure, Timeouts timeouts) {
    return failure.time() >= Math.max(member.state().lastSuccess(), member.state().lastCall())
        || member.state().lastCall() - failure.time() < timeouts.settled()
            && (failure.async()
                || graph.awaitedAt(member).stream()
                    .anyMatch(point -> point.accuses() && point.comm == failure.comm()));
  }

  private static How how(OpenCalls.Failure failure) {
    return failure.remote() ? How.REMOTE_ERROR : How.FAILED;
  }

  private static How how(RankEnd end) {
    if (end.how() == RankEnd.How.KILLED || end.status() > SIGNALLED) {
      return How.KILLED;
    }
    return end.status() > 0 ? How.CRASHED : How.LEFT;
  }

  /** Whether NCCL's own threads found another rank or the network gone. */
  boolean cutOff() {
    return how == How.REMOTE_ERROR && member.state().host().failure().orElseThrow().async();
  }

  /** Whether it is an error that its CUDA context cannot recover from. */
  public boolean onGpu() {
    return how == How.FAILED && member.gpuError().filter(error -> error.time() == time).isPresent();
  }

  String host() {
    return member.node().host();
  }

  long aligned() {
    return member.aligned(time);
  }

  /** For how long the rank had done nothing before. */
  long still() {
    long progress = member.lastProgress();
    return time - (progress <= time ? progress : member.state().lastCall());
  }

  /** Whether it shows that something was wrong, and is not how a job may simply end. */
  boolean distressed() {
    return how == How.REMOTE_ERROR
        || how == How.FAILED
        || how == How.CRASHED
        || how == How.ABORTED && member.state().end().isPresent() && !member.exitedCleanly();
  }

  /** Whether a call of its own failed, or it exited with an error, tidying up first or not. */
  public boolean ownError() {
    return how == How.FAILED
        || how != How.REMOTE_ERROR
            && member.state().end().map(Departure::how).orElse(how) == How.CRASHED;
  }

  /** What it is called if it is the cause. */
  FindingKind kind(Timeouts timeouts) {
    if (onGpu()) {
      boolean died = member.state().end().isPresent() && member.until() - time < timeouts.stall();
      return died ? FindingKind.DEAD_RANK : FindingKind.GPU_STALL;
    }
    if (how == How.FAILED) {
      return FindingKind.FAILED_CALL;
    }
    boolean crashed = member.state().end().map(Departure::how).orElse(how) == How.CRASHED;
    boolean killed =
        how == How.ABORTED
            && member.state().end().isPresent()
            && !member.exitedCleanly()
            && member.until() - time < timeouts.clearly();
    return crashed || killed || how == How.KILLED || how == How.SILENT
        ? FindingKind.DEAD_RANK
        : FindingKind.EARLY_EXIT;
  }
}

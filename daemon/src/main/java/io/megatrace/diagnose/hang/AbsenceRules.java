package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.Gpu;
import io.megatrace.state.OpenCalls;
import java.util.List;
import java.util.Optional;

/** Judges a rank that others wait for, and that is not seen to wait itself. */
final class AbsenceRules {
  private final WaitGraph graph;
  private final Blindness blindness;
  private final Timeouts timeouts;

  AbsenceRules(WaitGraph graph, Blindness blindness) {
    this.graph = graph;
    this.blindness = blindness;
    timeouts = graph.timeouts();
  }

  /** The fault, once the rank has kept others waiting for long enough. */
  Optional<RootCause> judge(JobRank member) {
    List<WaitPoint> accusing = graph.accusing(member);
    Departure gone = graph.departures().of(member);
    if (gone != null && blamesOthers(gone)) {
      List<WaitPoint> overdue =
          accusing.stream().filter(at -> at.overdue(timeouts.stall())).toList();
      return found(Rule.REMOTE_ERROR, member, overdue);
    }
    List<Participant> sides = accusing.stream().flatMap(at -> at.side(member).stream()).toList();
    boolean onGpu = sides.stream().anyMatch(Participant::gpuBehind);
    List<WaitPoint> points =
        accusing.stream().filter(point -> keptWaiting(member, point, onGpu)).toList();
    return points.isEmpty()
        ? Optional.empty()
        : found(onGpu ? gpuRule(member) : hostRule(member, sides, points), member, points);
  }

  /** A rank that has long kept others waiting loses its connections when they give up on it. */
  private boolean blamesOthers(Departure gone) {
    return gone.how() == Departure.How.REMOTE_ERROR
        && !gone.member().late()
        && !(gone.cutOff() && graph.departures().awaited(gone) >= timeouts.stall());
  }

  private Rule gpuRule(JobRank member) {
    if (blindness.gpuMayWait(member)) {
      return Rule.GPU_MAY_BE_HELD;
    }
    return blindness.partnerMayHoldGpu(member) ? Rule.GPU_LIKELY_STALLED : Rule.GPU_NEVER_STARTED;
  }

  private Rule hostRule(JobRank member, List<Participant> sides, List<WaitPoint> points) {
    if (Blindness.endsUnpaired(member)) {
      return Rule.MAY_BE_HELD;
    }
    if (graph.accusing(member).stream().anyMatch(point -> point.type() == WaitPoint.Type.CREATION)
        || member.inCall() && !member.state().host().creations().isEmpty()) {
      return Rule.NEVER_JOINED;
    }
    if (sides.stream().anyMatch(AbsenceRules::shortOfRefusedCalls)) {
      return Rule.REFUSED_CALL;
    }
    return blindness.hostMayWait(member, points) ? Rule.MAY_BE_HELD : Rule.NEVER_CALLED;
  }

  private static Optional<RootCause> found(Rule rule, JobRank member, List<WaitPoint> points) {
    RootCause root = RootCause.of(rule, List.of(member), points);
    return Optional.of(root.accuses() ? root : root.suspecting(root.members()))
        .filter(any -> !points.isEmpty());
  }

  /** Whether the rank made as many calls as a partner, and is behind only by those that failed. */
  private static boolean shortOfRefusedCalls(Participant side) {
    OpenCalls.Failure failure = side.member().state().host().failure().orElse(null);
    if (failure == null || side.state() == null || failure.comm() != side.comm().id()) {
      return false;
    }
    long attempts = side.made() + side.state().skipped();
    return side.sequence().participants().stream()
        .anyMatch(
            other ->
                other.made() > side.made() && other.made() + other.state().skipped() <= attempts);
  }

  /** Whether the rank has kept a wait point waiting for long, as seen on both sides' own clocks. */
  private boolean keptWaiting(JobRank member, WaitPoint point, boolean onGpu) {
    if (!point.overdue(timeouts.stall())) {
      return false;
    }
    Wait wait = point.longest();
    long limit = Math.min(timeouts.stall(), wait.age());
    long seenMissing = member.aligned(member.until()) - wait.alignedSince();
    // A host can go on enqueueing long after its GPU has stalled.
    long still = onGpu ? member.until() - member.state().gpuMovedAt() : member.still();
    if (member.late() || graph.departures().of(member) != null) {
      return member.late() || Math.min(seenMissing, still) >= Math.min(limit, timeouts.settled());
    }
    // Until the communicator exists, its members share no moment to compare their clocks by.
    if (point.type() != WaitPoint.Type.CREATION && seenMissing < limit / 2) {
      return false;
    }
    Optional<Participant> side = point.side(member);
    if (onGpu) {
      long called = side.map(Participant::queued).map(Gpu.Head::called).orElse(0L);
      return still >= limit && member.until() - called >= limit / 2;
    }
    if (still >= limit) {
      return true;
    }
    // It is busy elsewhere, as a pipeline stage is, so the wait must be long for this sequence.
    long usual =
        side.filter(own -> own.made() > 1)
            .map(own -> timeouts.whileBusyElsewhere(own.state().longestGap()))
            .orElse(timeouts.setUp());
    return wait.age() >= usual
        && member.until() - side.map(Participant::lastCall).orElse(0L) >= usual;
  }
}

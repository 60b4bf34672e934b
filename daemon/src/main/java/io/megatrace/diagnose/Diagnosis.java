package io.megatrace.diagnose;

import io.megatrace.diagnose.explain.HangWording;
import io.megatrace.diagnose.explain.MismatchWording;
import io.megatrace.diagnose.explain.Notes;
import io.megatrace.diagnose.hang.Faults;
import io.megatrace.diagnose.hang.HangRules;
import io.megatrace.diagnose.hang.Mismatch;
import io.megatrace.diagnose.hang.Mismatches;
import io.megatrace.diagnose.hang.Node;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Silence;
import io.megatrace.diagnose.hang.Wait;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.diagnose.slow.Slowdowns;
import io.megatrace.state.NodeState;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Turns the states of one run into a verdict. It reads no file and no clock, and changes no state.
 * docs/diagnose.md explains the rules.
 */
public final class Diagnosis {
  /** NCCL's buffers can carry a job this many calls past a mismatch before it stops. */
  private static final int CALLS_PAST_MISMATCH = 32;

  /** CUDA lets a host enqueue about this many kernels ahead of its GPU. */
  private static final int CALLS_AHEAD = 1024;

  private Diagnosis() {}

  /**
   * Judges a run by its states alone.
   *
   * @param now the time to judge at, usually the newest heartbeat. Every wait is measured against
   *     its own node's heartbeat, so this only tells whether the states are old.
   */
  public static Verdict diagnose(List<NodeState> nodes, long now, Thresholds thresholds) {
    return diagnose(nodes, now, thresholds, History.NONE);
  }

  /** The same, with stored events in which to look up a mismatch that happened long ago. */
  public static Verdict diagnose(
      List<NodeState> nodes, long now, Thresholds thresholds, History history) {
    List<Timing> timings =
        nodes.stream()
            .flatMap(node -> node.ranks().stream())
            .map(rank -> rank.state().timing())
            .toList();
    ClockOffsets offsets = ClockOffsets.estimate(timings);
    return diagnose(nodes, now, thresholds, history, offsets, Slowdowns.find(timings, offsets));
  }

  /**
   * The same, with the two costly parts ready-made. They may come from somewhat older states.
   *
   * @param slow what {@link Slowdowns} found
   */
  public static Verdict diagnose(
      List<NodeState> nodes,
      long now,
      Thresholds thresholds,
      History history,
      ClockOffsets offsets,
      Verdict slow) {
    Job job = new Job(nodes, offsets::of, Timeouts.of(thresholds));
    Cancellation.check();
    List<RootCause> hangs = new ArrayList<>(Faults.of(HangRules.find(job)));
    Cancellation.check();
    List<Finding> findings = new ArrayList<>();
    for (Mismatch mismatch : Mismatches.find(job)) {
      findings.add(explain(new MismatchWording(mismatch, history), hangs, job.timeouts));
    }
    hangs.forEach(root -> findings.add(HangWording.of(root)));
    findings.sort((a, b) -> Boolean.compare(b.hang(), a.hang()));
    boolean hung = findings.stream().anyMatch(Finding::hang);
    if (!hung) {
      Silence.find(job).ifPresent(findings::add);
    }
    findings.addAll(
        slow.findings().stream().filter(slowdown -> !explained(slowdown, findings)).toList());
    List<String> notes = new ArrayList<>(Notes.on(job, now, hung));
    notes.addAll(slow.notes());
    return new Verdict(findings, notes);
  }

  /** Words a mismatch, and takes out of {@code hangs} those that follow from it. */
  private static Finding explain(
      MismatchWording wording, List<RootCause> hangs, Timeouts timeouts) {
    Mismatch mismatch = wording.located();
    Set<JobRank> involved = new HashSet<>();
    mismatch.sequence().participants.forEach(participant -> involved.add(participant.member));
    Set<Node> stuck = new LinkedHashSet<>();
    long stalled = 0;
    boolean recent = recent(mismatch, wording.time(), timeouts);
    for (RootCause root : List.copyOf(hangs)) {
      boolean outOfStep =
          root.kind != Kind.DEAD_RANK
              && root.points.stream().anyMatch(point -> point.sequence == mismatch.sequence())
              && Set.copyOf(mismatch.members()).containsAll(root.members);
      if (outOfStep || recent && root.members.stream().anyMatch(involved::contains)) {
        hangs.remove(root);
        stuck.addAll(root.upstream());
        stalled = Math.max(stalled, root.waits().stream().mapToLong(Wait::age).max().orElse(0));
      }
    }
    long still = involved.stream().mapToLong(JobRank::still).max().orElse(0);
    if (stuck.isEmpty()
        && recent
        && still >= timeouts.stall()
        && stopped(mismatch.sequence(), timeouts)) {
      mismatch.sequence().participants.forEach(participant -> stuck.add(participant.member));
      stalled = still;
    }
    return wording.finding(stuck, stalled);
  }

  /** Where kernels are unseen, a hang after a mismatch shows only as ranks that do no more. */
  private static boolean stopped(MatchedSequence sequence, Timeouts timeouts) {
    for (Participant participant : sequence.participants) {
      JobRank member = participant.member;
      boolean moving =
          member.presence == JobRank.Presence.ALIVE && member.still() < timeouts.stall();
      if (moving || member.exitedCleanly() || member.closedAll() && member.abortedAt().isEmpty()) {
        return false;
      }
    }
    return sequence.participants.stream()
        .anyMatch(participant -> participant.finished < participant.made);
  }

  /** Whether the sequence stopped soon enough after its mismatch for that to be the reason. */
  private static boolean recent(Mismatch mismatch, long time, Timeouts timeouts) {
    long past = Long.MAX_VALUE;
    long stopped = Long.MAX_VALUE;
    for (Participant participant : mismatch.sequence().participants) {
      boolean kernels = participant.member.state.gpu().seen();
      long allowed = kernels ? 0 : CALLS_AHEAD;
      past =
          Math.min(
              past,
              (kernels ? participant.finished : participant.made)
                  - mismatch.where().to()
                  - allowed);
      stopped = Math.min(stopped, participant.member.aligned(participant.member.state.lastCall()));
    }
    return past <= CALLS_PAST_MISMATCH
        && stopped - time <= Math.max(timeouts.stall(), 10 * Timeouts.SECOND);
  }

  /** Ranks that are out of step look late, and the start of a hang can look like a pause. */
  private static boolean explained(Finding slowdown, List<Finding> faults) {
    long end = slowdown.since() + slowdown.durationNanos();
    for (Finding fault : faults) {
      boolean outOfStep = fault.kind() == Kind.MISMATCH && slowdown.since() >= fault.since();
      if (outOfStep || fault.hang() && slowdown.kind() == Kind.PAUSE && end >= fault.since()) {
        return true;
      }
    }
    return false;
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.History;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.CallSequence;
import io.megatrace.state.Divergence;
import io.megatrace.state.Excerpt;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A mismatch, placed as narrowly as the history allows, with the waits that follow from it. */
public final class MismatchFault {
  /** This many calls after the divergence tell a skipped call from a wrong one. */
  public static final int CONTEXT = 8;

  /** Replaying more than this would take longer than anyone waits for a verdict. */
  private static final long MAX_REPLAYED_CALLS = 5_000_000;

  private static final int MAX_CAMPS_SHOWN = 3;

  private final List<CallSequence> calls = new ArrayList<>();
  private final Set<WaitNode> stuck = new LinkedHashSet<>();
  private final Participant sample;
  private Mismatch mismatch;
  private long stalled;

  MismatchFault(Mismatch mismatch, History history) {
    this.mismatch = mismatch;
    Divergence where = mismatch.where();
    sample = mismatch.camps().get(0).get(0);
    mismatch.camps().stream()
        .limit(MAX_CAMPS_SHOWN)
        .forEach(camp -> calls.add(camp.get(0).state()));
    boolean whole =
        where.exact() && calls.stream().allMatch(lane -> lane.arguments(where.from()).isPresent());
    if (!whole
        && history != History.NONE
        && sample.member().state().operations() * (double) where.to() / sample.state().calls()
            <= MAX_REPLAYED_CALLS) {
      lookUp(history);
    }
  }

  private void lookUp(History history) {
    Divergence where = mismatch.where();
    int stride = Excerpt.MAX_CALLS - CONTEXT;
    for (long from = where.from(); from < where.to(); from += stride) {
      long end = Math.min(where.to(), from + stride) + CONTEXT;
      List<CallSequence> replayed = new ArrayList<>();
      for (List<Participant> camp : mismatch.camps().subList(0, calls.size())) {
        Participant participant = camp.get(0);
        Excerpt excerpt =
            new Excerpt(participant.comm().id(), participant.key(), end, (int) (end - from));
        history.replay(participant.member().state().info(), excerpt);
        replayed.add(excerpt.lane());
      }
      Optional<Divergence> exact =
          Divergence.first(replayed.get(0), replayed.get(1))
              .filter(Divergence::exact)
              .filter(where::overlaps);
      if (exact.isPresent()) {
        mismatch =
            new Mismatch(mismatch.sequence(), exact.get(), mismatch.camps(), mismatch.peers());
        calls.clear();
        calls.addAll(replayed);
        return;
      }
    }
  }

  /** Where the ranks disagree, and how they are split. */
  public Mismatch mismatch() {
    return mismatch;
  }

  /** The calls of one rank from each of the largest camps. */
  public List<CallSequence> calls() {
    return calls;
  }

  /** All that waits because of it; empty if the job went on. */
  public Set<WaitNode> stuck() {
    return stuck;
  }

  /** How long those waits have lasted. */
  public long stalled() {
    return stalled;
  }

  /** When it happened, on the shared clock. */
  public long time() {
    return sample.member().aligned(calls.get(0).madeBy(mismatch.where().to() - 1));
  }

  /** Takes out of {@code hangs} those that follow from it. */
  void claim(List<RootCause> hangs, WaitGraph graph) {
    Timeouts timeouts = graph.timeouts();
    Set<JobRank> involved = new HashSet<>();
    mismatch.sequence().participants().forEach(participant -> involved.add(participant.member()));
    boolean recent = recent(mismatch, time(), timeouts);
    for (RootCause root : List.copyOf(hangs)) {
      boolean outOfStep =
          root.kind() != FindingKind.DEAD_RANK
              && root.points().stream().anyMatch(point -> point.sequence == mismatch.sequence())
              && Set.copyOf(mismatch.members())
                  .containsAll(root.rule() == Rule.TWO_READINGS ? root.suspects() : root.members());
      if (outOfStep || recent && root.members().stream().anyMatch(involved::contains)) {
        hangs.remove(root);
        stuck.addAll(graph.upstream(root));
        stalled = Math.max(stalled, root.duration());
      }
    }
    long still = involved.stream().mapToLong(JobRank::still).max().orElse(0);
    if (stuck.isEmpty()
        && recent
        && still >= timeouts.stall()
        && stopped(mismatch.sequence(), timeouts)) {
      mismatch
          .sequence()
          .participants()
          .forEach(participant -> stuck.add(graph.node(participant.member())));
      stalled = still;
    }
  }

  /** Where kernels are unseen, a hang after a mismatch shows only as ranks that do no more. */
  private static boolean stopped(MatchedSequence sequence, Timeouts timeouts) {
    for (Participant participant : sequence.participants()) {
      JobRank member = participant.member();
      boolean moving =
          member.presence() == JobRank.Presence.ALIVE && member.still() < timeouts.stall();
      if (moving || member.exitedCleanly() || member.closedAll() && member.abortedAt().isEmpty()) {
        return false;
      }
    }
    return sequence.participants().stream()
        .anyMatch(participant -> participant.finished() < participant.made());
  }

  /** Whether the sequence stopped soon enough after its mismatch for that to be the reason. */
  private static boolean recent(Mismatch mismatch, long time, Timeouts timeouts) {
    long past = Long.MAX_VALUE;
    long stopped = Long.MAX_VALUE;
    for (Participant participant : mismatch.sequence().participants()) {
      boolean kernels =
          participant.member().gpuSeen() && !participant.blindAt(participant.finished());
      long allowed = kernels ? 0 : Criteria.CALLS_AHEAD;
      past =
          Math.min(
              past,
              (kernels ? participant.finished() : participant.made())
                  - mismatch.where().to()
                  - allowed);
      stopped =
          Math.min(stopped, participant.member().aligned(participant.member().state().lastCall()));
    }
    return past <= Criteria.CALLS_PAST_MISMATCH && stopped - time <= timeouts.afterMismatch();
  }
}

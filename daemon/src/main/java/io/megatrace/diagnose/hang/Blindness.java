package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.event.Operation;
import io.megatrace.state.CommState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Tells whether a rank that seems to wait for nobody may be waiting in work that is not seen. */
final class Blindness {
  private final WaitGraph graph;
  private final Map<MatchedSequence, Boolean> stoppedTogether = new HashMap<>();
  private final Map<MatchedSequence, Boolean> hidesPartner = new HashMap<>();
  private final Map<JobRank, Headway> headway = new HashMap<>();

  Blindness(WaitGraph graph) {
    this.graph = graph;
  }

  /** Whether its GPU may be in earlier work that waits for other ranks. */
  boolean gpuMayWait(JobRank member) {
    return member.info().hasUnseenTraffic()
        || member.participants().stream()
            .anyMatch(
                side ->
                    side.mayBeInside()
                        || blindBeforeQueue(side) && member.state().gpu().busy(side.comm().id()));
  }

  /** Whether its GPU may be in earlier work with a partner that is stuck for another reason. */
  boolean partnerMayHoldGpu(JobRank member) {
    return member.participants().stream()
        .filter(Blindness::blindBeforeQueue)
        .flatMap(side -> side.sequence().participants().stream().limit(Criteria.PARTNERS_ASKED))
        .anyMatch(other -> other.member() != member && mayHold(other.member(), member));
  }

  /** Whether something suggests that one of its last operations, elsewhere, never ended. */
  boolean hostMayWait(JobRank member, List<WaitPoint> awaitedAt) {
    if (member.info().hasUnseenTraffic()
        && awaitedAt.stream().anyMatch(at -> at.missing().size() > 1)) {
      return true; // those who are missing may be waiting for one of them there
    }
    Participant last = member.lastParticipant().orElse(null);
    for (Participant side : member.participants()) {
      boolean open =
          side.blindAt(side.made() - 1)
              && last.lastCall() - side.lastCall() < Numbers.SECOND
              && awaitedAt.stream().noneMatch(point -> point.sequence() == side.sequence());
      boolean suspect =
          open
              && (side.mayBeInside()
                  || stoppedTogether(side.sequence())
                  || side == last && (hidesPartner(side.sequence()) || peerStoppedToo(side)));
      if (suspect) {
        return true;
      }
    }
    return false;
  }

  /** Whether its last call was a send or a receive whose peer is not known. */
  static boolean endsUnpaired(JobRank member) {
    Operation last = member.state().lastOperation().orElse(null);
    return last != null
        && last.kind().pointToPoint()
        && member.state().comms().stream()
            .anyMatch(comm -> comm.id() == last.comm() && comm.has(CommState.Trait.UNPAIRED));
  }

  /** Whether some side of the sequence has no log, or one that may lack calls. */
  boolean hidesPartner(MatchedSequence sequence) {
    return hidesPartner.computeIfAbsent(
        sequence,
        key -> key.unlogged() > 0 || !key.participants().stream().allMatch(Participant::certain));
  }

  private static boolean blindBeforeQueue(Participant side) {
    return side.state() != null
        && side.blindAt(side.state().firstSince(side.member().firstQueued()) - 1);
  }

  private boolean mayHold(JobRank partner, JobRank member) {
    List<Wait> waits = graph.waits(partner);
    boolean waitsOnlyForIt =
        !waits.isEmpty()
            && waits.stream().allMatch(wait -> graph.awaitedAt(member).contains(wait.point()));
    return !waitsOnlyForIt && !headway(partner).past(headway(member));
  }

  private Headway headway(JobRank member) {
    return headway.computeIfAbsent(member, Headway::of);
  }

  /** Had a large message got through, the rank at its other end would have gone on. */
  private boolean peerStoppedToo(Participant own) {
    return !own.sequence().collective()
        && own.sequence().participants().stream()
            .allMatch(
                side ->
                    graph.waits(side.member()).isEmpty()
                        && !side.member().exitedCleanly()
                        && side.member().lastParticipant().orElse(null) == side
                        && !side.eager(side.made() - 1));
  }

  /** Most of a sequence's ranks seldom go missing at once, unless its last operation holds them. */
  private boolean stoppedTogether(MatchedSequence sequence) {
    return stoppedTogether.computeIfAbsent(
        sequence,
        key -> {
          long missing = key.participants().stream().filter(this::missingElsewhere).count();
          return 2 * missing > Math.max(2, key.participants().size());
        });
  }

  private boolean missingElsewhere(Participant side) {
    return graph.waits(side.member()).isEmpty()
        && graph.accusing(side.member()).stream().anyMatch(at -> at.sequence() != side.sequence());
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.event.CommEnd;
import io.megatrace.operation.Kernel;
import io.megatrace.state.OpenCalls;
import io.megatrace.state.RankState;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * Works out which operation each rank waits in, and for whom.
 *
 * <p>A call only enqueues, so a host may be far past the operation that its GPU is stuck in. Where
 * the GPU is seen, a rank waits in those that it is inside. Elsewhere it waits in its earliest call
 * that a partner has not made, and whatever it enqueued after that may be stuck too, even if every
 * partner has made it.
 */
final class OperationWaits {
  /** What is worked out once for a sequence. */
  private static final class Front {
    long arrived;
    long made;
    WaitPoint call;
    WaitPoint unmade;
    WaitPoint transfer;
    WaitPoint behind;
    long behindFrom = Long.MAX_VALUE;
    boolean stranded;
    final Set<JobRank> inTransfer = new HashSet<>();
    final Set<JobRank> ahead = new HashSet<>();
  }

  private final WaitGraph graph;
  private final Timeouts timeouts;
  private final Map<MatchedSequence, Front> fronts = new LinkedHashMap<>();

  /** For each rank, when it made the earliest call that may be stuck. */
  private final Map<JobRank, Long> stuckSince = new HashMap<>();

  private final Deque<JobRank> toSpread = new ArrayDeque<>();

  OperationWaits(Job job, WaitGraph graph) {
    this.graph = graph;
    timeouts = job.timeouts();
    job.sequences().forEach(this::survey);
    job.members().stream().filter(member -> !member.late()).forEach(this::addWaits);
    spread();
    job.sequences().forEach(this::addUnplacedWaits);
    job.sequences().forEach(this::addSetUpWaits);
    fronts.forEach(this::completeTransfer);
  }

  /** Lets the ranks that may be stuck in an operation with a lost rank wait for it. */
  void strand(JobRank lost) {
    Optional<Participant> last = lost.lastParticipant();
    for (Participant participant : lost.participants()) {
      Front front = fronts.get(participant.sequence());
      if (front.transfer != null && front.inTransfer.add(lost)) {
        front.transfer.expect(lost);
      }
      long index = Math.max(participant.finished(), Math.min(participant.made(), front.made) - 1);
      if (index < participant.made() && !lost.exitedCleanly()) {
        boolean recent = last.orElse(null) == participant || participant.made() > front.made;
        strand(participant, index, recent);
      }
    }
    spread();
  }

  private void strand(Participant lost, long index, boolean recent) {
    Front front = fronts.get(lost.sequence());
    boolean first = front.ahead.stream().noneMatch(member -> graph.cause(member) != null);
    behind(lost, index);
    for (Participant participant :
        first ? lost.sequence().participants() : List.<Participant>of()) {
      if (recent || participant.member().lastParticipant().orElse(null) == participant) {
        infer(participant, front, index);
      }
    }
    for (Participant participant :
        front.stranded ? List.<Participant>of() : lost.sequence().participants()) {
      if (heldUnseen(participant)) {
        graph.await(
            participant.member(),
            front.behind,
            Wait.Strength.WEAK,
            participant.member().firstQueued());
      }
    }
    front.stranded = true;
  }

  /**
   * Whether its GPU has long begun nothing, with work on this sequence that cannot be seen to end.
   */
  private boolean heldUnseen(Participant participant) {
    JobRank member = participant.member();
    long since = Math.max(member.firstQueued(), member.state().gpuMovedAt());
    return graph.cause(member) == null
        && graph.waits(member).isEmpty()
        && participant.blindAt(participant.finished())
        && since <= member.until() - timeouts.settled()
        && stillWaits(participant);
  }

  private void survey(MatchedSequence sequence) {
    Front front = new Front();
    front.arrived = sequence.least(Participant::arrived);
    front.made = sequence.least(participant -> participant.made());
    fronts.put(sequence, front);
  }

  private void addWaits(JobRank member) {
    if (member.presence() == JobRank.Presence.UNSEEN) {
      return;
    }
    List<Participant> running = new ArrayList<>(0);
    List<Participant> unmatched = new ArrayList<>(0);
    Participant queued = null;
    for (Participant participant : member.participants()) {
      if (participant.made() <= participant.finished() || !stillWaits(participant)) {
        continue;
      }
      if (participant.running() != null) {
        running.add(participant);
      } else if (participant.comparable() && participant.blindAt(firstUnmatched(participant))) {
        unmatched.add(participant);
      }
      if (participant.queued() != null
          && (queued == null || participant.queued().called() < queued.queued().called())) {
        queued = participant;
      }
    }
    addRunning(member, running, queued == null ? Long.MAX_VALUE : queued.queued().called());
    addUnmatched(member, unmatched);
    if (queued != null) {
      if (graph.waits(member).isEmpty()) {
        addQueued(member, queued.queued().called());
      }
      stuck(member, queued.queued().called());
    }
  }

  /** A rank that left in order was done, unless it had first stood still. */
  private boolean stillWaits(Participant participant) {
    JobRank member = participant.member();
    Optional<CommEnd> end = participant.comm().end();
    if (end.isEmpty()) {
      return !member.exitedCleanly()
          || member.still() >= Math.max(timeouts.settled(), Numbers.SECOND / 2);
    }
    if (end.get().time() < member.state().lastCall()) {
      return false;
    }
    boolean stoodStill = end.get().time() - member.state().lastCall() >= timeouts.settled();
    boolean orderly =
        end.get().how() == CommEnd.How.DESTROY || end.get().how() == CommEnd.How.FINALIZE;
    return member.inCall() || stoodStill && (!orderly || participant.running() != null);
  }

  private long firstUnmatched(Participant participant) {
    return Math.max(participant.finished(), fronts.get(participant.sequence()).arrived);
  }

  private void addRunning(JobRank member, List<Participant> running, long firstQueued) {
    Set<Long> heldUp = new HashSet<>();
    for (Participant participant : running) {
      if (participant.comparable()
          && participant.lastRunning().index() >= fronts.get(participant.sequence()).arrived) {
        // What began after an earlier call failed to may be a symptom of the rank's own stall.
        boolean overtook = firstQueued < participant.running().called();
        boolean aside = leftAside(participant);
        graph.add(
            new Wait(
                member,
                call(participant),
                overtook || aside ? Wait.Strength.WEAK : Wait.Strength.SURE,
                aside ? member.state().gpuMovedAt() : began(participant)));
        heldUp.add(participant.comm().id());
      }
      stuck(member, participant.running().called());
    }
    for (Participant participant : running) {
      if (!heldUp.contains(participant.comm().id())) {
        graph.add(
            new Wait(
                member,
                transfer(participant, participant.running().index()),
                Wait.Strength.INFERRED,
                began(participant)));
      }
    }
  }

  /** A message may stay posted on a stream of its own, while its rank goes on with other work. */
  private boolean leftAside(Participant participant) {
    RankState state = participant.member().state();
    return !participant.sequence().collective()
        && Math.min(state.lastCall(), state.gpuMovedAt()) - began(participant)
            >= timeouts.clearly();
  }

  private static long began(Participant participant) {
    return Math.max(participant.running().called(), participant.running().started());
  }

  /** Waits in the earliest group that must block, and in the small sends before it. */
  private void addUnmatched(JobRank member, List<Participant> unmatched) {
    ToLongFunction<Participant> order =
        participant -> participant.state().madeAbout(firstUnmatched(participant));
    unmatched.sort(Comparator.comparingLong(order));
    long blockedAt = Long.MAX_VALUE;
    for (Participant participant : unmatched) {
      long index = firstUnmatched(participant);
      boolean eager = participant.eager(index) && participant.eager(participant.made() - 1);
      if (order.applyAsLong(participant) > blockedAt) {
        break;
      }
      if (eager && member.exitedCleanly()) {
        continue;
      }
      Wait.Strength strength = eager ? Wait.Strength.WEAK : Wait.Strength.SURE;
      graph.add(new Wait(member, call(participant), strength, participant.state().madeBy(index)));
      if (!eager) {
        blockedAt = order.applyAsLong(participant);
        stuck(member, blockedAt);
      }
    }
  }

  /** Nothing of the rank is running, so it waits only for those that have not even called. */
  private void addQueued(JobRank member, long called) {
    for (Participant participant : member.participants()) {
      Front front = fronts.get(participant.sequence());
      if (participant.queued() != null
          && participant.queued().called() == called
          && participant.comparable()
          && participant.queued().index() >= front.made) {
        if (front.unmade == null) {
          front.unmade = point(participant, front.made, other -> other.made());
        }
        boolean connecting = participant.queued().state() == Kernel.State.UNLAUNCHED;
        graph.add(
            new Wait(
                member,
                front.unmade,
                connecting ? Wait.Strength.SURE : Wait.Strength.WEAK,
                called));
      }
    }
  }

  private WaitPoint call(Participant participant) {
    Front front = fronts.get(participant.sequence());
    if (front.call == null) {
      front.call = point(participant, front.arrived, Participant::arrived);
    }
    return front.call;
  }

  private WaitPoint point(Participant waiter, long index, ToLongFunction<Participant> count) {
    WaitPoint point = add(WaitPoint.Type.CALL, waiter, index);
    for (Participant participant : waiter.sequence().participants()) {
      if (participant.certain() && count.applyAsLong(participant) == index) {
        long lastCall = participant.member().state().lastCall();
        if (participant.comm().end().filter(end -> end.time() < lastCall).isPresent()) {
          point.quitters.add(participant.member());
        } else {
          point.expect(participant.member());
        }
      }
    }
    return point;
  }

  private WaitPoint transfer(Participant participant, long index) {
    Front front = fronts.get(participant.sequence());
    if (front.transfer == null) {
      front.transfer = add(WaitPoint.Type.TRANSFER, participant, index);
    }
    return front.transfer;
  }

  /**
   * A transfer needs all who are not known to be done with it, and any may be held up elsewhere.
   */
  private void completeTransfer(MatchedSequence sequence, Front front) {
    for (Participant participant :
        front.transfer == null ? List.<Participant>of() : sequence.participants()) {
      boolean involved =
          participant.running() != null
              || participant.blindAt(participant.finished())
              || participant.member().inCall();
      if (involved && front.inTransfer.add(participant.member())) {
        front.transfer.expect(participant.member());
      }
    }
  }

  /**
   * GPUs that stand still in a graph or in unmarked work may be in any operation that no partner
   * has got past. One alone is more likely in the job's own kernels.
   */
  private void addUnplacedWaits(MatchedSequence sequence) {
    long finished = 0;
    int inside = 0;
    for (Participant side : sequence.participants()) {
      finished = Math.max(finished, side.finished());
      inside += side.mayBeInside() || side.running() != null ? 1 : 0;
    }
    for (Participant side : inside < 2 ? List.<Participant>of() : sequence.participants()) {
      JobRank member = side.member();
      if (side.mayBeInside()
          && finished < side.made()
          && member.presence() != JobRank.Presence.UNSEEN
          && stillWaits(side)
          && !graph.surelyWaits(member)) {
        WaitPoint point = transfer(side, side.unplaced().first() == 0 ? side.made() - 1 : finished);
        graph.await(member, point, Wait.Strength.INFERRED, side.unplaced().time());
      }
    }
  }

  /** Several ranks that are blocked inside the same call, which all have made, cannot connect. */
  private void addSetUpWaits(MatchedSequence sequence) {
    List<Participant> blocked = new ArrayList<>(0);
    for (Participant participant : sequence.participants()) {
      JobRank member = participant.member();
      if (participant.running() != null) {
        return;
      }
      if (graph.waits(member).isEmpty()
          && participant.made() > participant.finished()
          && member.inCall()
          && member.state().host().creations().isEmpty()
          && participant.comm().end().isEmpty()
          && member.lastParticipant().orElse(null) == participant) {
        blocked.add(participant);
      }
    }
    for (Participant participant : blocked.size() < 2 ? List.<Participant>of() : blocked) {
      OpenCalls.OpenCall call = participant.member().state().host().openCall().orElseThrow();
      graph.await(
          participant.member(),
          transfer(participant, participant.made() - 1),
          Wait.Strength.INFERRED,
          call.since());
    }
  }

  private void stuck(JobRank member, long since) {
    if (since < stuckSince.getOrDefault(member, Long.MAX_VALUE)) {
      stuckSince.put(member, since);
      toSpread.add(member);
    }
  }

  /** Follows stream order: what a stuck rank enqueued later holds up its partners in turn. */
  private void spread() {
    for (JobRank member = toSpread.poll(); member != null; member = toSpread.poll()) {
      for (Participant participant :
          graph.cause(member) == null ? member.participants() : List.<Participant>of()) {
        Front front = fronts.get(participant.sequence());
        long index =
            participant.state() == null
                ? 0
                : participant.state().firstSince(stuckSince.get(member));
        index = Math.max(index, participant.finished());
        if (participant.comparable()
            && participant.blindAt(index)
            && index < Math.min(front.made, front.behindFrom)) {
          behind(participant, index);
          front.behindFrom = index;
          for (Participant other : participant.sequence().participants()) {
            if (other != participant) {
              infer(other, front, index);
            }
          }
        }
      }
    }
  }

  private void behind(Participant stuck, long index) {
    Front front = fronts.get(stuck.sequence());
    if (front.behind == null) {
      front.behind = add(WaitPoint.Type.BEHIND, stuck, index);
    }
    if (front.ahead.add(stuck.member())) {
      front.behind.expect(stuck.member());
    }
  }

  private void infer(Participant participant, Front front, long from) {
    long index = Math.max(from, participant.finished());
    JobRank member = participant.member();
    if (participant.comparable()
        && participant.blindAt(index)
        && graph.cause(member) == null
        && !member.late()
        && stillWaits(participant)
        && participant.state().madeAbout(index) < member.firstQueued()) {
      graph.await(member, front.behind, Wait.Strength.INFERRED, participant.state().madeBy(index));
      stuck(member, participant.state().madeAbout(index));
    }
  }

  private WaitPoint add(WaitPoint.Type type, Participant participant, long index) {
    return new WaitPoint(
        graph, type, participant.comm().id(), new Awaited.Indexed(participant, index));
  }
}

package io.megatrace.diagnose;

import io.megatrace.event.CommEnd;
import io.megatrace.operation.Kernel;
import io.megatrace.state.Gpu;
import io.megatrace.state.OpenCalls;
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
 * kernels are seen, a rank waits in those that are running. Elsewhere it waits in its earliest call
 * that a partner has not made, and whatever it enqueued after that may be stuck too, even if every
 * partner has made it.
 */
final class OperationWaits {
  /** What is worked out once for a line. */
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

  private record LaneKey(long comm, int key) {}

  private record Launch(long comm, long called) {}

  private final Job job;
  private final Timeouts patience;
  private final Map<MatchedSequence, Front> fronts = new LinkedHashMap<>();
  private final List<WaitPoint> meetings = new ArrayList<>();

  /** For each rank, when it made the earliest call that may be stuck. */
  private final Map<JobRank, Long> stuckSince = new HashMap<>();

  private final Deque<JobRank> toSpread = new ArrayDeque<>();

  OperationWaits(Job job) {
    this.job = job;
    patience = job.patience;
    job.members.forEach(this::measure);
    job.lines.forEach(this::survey);
    job.members.stream().filter(member -> !member.late).forEach(this::addWaits);
    spread();
    job.lines.forEach(this::addSetUpWaits);
    fronts.forEach(this::completeTransfer);
  }

  List<WaitPoint> meetings() {
    return meetings;
  }

  /** Lets the ranks that may be stuck in an operation with a lost rank wait for it. */
  void strand(JobRank lost) {
    Optional<Participant> last = lost.lastParty();
    for (Participant party : lost.parties) {
      Front front = fronts.get(party.line);
      if (front.transfer != null && front.inTransfer.add(lost)) {
        front.transfer.expect(lost);
      }
      long index = Math.max(party.finished, Math.min(party.made, front.made) - 1);
      if (index < party.made && !lost.exitedCleanly()) {
        boolean recent = last.orElse(null) == party || party.made > front.made;
        strand(party, index, recent);
      }
    }
    spread();
  }

  private void strand(Participant lost, long index, boolean recent) {
    Front front = fronts.get(lost.line);
    boolean first = front.ahead.stream().noneMatch(member -> member.cause != null);
    behind(lost, index);
    for (Participant party : first ? lost.line.parties : List.<Participant>of()) {
      if (recent || party.member.lastParty().orElse(null) == party) {
        infer(party, front, index);
      }
    }
    for (Participant party : front.stranded ? List.<Participant>of() : lost.line.parties) {
      if (heldUnseen(party)) {
        party.member.await(front.behind, Wait.Strength.WEAK, party.member.firstQueued());
      }
    }
    front.stranded = true;
  }

  /** Whether its GPU has long begun nothing, with work on this line that cannot be seen to end. */
  private boolean heldUnseen(Participant party) {
    JobRank member = party.member;
    long since = Math.max(member.firstQueued(), member.state.gpu().lastReport());
    return member.cause == null
        && member.waits.isEmpty()
        && party.blindAt(party.finished)
        && since <= member.until - patience.settled()
        && stillWaits(party);
  }

  /** Brings the parties up to date with the rank's open group and its GPU. */
  private void measure(JobRank member) {
    Optional<Long> group = member.state.host().openGroupSince();
    for (Participant party : group.isPresent() ? member.parties : List.<Participant>of()) {
      party.made = party.lane == null ? 0 : party.lane.firstSince(group.get());
    }
    List<Gpu.Head> heads =
        member.state.gpu().seen() || anySeen(member) ? member.state.gpu().heads() : List.of();
    if (heads.isEmpty()) {
      return;
    }
    Map<LaneKey, Participant> parties = new HashMap<>();
    member.parties.forEach(party -> parties.put(new LaneKey(party.comm.id(), party.key), party));
    // One kernel runs a group's work batch by batch, so it is running even if some has not begun.
    Set<Launch> launches = new HashSet<>();
    for (Gpu.Head head : heads) {
      if (head.state() == Kernel.State.RUNNING && head.op().group() != 0) {
        launches.add(new Launch(head.op().comm(), head.called()));
      }
    }
    for (Gpu.Head head : heads) {
      Participant party = parties.get(new LaneKey(head.op().comm(), head.lane()));
      boolean begun =
          head.state() == Kernel.State.QUEUED
              && launches.contains(new Launch(head.op().comm(), head.called()));
      if (party != null && (head.state() != Kernel.State.UNLAUNCHED || blockedIn(member, head))) {
        party.see(head, begun ? Kernel.State.RUNNING : head.state());
      }
    }
  }

  /** A rank whose very first kernel never starts has no report, but its partners have. */
  private static boolean anySeen(JobRank member) {
    return member.state.gpu().asked()
        && member.parties.stream()
            .flatMap(party -> party.line.parties.stream().limit(8))
            .anyMatch(party -> party.member.state.gpu().seen());
  }

  private static boolean blockedIn(JobRank member, Gpu.Head head) {
    return member.inCall() && head.called() / 1000 >= member.lastParty().get().lastCall() / 1000;
  }

  private void survey(MatchedSequence line) {
    discountLateCalls(line);
    Front front = new Front();
    front.arrived = line.least(Participant::arrived);
    front.made = line.least(party -> party.made);
    fronts.put(line, front);
  }

  /** A call made after its partners timed out comes too late, and must not shift the blame. */
  private void discountLateCalls(MatchedSequence line) {
    Participant first = null;
    long cut = Long.MAX_VALUE;
    for (Participant party : line.parties) {
      JobRank member = party.member;
      boolean gone = member.presence == JobRank.Presence.ENDED || party.comm.end().isPresent();
      long end = gone ? member.abortedAt().orElse(member.until) : 0;
      if (gone
          && party.comparable
          && party.made > party.finished
          && party.comm.end().map(OperationWaits::cutShort).orElse(!member.exitedCleanly())
          && end - member.state.lastCall() >= Math.max(patience.stall(), Timeouts.SECOND)
          && member.aligned(end) < cut) {
        first = party;
        cut = member.aligned(end);
      }
    }
    for (Participant party : first == null ? List.<Participant>of() : line.parties) {
      long inTime = party.lane == null ? 0 : party.lane.firstSince(cut + party.member.offset);
      if (inTime < Math.min(party.made, first.made) && !first.eager(inTime)) {
        party.made = inTime;
        party.member.late = true;
      }
    }
  }

  private static boolean cutShort(CommEnd end) {
    return end.how() == CommEnd.How.ABORT || end.how() == CommEnd.How.REVOKE;
  }

  private void addWaits(JobRank member) {
    if (member.presence == JobRank.Presence.UNSEEN) {
      return;
    }
    List<Participant> running = new ArrayList<>(0);
    List<Participant> unmatched = new ArrayList<>(0);
    Participant queued = null;
    for (Participant party : member.parties) {
      if (party.made <= party.finished || !stillWaits(party)) {
        continue;
      }
      if (party.running != null) {
        running.add(party);
      } else if (party.comparable && party.blindAt(firstUnmatched(party))) {
        unmatched.add(party);
      }
      if (party.queued != null
          && (queued == null || party.queued.called() < queued.queued.called())) {
        queued = party;
      }
    }
    addRunning(member, running, queued == null ? Long.MAX_VALUE : queued.queued.called());
    addUnmatched(member, unmatched);
    if (queued != null) {
      if (member.waits.isEmpty()) {
        addQueued(member, queued.queued.called());
      }
      stuck(member, queued.queued.called());
    }
  }

  /** A rank that left in order was done, unless it had first stood still. */
  private boolean stillWaits(Participant party) {
    JobRank member = party.member;
    Optional<CommEnd> end = party.comm.end();
    if (end.isEmpty()) {
      return !member.exitedCleanly()
          || member.still() >= Math.max(patience.settled(), Timeouts.SECOND / 2);
    }
    if (end.get().time() < member.state.lastCall()) {
      return false;
    }
    boolean stoodStill = end.get().time() - member.state.lastCall() >= patience.settled();
    boolean orderly =
        end.get().how() == CommEnd.How.DESTROY || end.get().how() == CommEnd.How.FINALIZE;
    return member.inCall() || stoodStill && (!orderly || party.running != null);
  }

  private long firstUnmatched(Participant party) {
    return Math.max(party.finished, fronts.get(party.line).arrived);
  }

  private void addRunning(JobRank member, List<Participant> running, long firstQueued) {
    Set<Long> heldUp = new HashSet<>();
    for (Participant party : running) {
      if (party.comparable && party.lastRunning.index() >= fronts.get(party.line).arrived) {
        // What began after an earlier call failed to may be a symptom of the rank's own stall.
        boolean overtook = firstQueued < party.running.called();
        member.add(
            new Wait(
                member,
                call(party),
                overtook ? Wait.Strength.WEAK : Wait.Strength.SURE,
                began(party)));
        heldUp.add(party.comm.id());
      }
      stuck(member, party.running.called());
    }
    for (Participant party : running) {
      if (!heldUp.contains(party.comm.id())) {
        member.add(
            new Wait(
                member,
                transfer(party, party.running.index()),
                Wait.Strength.INFERRED,
                began(party)));
      }
    }
  }

  private static long began(Participant party) {
    return Math.max(party.running.called(), party.running.started());
  }

  /** Waits in the earliest group that must block, and in the small sends before it. */
  private void addUnmatched(JobRank member, List<Participant> unmatched) {
    ToLongFunction<Participant> order = party -> party.lane.madeAbout(firstUnmatched(party));
    unmatched.sort(Comparator.comparingLong(order));
    long blockedAt = Long.MAX_VALUE;
    for (Participant party : unmatched) {
      long index = firstUnmatched(party);
      boolean eager = party.eager(index) && party.eager(party.made - 1);
      if (order.applyAsLong(party) > blockedAt) {
        break;
      }
      if (eager && member.exitedCleanly()) {
        continue;
      }
      Wait.Strength strength = eager ? Wait.Strength.WEAK : Wait.Strength.SURE;
      member.add(new Wait(member, call(party), strength, party.lane.madeBy(index)));
      if (!eager) {
        blockedAt = order.applyAsLong(party);
        stuck(member, blockedAt);
      }
    }
  }

  /** Nothing of the rank is running, so it waits only for those that have not even called. */
  private void addQueued(JobRank member, long called) {
    for (Participant party : member.parties) {
      Front front = fronts.get(party.line);
      if (party.queued != null
          && party.queued.called() == called
          && party.comparable
          && party.queued.index() >= front.made) {
        if (front.unmade == null) {
          front.unmade = meeting(party, front.made, other -> other.made);
        }
        boolean connecting = party.queued.state() == Kernel.State.UNLAUNCHED;
        member.add(
            new Wait(
                member,
                front.unmade,
                connecting ? Wait.Strength.SURE : Wait.Strength.WEAK,
                called));
      }
    }
  }

  private WaitPoint call(Participant party) {
    Front front = fronts.get(party.line);
    if (front.call == null) {
      front.call = meeting(party, front.arrived, Participant::arrived);
    }
    return front.call;
  }

  private WaitPoint meeting(Participant waiter, long index, ToLongFunction<Participant> count) {
    WaitPoint meeting = add(WaitPoint.Type.CALL, waiter, index);
    for (Participant party : waiter.line.parties) {
      if (party.certain() && count.applyAsLong(party) == index) {
        long lastCall = party.member.state.lastCall();
        if (party.comm.end().filter(end -> end.time() < lastCall).isPresent()) {
          meeting.quitters.add(party.member);
        } else {
          meeting.expect(party.member);
        }
      }
    }
    return meeting;
  }

  private WaitPoint transfer(Participant party, long index) {
    Front front = fronts.get(party.line);
    if (front.transfer == null) {
      front.transfer = add(WaitPoint.Type.TRANSFER, party, index);
    }
    return front.transfer;
  }

  /**
   * A transfer needs all who are not known to be done with it, and any may be held up elsewhere.
   */
  private void completeTransfer(MatchedSequence line, Front front) {
    for (Participant party : front.transfer == null ? List.<Participant>of() : line.parties) {
      boolean involved =
          party.running != null || party.blindAt(party.finished) || party.member.inCall();
      if (involved && front.inTransfer.add(party.member)) {
        front.transfer.expect(party.member);
      }
    }
  }

  /** Several ranks that are blocked inside the same call, which all have made, cannot connect. */
  private void addSetUpWaits(MatchedSequence line) {
    List<Participant> blocked = new ArrayList<>(0);
    for (Participant party : line.parties) {
      JobRank member = party.member;
      if (party.running != null) {
        return;
      }
      if (member.waits.isEmpty()
          && party.made > party.finished
          && member.inCall()
          && member.state.host().creations().isEmpty()
          && party.comm.end().isEmpty()
          && member.lastParty().orElse(null) == party) {
        blocked.add(party);
      }
    }
    for (Participant party : blocked.size() < 2 ? List.<Participant>of() : blocked) {
      OpenCalls.OpenCall call = party.member.state.host().openCall().orElseThrow();
      party.member.await(transfer(party, party.made - 1), Wait.Strength.INFERRED, call.since());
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
      for (Participant party : member.cause == null ? member.parties : List.<Participant>of()) {
        Front front = fronts.get(party.line);
        long index = party.lane == null ? 0 : party.lane.firstSince(stuckSince.get(member));
        index = Math.max(index, party.finished);
        if (party.comparable
            && party.blindAt(index)
            && index < Math.min(front.made, front.behindFrom)) {
          behind(party, index);
          front.behindFrom = index;
          for (Participant other : party.line.parties) {
            if (other != party) {
              infer(other, front, index);
            }
          }
        }
      }
    }
  }

  private void behind(Participant stuck, long index) {
    Front front = fronts.get(stuck.line);
    if (front.behind == null) {
      front.behind = add(WaitPoint.Type.BEHIND, stuck, index);
    }
    if (front.ahead.add(stuck.member)) {
      front.behind.expect(stuck.member);
    }
  }

  private void infer(Participant party, Front front, long from) {
    long index = Math.max(from, party.finished);
    JobRank member = party.member;
    if (party.comparable
        && party.blindAt(index)
        && member.cause == null
        && !member.late
        && stillWaits(party)
        && party.lane.madeAbout(index) < member.firstQueued()) {
      member.await(front.behind, Wait.Strength.INFERRED, party.lane.madeBy(index));
      stuck(member, party.lane.madeAbout(index));
    }
  }

  private WaitPoint add(WaitPoint.Type type, Participant party, long index) {
    WaitPoint meeting =
        new WaitPoint(type, party.comm.id(), party.line, () -> Words.call(party, index));
    meetings.add(meeting);
    return meeting;
  }
}

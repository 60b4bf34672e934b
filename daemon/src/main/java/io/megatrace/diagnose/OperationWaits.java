package io.megatrace.diagnose;

import io.megatrace.event.CommEnd;
import io.megatrace.operation.Kernel;
import io.megatrace.state.Gpu;
import io.megatrace.state.Host;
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
    Meeting call;
    Meeting unmade;
    Meeting transfer;
    Meeting behind;
    long behindFrom = Long.MAX_VALUE;
    boolean stranded;
    final Set<Member> inTransfer = new HashSet<>();
    final Set<Member> ahead = new HashSet<>();
  }

  private record LaneKey(long comm, int key) {}

  private record Launch(long comm, long called) {}

  private final Job job;
  private final Patience patience;
  private final Map<Line, Front> fronts = new LinkedHashMap<>();
  private final List<Meeting> meetings = new ArrayList<>();

  /** For each rank, when it made the earliest call that may be stuck. */
  private final Map<Member, Long> stuckSince = new HashMap<>();

  private final Deque<Member> toSpread = new ArrayDeque<>();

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

  List<Meeting> meetings() {
    return meetings;
  }

  /** Lets the ranks that may be stuck in an operation with a lost rank wait for it. */
  void strand(Member lost) {
    Optional<Party> last = lost.lastParty();
    for (Party party : lost.parties) {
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

  private void strand(Party lost, long index, boolean recent) {
    Front front = fronts.get(lost.line);
    boolean first = front.ahead.stream().noneMatch(member -> member.cause != null);
    behind(lost, index);
    for (Party party : first ? lost.line.parties : List.<Party>of()) {
      if (recent || party.member.lastParty().orElse(null) == party) {
        infer(party, front, index);
      }
    }
    for (Party party : front.stranded ? List.<Party>of() : lost.line.parties) {
      if (heldUnseen(party)) {
        party.member.await(front.behind, Wait.Strength.WEAK, party.member.firstQueued());
      }
    }
    front.stranded = true;
  }

  /** Whether its GPU has long begun nothing, with work on this line that cannot be seen to end. */
  private boolean heldUnseen(Party party) {
    Member member = party.member;
    long since = Math.max(member.firstQueued(), member.state.gpu().lastReport());
    return member.cause == null
        && member.waits.isEmpty()
        && party.blindAt(party.finished)
        && since <= member.until - patience.settled()
        && stillWaits(party);
  }

  /** Brings the parties up to date with the rank's open group and its GPU. */
  private void measure(Member member) {
    Optional<Long> group = member.state.host().openGroupSince();
    for (Party party : group.isPresent() ? member.parties : List.<Party>of()) {
      party.made = party.lane == null ? 0 : party.lane.firstSince(group.get());
    }
    List<Gpu.Head> heads =
        member.state.gpu().seen() || anySeen(member) ? member.state.gpu().heads() : List.of();
    if (heads.isEmpty()) {
      return;
    }
    Map<LaneKey, Party> parties = new HashMap<>();
    member.parties.forEach(party -> parties.put(new LaneKey(party.comm.id(), party.key), party));
    // One kernel runs a group's work batch by batch, so it is running even if some has not begun.
    Set<Launch> launches = new HashSet<>();
    for (Gpu.Head head : heads) {
      if (head.state() == Kernel.State.RUNNING && head.op().group() != 0) {
        launches.add(new Launch(head.op().comm(), head.called()));
      }
    }
    for (Gpu.Head head : heads) {
      Party party = parties.get(new LaneKey(head.op().comm(), head.lane()));
      boolean begun =
          head.state() == Kernel.State.QUEUED
              && launches.contains(new Launch(head.op().comm(), head.called()));
      if (party != null && (head.state() != Kernel.State.UNLAUNCHED || blockedIn(member, head))) {
        party.see(head, begun ? Kernel.State.RUNNING : head.state());
      }
    }
  }

  /** A rank whose very first kernel never starts has no report, but its partners have. */
  private static boolean anySeen(Member member) {
    return member.state.gpu().asked()
        && member.parties.stream()
            .flatMap(party -> party.line.parties.stream().limit(8))
            .anyMatch(party -> party.member.state.gpu().seen());
  }

  private static boolean blockedIn(Member member, Gpu.Head head) {
    return member.inCall() && head.called() / 1000 >= member.lastParty().get().lastCall() / 1000;
  }

  private void survey(Line line) {
    discountLateCalls(line);
    Front front = new Front();
    front.arrived = line.least(Party::arrived);
    front.made = line.least(party -> party.made);
    fronts.put(line, front);
  }

  /** A call made after its partners timed out comes too late, and must not shift the blame. */
  private void discountLateCalls(Line line) {
    Party first = null;
    long cut = Long.MAX_VALUE;
    for (Party party : line.parties) {
      Member member = party.member;
      boolean gone = member.presence == Member.Presence.ENDED || party.comm.end().isPresent();
      long end = gone ? member.abortedAt().orElse(member.until) : 0;
      if (gone
          && party.comparable
          && party.made > party.finished
          && party.comm.end().map(OperationWaits::cutShort).orElse(!member.exitedCleanly())
          && end - member.state.lastCall() >= Math.max(patience.stall(), Patience.SECOND)
          && member.aligned(end) < cut) {
        first = party;
        cut = member.aligned(end);
      }
    }
    for (Party party : first == null ? List.<Party>of() : line.parties) {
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

  private void addWaits(Member member) {
    if (member.presence == Member.Presence.UNSEEN) {
      return;
    }
    List<Party> running = new ArrayList<>(0);
    List<Party> unmatched = new ArrayList<>(0);
    Party queued = null;
    for (Party party : member.parties) {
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
  private boolean stillWaits(Party party) {
    Member member = party.member;
    Optional<CommEnd> end = party.comm.end();
    if (end.isEmpty()) {
      return !member.exitedCleanly()
          || member.still() >= Math.max(patience.settled(), Patience.SECOND / 2);
    }
    if (end.get().time() < member.state.lastCall()) {
      return false;
    }
    boolean stoodStill = end.get().time() - member.state.lastCall() >= patience.settled();
    boolean orderly =
        end.get().how() == CommEnd.How.DESTROY || end.get().how() == CommEnd.How.FINALIZE;
    return member.inCall() || stoodStill && (!orderly || party.running != null);
  }

  private long firstUnmatched(Party party) {
    return Math.max(party.finished, fronts.get(party.line).arrived);
  }

  private void addRunning(Member member, List<Party> running, long firstQueued) {
    Set<Long> heldUp = new HashSet<>();
    for (Party party : running) {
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
    for (Party party : running) {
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

  private static long began(Party party) {
    return Math.max(party.running.called(), party.running.started());
  }

  /** Waits in the earliest group that must block, and in the small sends before it. */
  private void addUnmatched(Member member, List<Party> unmatched) {
    ToLongFunction<Party> order = party -> party.lane.madeAbout(firstUnmatched(party));
    unmatched.sort(Comparator.comparingLong(order));
    long blockedAt = Long.MAX_VALUE;
    for (Party party : unmatched) {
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
  private void addQueued(Member member, long called) {
    for (Party party : member.parties) {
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

  private Meeting call(Party party) {
    Front front = fronts.get(party.line);
    if (front.call == null) {
      front.call = meeting(party, front.arrived, Party::arrived);
    }
    return front.call;
  }

  private Meeting meeting(Party waiter, long index, ToLongFunction<Party> count) {
    Meeting meeting = add(Meeting.Type.CALL, waiter, index);
    for (Party party : waiter.line.parties) {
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

  private Meeting transfer(Party party, long index) {
    Front front = fronts.get(party.line);
    if (front.transfer == null) {
      front.transfer = add(Meeting.Type.TRANSFER, party, index);
    }
    return front.transfer;
  }

  /**
   * A transfer needs all who are not known to be done with it, and any may be held up elsewhere.
   */
  private void completeTransfer(Line line, Front front) {
    for (Party party : front.transfer == null ? List.<Party>of() : line.parties) {
      boolean involved =
          party.running != null || party.blindAt(party.finished) || party.member.inCall();
      if (involved && front.inTransfer.add(party.member)) {
        front.transfer.expect(party.member);
      }
    }
  }

  /** Several ranks that are blocked inside the same call, which all have made, cannot connect. */
  private void addSetUpWaits(Line line) {
    List<Party> blocked = new ArrayList<>(0);
    for (Party party : line.parties) {
      Member member = party.member;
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
    for (Party party : blocked.size() < 2 ? List.<Party>of() : blocked) {
      Host.OpenCall call = party.member.state.host().openCall().orElseThrow();
      party.member.await(transfer(party, party.made - 1), Wait.Strength.INFERRED, call.since());
    }
  }

  private void stuck(Member member, long since) {
    if (since < stuckSince.getOrDefault(member, Long.MAX_VALUE)) {
      stuckSince.put(member, since);
      toSpread.add(member);
    }
  }

  /** Follows stream order: what a stuck rank enqueued later holds up its partners in turn. */
  private void spread() {
    for (Member member = toSpread.poll(); member != null; member = toSpread.poll()) {
      for (Party party : member.cause == null ? member.parties : List.<Party>of()) {
        Front front = fronts.get(party.line);
        long index = party.lane == null ? 0 : party.lane.firstSince(stuckSince.get(member));
        index = Math.max(index, party.finished);
        if (party.comparable
            && party.blindAt(index)
            && index < Math.min(front.made, front.behindFrom)) {
          behind(party, index);
          front.behindFrom = index;
          for (Party other : party.line.parties) {
            if (other != party) {
              infer(other, front, index);
            }
          }
        }
      }
    }
  }

  private void behind(Party stuck, long index) {
    Front front = fronts.get(stuck.line);
    if (front.behind == null) {
      front.behind = add(Meeting.Type.BEHIND, stuck, index);
    }
    if (front.ahead.add(stuck.member)) {
      front.behind.expect(stuck.member);
    }
  }

  private void infer(Party party, Front front, long from) {
    long index = Math.max(from, party.finished);
    Member member = party.member;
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

  private Meeting add(Meeting.Type type, Party party, long index) {
    Meeting meeting =
        new Meeting(type, party.comm.id(), party.line, () -> Words.call(party, index));
    meetings.add(meeting);
    return meeting;
  }
}

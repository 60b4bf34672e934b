package io.megatrace.diagnose;

import io.megatrace.event.CommBegin;
import io.megatrace.state.CommState;
import io.megatrace.state.Host;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Works out the waits that do not say whom they are for: the creation of a communicator, whose
 * absent members have no state of it, and sends and receives that the plugin alone saw begin.
 */
final class JoinWaits {
  /** Choosing among ranks costs their number, so only this many meetings get that care. */
  private static final int MAX_GUESSES = 64;

  private record Key(Communicator comm, int split) {}

  /**
   * A meeting whose missing ranks have yet to be picked.
   *
   * @param comm who has joined, or for sends and receives who might be meant
   */
  private record Open(Meeting meeting, Communicator comm, int missing) {}

  private final Job job;
  private final Map<Key, Meeting> creations = new LinkedHashMap<>();
  private final Map<Communicator, Boolean> ready = new HashMap<>();
  private final List<Meeting> meetings = new ArrayList<>();
  private final List<Open> open = new ArrayList<>();

  JoinWaits(Job job) {
    this.job = job;
    for (Member member : job.members) {
      if (member.presence != Member.Presence.UNSEEN && !member.late) {
        member.state.host().creations().forEach(begin -> addCreation(member, begin));
        member.state.host().unaddressed().ifPresent(calls -> addUnaddressed(member, calls));
      }
    }
    if (open.isEmpty()) {
      return;
    }
    List<Member> free = job.members.stream().filter(JoinWaits::free).toList();
    for (int i = 0; i < open.size(); i++) {
      if (i < MAX_GUESSES) {
        pick(open.get(i), free);
      } else {
        open.get(i).meeting().guessed = true;
        open.get(i).meeting().expect(open.get(0).meeting().waiters().get(0));
      }
    }
  }

  List<Meeting> meetings() {
    return meetings;
  }

  private static boolean free(Member member) {
    return member.waits.isEmpty();
  }

  private void addCreation(Member member, CommBegin begin) {
    boolean split = begin.how() == CommBegin.How.SPLIT;
    Communicator comm = job.comm(member, split ? begin.parent() : begin.comm());
    boolean blocked = member.inCall() || member.state.host().failure().isPresent();
    if (comm == null
        || member.exitedCleanly() && member.still() < job.patience.settled()
        || !blocked
            && member.state.lastCall() > begin.time()
            && member.still() < job.patience.stall()) {
      return;
    }
    Meeting meeting =
        creations.computeIfAbsent(
            new Key(comm, split ? begin.ordinal() : 0), key -> creation(member, begin, comm));
    boolean allJoined =
        meeting.missing.isEmpty() && meeting.unlogged.isEmpty() && comm.unseated() == 0;
    // Once one member has the communicator, those still creating it wait for nobody.
    Communicator child = job.comm(member, begin.comm());
    boolean made = child != null && ready.computeIfAbsent(child, c -> c.any(CommState.Trait.READY));
    if (!made && (blocked || !allJoined)) {
      member.await(meeting, blocked ? Wait.Strength.SURE : Wait.Strength.WEAK, begin.time());
    }
  }

  private Meeting creation(Member member, CommBegin begin, Communicator comm) {
    long id = begin.comm() == 0 ? begin.parent() : begin.comm();
    Meeting meeting = new Meeting(Meeting.Type.CREATION, id, null, () -> Words.creation(begin));
    meetings.add(meeting);
    boolean split = begin.how() == CommBegin.How.SPLIT;
    if (split) {
      for (Communicator.Seat seat : comm.seats) {
        if (seat.state().splits() < begin.ordinal() && recorded(seat.member())) {
          meeting.expect(seat.member());
        }
      }
    }
    if (comm.unseated() == 0 || !split && comm.any(CommState.Trait.READY)) {
      return meeting;
    }
    if (spansJob(comm)) {
      expectEveryone(meeting, comm);
    } else if (!split) {
      open.add(new Open(meeting, comm, comm.unseated()));
    }
    return meeting;
  }

  private static boolean recorded(Member member) {
    return member.presence != Member.Presence.UNSEEN && member.state.forgottenComms() == 0;
  }

  private boolean spansJob(Communicator comm) {
    return job.size > 0
        ? comm.size == job.size
        : comm.size <= 1 << 20
            && comm.size > job.members.get(job.members.size() - 1).rank
            && comm.seats.stream().allMatch(seat -> seat.state().rank() == seat.member().rank);
  }

  private void expectEveryone(Meeting meeting, Communicator comm) {
    Set<Integer> known = new HashSet<>();
    comm.seats.forEach(seat -> known.add(seat.member().rank));
    for (Member member : job.members) {
      if (member.rank < comm.size && known.add(member.rank) && recorded(member)) {
        meeting.expect(member);
      }
    }
    IntStream.range(0, comm.size)
        .filter(rank -> !known.contains(rank))
        .forEach(meeting.unlogged::add);
  }

  private void addUnaddressed(Member member, Host.Unaddressed calls) {
    Communicator comm = job.comm(member, calls.comm());
    if (comm == null || !member.inCall()) {
      return;
    }
    Meeting meeting =
        new Meeting(Meeting.Type.UNADDRESSED, comm.id, null, () -> Words.unaddressed(calls));
    meetings.add(meeting);
    member.await(meeting, Wait.Strength.SURE, calls.since());
    open.add(
        new Open(
            meeting, comm, Math.min(comm.size - 1, Math.max(calls.sends(), calls.receives()))));
  }

  private void pick(Open wanted, List<Member> free) {
    Meeting meeting = wanted.meeting();
    if (meeting.waits.isEmpty()) {
      return;
    }
    Set<Member> seated = new HashSet<>();
    wanted.comm().seats.forEach(seat -> seated.add(seat.member()));
    boolean creation = meeting.type == Meeting.Type.CREATION;
    Member waiter = meeting.waiters().get(0);
    Predicate<Member> eligible = member -> seated.contains(member) != creation && member != waiter;
    List<Member> idle = free.stream().filter(eligible).toList();
    List<Integer> unlogged = creation ? job.unlogged : List.of();
    if (idle.isEmpty() && unlogged.isEmpty()) {
      pickWaiting(meeting, job.members.stream().filter(eligible).toList());
      return;
    }
    if (creation) {
      int joined = waiter.state.comms().size();
      idle = narrowed(idle, unlogged, wanted, member -> member.state.comms().size() < joined);
      idle = narrowed(idle, unlogged, wanted, member -> fits(wanted.comm(), member.rank));
      if (idle.size() + unlogged.size() > wanted.missing()) {
        unlogged = unlogged.stream().limit(4096).filter(rank -> fits(wanted.comm(), rank)).toList();
      }
    }
    settle(meeting, idle, unlogged, wanted.missing() - (creation ? 0 : wanted.comm().unseated()));
  }

  private static void settle(
      Meeting meeting, List<Member> idle, List<Integer> unlogged, int missing) {
    if (idle.size() + unlogged.size() <= missing) {
      idle.forEach(meeting::expect);
      meeting.unlogged.addAll(unlogged);
      return;
    }
    meeting.guessed = true;
    idle.forEach(member -> meeting.suspects.add(member.rank));
    meeting.suspects.addAll(unlogged);
    for (Member member : idle) {
      boolean accused = member.awaitedAt.stream().anyMatch(Meeting::accuses);
      boolean failed = member.state.host().failure().isPresent();
      if (accused
          || failed
          || member.presence != Member.Presence.ALIVE
              && !member.exitedCleanly()
              && !endedWith(member, meeting)) {
        meeting.expect(member);
      }
    }
  }

  /** Whether the rank ended no sooner than those who wait at the meeting. */
  private static boolean endedWith(Member member, Meeting meeting) {
    Member waiter = meeting.waiters().get(0);
    return waiter.aligned(waiter.until) - member.aligned(member.until) < Patience.SECOND;
  }

  /** Everyone who could be meant waits too, so the cause is a cycle, or lies further on. */
  private static void pickWaiting(Meeting meeting, List<Member> eligible) {
    List<Member> alike =
        eligible.stream()
            .filter(
                member ->
                    member.waits.stream().anyMatch(wait -> wait.meeting().type == meeting.type))
            .toList();
    (alike.isEmpty() ? eligible : alike).forEach(meeting::expect);
  }

  private static List<Member> narrowed(
      List<Member> idle, List<Integer> unlogged, Open wanted, Predicate<Member> test) {
    if (idle.size() + unlogged.size() <= wanted.missing()) {
      return idle;
    }
    List<Member> passed = idle.stream().filter(test).toList();
    return passed.isEmpty() && unlogged.isEmpty() ? idle : passed;
  }

  /** Frameworks number a group's members in the job's order, and mostly at even steps. */
  private static boolean fits(Communicator comm, int rank) {
    Communicator.Seat first = comm.seats.get(0);
    Communicator.Seat last = comm.seats.get(comm.seats.size() - 1);
    int places = last.state().rank() - first.state().rank();
    int span = last.member().rank - first.member().rank;
    if (places > 0 && span > 0 && span % places == 0) {
      int step = span / places;
      int place = first.state().rank() + (rank - first.member().rank) / step;
      return (rank - first.member().rank) % step == 0 && place >= 0 && place < comm.size;
    }
    return (rank > first.member().rank || first.state().rank() > 0)
        && (rank < last.member().rank || last.state().rank() < comm.size - 1);
  }
}

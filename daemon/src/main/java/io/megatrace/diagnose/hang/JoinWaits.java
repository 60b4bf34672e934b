package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobCommunicator;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.event.CommBegin;
import io.megatrace.state.CommState;
import io.megatrace.state.OpenCalls;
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
  /** Choosing among ranks costs their number, so only this many wait points get that care. */
  private static final int MAX_GUESSES = 64;

  private record Key(JobCommunicator comm, int split) {}

  /**
   * A wait point whose missing ranks have yet to be picked.
   *
   * @param comm who has joined, or for sends and receives who might be meant
   */
  private record Open(WaitPoint point, JobCommunicator comm, int missing) {}

  private final Job job;
  private final WaitGraph graph;
  private final Map<Key, WaitPoint> creations = new LinkedHashMap<>();
  private final Map<JobCommunicator, Boolean> ready = new HashMap<>();
  private final List<Open> open = new ArrayList<>();

  private JoinWaits(Job job, WaitGraph graph) {
    this.graph = graph;
    this.job = job;
  }

  static void add(Job job, WaitGraph graph) {
    new JoinWaits(job, graph).add();
  }

  private void add() {
    for (JobRank member : job.members()) {
      if (member.presence() != JobRank.Presence.UNSEEN && !member.late()) {
        member.state().host().creations().forEach(begin -> addCreation(member, begin));
        member.state().host().unaddressed().ifPresent(calls -> addUnaddressed(member, calls));
      }
    }
    if (open.isEmpty()) {
      return;
    }
    List<JobRank> free = job.members().stream().filter(this::free).toList();
    for (int i = 0; i < open.size(); i++) {
      if (i < MAX_GUESSES) {
        pick(open.get(i), free);
      } else {
        open.get(i).point().guessed = true;
        open.get(i).point().expect(open.get(0).point().waiters().get(0));
      }
    }
  }

  private boolean free(JobRank member) {
    return graph.waits(member).isEmpty();
  }

  private void addCreation(JobRank member, CommBegin begin) {
    boolean split = begin.how() == CommBegin.How.SPLIT;
    JobCommunicator comm = job.comm(member, split ? begin.parent() : begin.comm());
    boolean blocked = member.inCall() || member.state().host().failure().isPresent();
    if (comm == null
        || member.exitedCleanly() && member.still() < job.timeouts().settled()
        || !blocked
            && member.state().lastCall() > begin.time()
            && member.still() < job.timeouts().stall()) {
      return;
    }
    WaitPoint point =
        creations.computeIfAbsent(
            new Key(comm, split ? begin.ordinal() : 0), key -> creation(member, begin, comm));
    boolean allJoined = point.missing.isEmpty() && point.unlogged.isEmpty() && comm.unseated() == 0;
    // Once one member has the communicator, those still creating it wait for nobody.
    JobCommunicator child = job.comm(member, begin.comm());
    boolean made = child != null && ready.computeIfAbsent(child, c -> c.any(CommState.Trait.READY));
    if (!made && (blocked || !allJoined)) {
      graph.await(member, point, blocked ? Wait.Strength.SURE : Wait.Strength.WEAK, begin.time());
    }
  }

  private WaitPoint creation(JobRank member, CommBegin begin, JobCommunicator comm) {
    long id = begin.comm() == 0 ? begin.parent() : begin.comm();
    WaitPoint point =
        new WaitPoint(graph, WaitPoint.Type.CREATION, id, new Awaited.Creating(begin));
    boolean split = begin.how() == CommBegin.How.SPLIT;
    if (split) {
      for (JobCommunicator.Seat seat : comm.seats()) {
        if (seat.state().splits() < begin.ordinal() && recorded(seat.member())) {
          point.expect(seat.member());
        }
      }
    }
    if (comm.unseated() == 0 || !split && comm.any(CommState.Trait.READY)) {
      return point;
    }
    if (spansJob(comm)) {
      expectEveryone(point, comm);
    } else if (!split) {
      open.add(new Open(point, comm, comm.unseated()));
    }
    return point;
  }

  private static boolean recorded(JobRank member) {
    return member.presence() != JobRank.Presence.UNSEEN && member.state().forgottenComms() == 0;
  }

  private boolean spansJob(JobCommunicator comm) {
    return job.size() > 0
        ? comm.size() == job.size()
        : comm.size() <= 1 << 20
            && comm.size() > job.members().get(job.members().size() - 1).rank()
            && comm.seats().stream().allMatch(seat -> seat.state().rank() == seat.member().rank());
  }

  private void expectEveryone(WaitPoint point, JobCommunicator comm) {
    Set<Integer> known = new HashSet<>();
    comm.seats().forEach(seat -> known.add(seat.member().rank()));
    for (JobRank member : job.members()) {
      if (member.rank() < comm.size() && known.add(member.rank()) && recorded(member)) {
        point.expect(member);
      }
    }
    IntStream.range(0, comm.size())
        .filter(rank -> !known.contains(rank))
        .forEach(point.unlogged::add);
  }

  private void addUnaddressed(JobRank member, OpenCalls.Unaddressed calls) {
    JobCommunicator comm = job.comm(member, calls.comm());
    if (comm == null || !member.inCall()) {
      return;
    }
    WaitPoint point =
        new WaitPoint(graph, WaitPoint.Type.UNADDRESSED, comm.id(), new Awaited.Connecting(calls));
    graph.await(member, point, Wait.Strength.SURE, calls.since());
    open.add(
        new Open(
            point, comm, Math.min(comm.size() - 1, Math.max(calls.sends(), calls.receives()))));
  }

  private void pick(Open wanted, List<JobRank> free) {
    WaitPoint point = wanted.point();
    if (point.waits.isEmpty()) {
      return;
    }
    Set<JobRank> seated = new HashSet<>();
    wanted.comm().seats().forEach(seat -> seated.add(seat.member()));
    boolean creation = point.type == WaitPoint.Type.CREATION;
    JobRank waiter = point.waiters().get(0);
    Predicate<JobRank> eligible = member -> seated.contains(member) != creation && member != waiter;
    List<JobRank> idle = free.stream().filter(eligible).toList();
    List<Integer> unlogged = creation ? job.unlogged() : List.of();
    if (idle.isEmpty() && unlogged.isEmpty()) {
      pickWaiting(point, job.members().stream().filter(eligible).toList());
      return;
    }
    if (creation) {
      int joined = waiter.state().comms().size();
      idle = narrowed(idle, unlogged, wanted, member -> member.state().comms().size() < joined);
      idle = narrowed(idle, unlogged, wanted, member -> fits(wanted.comm(), member.rank()));
      if (idle.size() + unlogged.size() > wanted.missing()) {
        unlogged = unlogged.stream().limit(4096).filter(rank -> fits(wanted.comm(), rank)).toList();
      }
    }
    settle(point, idle, unlogged, wanted.missing() - (creation ? 0 : wanted.comm().unseated()));
  }

  private void settle(WaitPoint point, List<JobRank> idle, List<Integer> unlogged, int missing) {
    if (idle.size() + unlogged.size() <= missing) {
      idle.forEach(point::expect);
      point.unlogged.addAll(unlogged);
      return;
    }
    point.guessed = true;
    idle.forEach(member -> point.suspects.add(member.rank()));
    point.suspects.addAll(unlogged);
    for (JobRank member : idle) {
      boolean accused = graph.awaitedAt(member).stream().anyMatch(WaitPoint::accuses);
      boolean failed = member.state().host().failure().isPresent();
      if (accused
          || failed
          || member.presence() != JobRank.Presence.ALIVE
              && !member.exitedCleanly()
              && !endedWith(member, point)) {
        point.expect(member);
      }
    }
  }

  /** Whether the rank ended no sooner than those who wait at the wait point. */
  private static boolean endedWith(JobRank member, WaitPoint point) {
    JobRank waiter = point.waiters().get(0);
    return waiter.aligned(waiter.until()) - member.aligned(member.until()) < Numbers.SECOND;
  }

  /** Everyone who could be meant waits too, so the cause is a cycle, or lies further on. */
  private void pickWaiting(WaitPoint point, List<JobRank> eligible) {
    List<JobRank> alike =
        eligible.stream()
            .filter(
                member ->
                    graph.waits(member).stream().anyMatch(wait -> wait.point().type == point.type))
            .toList();
    (alike.isEmpty() ? eligible : alike).forEach(point::expect);
  }

  private static List<JobRank> narrowed(
      List<JobRank> idle, List<Integer> unlogged, Open wanted, Predicate<JobRank> test) {
    if (idle.size() + unlogged.size() <= wanted.missing()) {
      return idle;
    }
    List<JobRank> passed = idle.stream().filter(test).toList();
    return passed.isEmpty() && unlogged.isEmpty() ? idle : passed;
  }

  /** Frameworks number a group's members in the job's order, and mostly at even steps. */
  private static boolean fits(JobCommunicator comm, int rank) {
    JobCommunicator.Seat first = comm.seats().get(0);
    JobCommunicator.Seat last = comm.seats().get(comm.seats().size() - 1);
    int places = last.state().rank() - first.state().rank();
    int span = last.member().rank() - first.member().rank();
    if (places > 0 && span > 0 && span % places == 0) {
      int step = span / places;
      int place = first.state().rank() + (rank - first.member().rank()) / step;
      return (rank - first.member().rank()) % step == 0 && place >= 0 && place < comm.size();
    }
    return (rank > first.member().rank() || first.state().rank() > 0)
        && (rank < last.member().rank() || last.state().rank() < comm.size() - 1);
  }
}

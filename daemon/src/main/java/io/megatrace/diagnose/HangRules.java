package io.megatrace.diagnose;

import io.megatrace.diagnose.WaitPoint.Type;
import io.megatrace.event.Operation;
import io.megatrace.state.CommState;
import io.megatrace.state.OpenCalls;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Names the fault at each end of the graph of waits, once it has lasted long enough. */
final class HangRules {
  private final Timeouts patience;
  private final Departures departures;
  private final List<RootCause> roots = new ArrayList<>();
  private final Map<WaitPoint, Optional<Wait>> longest = new HashMap<>();
  private final Set<WaitPoint> judged = new HashSet<>();
  private final Map<MatchedSequence, Boolean> stoppedTogether = new HashMap<>();
  private final Map<MatchedSequence, Boolean> hidesPartner = new HashMap<>();
  private final Map<JobRank, Progress> progress = new HashMap<>();

  private HangRules(Job job, Departures departures) {
    patience = job.patience;
    this.departures = departures;
  }

  /** The faults that hold the job up, each end of the graph apart. */
  static List<RootCause> find(Job job) {
    OperationWaits operations = new OperationWaits(job);
    List<WaitPoint> meetings = new ArrayList<>(operations.meetings());
    meetings.addAll(new JoinWaits(job).meetings());
    HangRules found = new HangRules(job, new Departures(job, operations, meetings));
    meetings.removeIf(meeting -> meeting.waits.isEmpty());
    found.addCauses(job);
    meetings.forEach(found::addOutsiders);
    WaitGraph.of(meetings, false).forEach(found::addSink);
    return found.roots;
  }

  /** Ranks that went together are one fault, and one search tells whether anyone minds. */
  private void addCauses(Job job) {
    List<RootCause> causes = new ArrayList<>();
    for (JobRank member : job.members) {
      if (member.cause != null) {
        RootCause root = root(member.cause.kind(), member);
        member.awaitedAt.stream()
            .filter(meeting -> !meeting.waits.isEmpty())
            .forEach(root.meetings::add);
        causes.stream()
            .filter(other -> other.kind == root.kind && together(other, member.cause))
            .findFirst()
            .ifPresentOrElse(other -> other.merge(root), () -> causes.add(root));
      }
    }
    causes.stream().filter(this::missed).forEach(roots::add);
  }

  private static boolean together(RootCause root, Departure gone) {
    Departure other = root.members.iterator().next().cause;
    boolean silent = gone.how() == Departure.How.SILENT && other.how() == Departure.How.SILENT;
    boolean shared =
        gone.member().awaitedAt.stream()
            .anyMatch(m -> m.type != Type.BEHIND && root.meetings.contains(m));
    boolean unawaited =
        gone.member().awaitedAt.stream().noneMatch(WaitPoint::accuses)
            || root.meetings.stream().noneMatch(WaitPoint::accuses);
    boolean wholeHost =
        other.member().node == gone.member().node
            && gone.how() == Departure.How.KILLED
            && other.how() == gone.how();
    return silent
        || shared
        || (unawaited || wholeHost) && Math.abs(other.aligned() - gone.aligned()) < Timeouts.SECOND;
  }

  /** Whether anyone is seen to wait for ranks that are gone. A finished job ends in any order. */
  private boolean missed(RootCause root) {
    Departure gone = root.members.iterator().next().cause;
    boolean silent = gone.how() == Departure.How.SILENT;
    boolean inferred = false;
    boolean awaited = false;
    for (Node node : root.upstream()) {
      for (Wait wait : node instanceof JobRank member ? member.waits : List.<Wait>of()) {
        boolean seen =
            wait.strength() != Wait.Strength.INFERRED || wait.meeting().type == Type.TRANSFER;
        if (seen && (!silent || stuck(wait))) {
          return true;
        }
        awaited = true;
        inferred |= !wait.member().exitedCleanly() && !wait.member().closedAll();
      }
    }
    if (gone.still() >= patience.stall() && !silent || root.kind == Kind.EARLY_EXIT) {
      return false;
    }
    long outlived = departures.outlivedByJob(gone);
    boolean unfinished =
        gone.how() == Departure.How.CRASHED || root.members.stream().anyMatch(departures::wasAhead);
    return !root.meetings.isEmpty() && departures.distressAfter(gone)
        || inferred && root.members.size() == 1 && departures.restKilledAfter(gone)
        || awaited && departures.restStoodStillAfter(gone)
        || inferred
            && (unfinished && outlived >= patience.stall() || outlived >= patience.silent());
  }

  /** Whether the rank has stood still in the wait, or has failed. */
  private boolean stuck(Wait wait) {
    Departure gone = departures.of(wait.member());
    return wait.member().still() >= patience.stall() || gone != null && gone.distressed();
  }

  /** Adds those missing from a meeting that are not in the graph. */
  private void addOutsiders(WaitPoint meeting) {
    if (!meeting.quitters.isEmpty()
        && overdue(meeting, Math.min(patience.stall(), Timeouts.SECOND))) {
      RootCause root = new RootCause(Kind.EARLY_EXIT, true);
      root.members.addAll(meeting.quitters);
      root.meetings.add(meeting);
      roots.add(root);
    }
    boolean explained = meeting.missing.stream().anyMatch(member -> member.cause != null);
    if (!meeting.unlogged.isEmpty() && !explained && overdue(meeting, patience.stall())) {
      RootCause root = new RootCause(Kind.INIT_STALL, true);
      root.unlogged.addAll(meeting.unlogged);
      root.meetings.add(meeting);
      roots.add(root);
    }
  }

  private void addSink(List<Node> sink) {
    if (sink.size() > 1) {
      addKnot(sink);
    } else if (sink.get(0) instanceof JobRank member) {
      addMember(member);
    } else if (sink.get(0) instanceof WaitPoint meeting) {
      addDeadEnd(meeting);
    }
  }

  /** A meeting at which nobody can be named as missing. */
  private void addDeadEnd(WaitPoint meeting) {
    if (!meeting.unlogged.isEmpty() || !meeting.quitters.isEmpty()) {
      return;
    }
    long limit = meeting.suspects.isEmpty() ? patience.setUp() : patience.stall();
    if (meeting.type != Type.BEHIND && overdue(meeting, limit)) {
      Kind kind =
          switch (meeting.type) {
            case CREATION -> Kind.INIT_STALL;
            case TRANSFER -> Kind.NETWORK_STALL;
            default -> Kind.MISSING_CALL;
          };
      RootCause root = new RootCause(kind, false);
      root.meetings.add(meeting);
      root.unsure = meeting.guessed;
      roots.add(root);
    }
  }

  /** Ranks that all wait for one another. Only the sure waits among them can make a deadlock. */
  private void addKnot(List<Node> knot) {
    List<List<Node>> ends = WaitGraph.of(knot, true);
    List<List<Node>> cycles = ends.stream().filter(end -> end.size() > 1).toList();
    if (!cycles.isEmpty()) {
      cycles.forEach(this::addCycle);
      return;
    }
    Optional<JobRank> first =
        only(JobRank.class, ends.stream().map(end -> end.get(0)).toList()).stream()
            .filter(member -> awaitedSince(member) < Long.MAX_VALUE)
            .min(
                Comparator.comparing((JobRank member) -> !surelyAwaited(member))
                    .thenComparingLong(this::awaitedSince));
    if (first.isPresent()
        && first.get().waits.stream().noneMatch(wait -> wait.meeting().type == Type.TRANSFER)) {
      addMember(first.get());
    } else {
      addTransfers(only(WaitPoint.class, knot));
    }
  }

  private boolean surelyAwaited(JobRank member) {
    return member.awaitedAt.stream()
        .filter(WaitPoint::accuses)
        .flatMap(meeting -> longest(meeting).stream())
        .anyMatch(wait -> wait.strength() == Wait.Strength.SURE);
  }

  private long awaitedSince(JobRank member) {
    return member.awaitedAt.stream()
        .filter(WaitPoint::accuses)
        .flatMap(meeting -> longest(meeting).stream())
        .mapToLong(wait -> wait.member().aligned(wait.since()))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  private static <T> List<T> only(Class<T> type, List<Node> nodes) {
    return nodes.stream().filter(type::isInstance).map(type::cast).toList();
  }

  private void addCycle(List<Node> cycle) {
    List<WaitPoint> meetings = only(WaitPoint.class, cycle);
    Set<JobRank> members = new LinkedHashSet<>();
    only(JobRank.class, cycle).stream()
        .sorted(Comparator.comparingInt(member -> member.rank))
        .forEach(members::add);
    boolean connecting = connecting(meetings);
    long limit = connecting ? patience.setUp() : patience.stall();
    if (meetings.stream().noneMatch(meeting -> overdue(meeting, limit))
        || members.stream().anyMatch(member -> !heldSince(member, patience.stall()))) {
      return;
    }
    WaitPoint creation =
        meetings.stream()
            .filter(meeting -> meeting.type == Type.CREATION)
            .max(Comparator.comparingInt(meeting -> meeting.waits.size()))
            .orElse(null);
    boolean onlyCreations = meetings.stream().allMatch(meeting -> meeting.type == Type.CREATION);
    // A few ranks that went elsewhere while most wait to create a communicator did not join it.
    boolean strays =
        creation != null && 2 * creation.waits.size() >= members.size() + (onlyCreations ? 1 : 0);
    RootCause root =
        new RootCause(
            connecting
                ? Kind.NETWORK_STALL
                : strays || onlyCreations ? Kind.INIT_STALL : Kind.DEADLOCK,
            !connecting);
    if (strays) {
      members.retainAll(Set.copyOf(creation.missing));
    }
    root.members.addAll(members);
    root.meetings.addAll(strays ? List.of(creation) : meetings);
    roots.add(root);
  }

  /** Sends and receives with unknown peers may well be each other's, and merely slow to connect. */
  private static boolean connecting(List<WaitPoint> meetings) {
    if (meetings.stream().anyMatch(meeting -> meeting.type != Type.UNADDRESSED)) {
      return false;
    }
    List<OpenCalls.Unaddressed> calls =
        meetings.stream()
            .flatMap(meeting -> meeting.waiters().get(0).state.host().unaddressed().stream())
            .toList();
    return calls.stream().anyMatch(call -> call.sends() > 0)
        && calls.stream().anyMatch(call -> call.receives() > 0);
  }

  /** Whether the rank is gone, or has been held for so long that it cannot be passing through. */
  private boolean heldSince(JobRank member, long limit) {
    boolean kernels = member.state.gpu().seen();
    long moved =
        kernels
            ? Math.max(member.state.gpu().lastReport(), member.state.transfers().lastMoved())
            : member.state.lastCall();
    return departures.of(member) != null
        || member.until - moved >= limit
            && member.waits.stream()
                .allMatch(wait -> wait.strength() != Wait.Strength.SURE || wait.age() >= limit);
  }

  private void addTransfers(List<WaitPoint> meetings) {
    RootCause root = new RootCause(Kind.NETWORK_STALL, false);
    boolean overdue = false;
    for (WaitPoint meeting : meetings) {
      if (meeting.type == Type.TRANSFER && !meeting.waits.isEmpty() && judged.add(meeting)) {
        root.meetings.add(meeting);
        root.members.addAll(meeting.waiters());
        boolean running = meeting.line.parties.stream().anyMatch(party -> party.running != null);
        overdue |= overdue(meeting, running ? patience.stall() : patience.setUp());
      }
    }
    boolean held = root.members.stream().allMatch(member -> heldSince(member, patience.stall()));
    if (overdue
        && held
        && root.waits().stream()
            .allMatch(
                wait -> departures.of(wait.member()) != null || wait.age() >= patience.stall())) {
      root.unsure =
          root.meetings.stream()
              .anyMatch(
                  meeting ->
                      hidesPartner(meeting.line) || meeting.missing.size() > meeting.waits.size());
      roots.add(root);
    }
  }

  private void addMember(JobRank member) {
    if (member.cause != null) {
      return;
    }
    List<WaitPoint> accusing =
        member.awaitedAt.stream()
            .filter(meeting -> meeting.accuses() && !meeting.waits.isEmpty())
            .toList();
    if (accusing.isEmpty()) {
      addTransfers(member.awaitedAt);
      return;
    }
    Departure gone = departures.of(member);
    boolean blamesOthers = gone != null && gone.how() == Departure.How.REMOTE_ERROR && !member.late;
    RootCause root = root(blamesOthers ? Kind.NETWORK_STALL : kind(member, accusing), member);
    root.accuses = !blamesOthers;
    root.unsure = blamesOthers;
    accusing.stream()
        .filter(
            meeting ->
                blamesOthers
                    ? overdue(meeting, patience.stall())
                    : keptWaiting(member, meeting, root.kind))
        .forEach(root.meetings::add);
    if (!root.meetings.isEmpty()) {
      weigh(root, member);
      roots.add(root);
    }
  }

  private static Kind kind(JobRank member, List<WaitPoint> accusing) {
    if (accusing.stream()
        .anyMatch(
            meeting ->
                party(member, meeting).filter(party -> party.arrived() < party.made).isPresent())) {
      return Kind.GPU_STALL;
    }
    if (accusing.stream().anyMatch(meeting -> meeting.type == Type.CREATION)
        || member.inCall() && !member.state.host().creations().isEmpty()) {
      return Kind.INIT_STALL;
    }
    boolean refused =
        accusing.stream()
            .flatMap(meeting -> party(member, meeting).stream())
            .anyMatch(HangRules::shortOfRefusedCalls);
    return refused ? Kind.FAILED_CALL : Kind.MISSING_CALL;
  }

  /** Whether the rank made as many calls as a partner, and is behind only by those that failed. */
  private static boolean shortOfRefusedCalls(Participant party) {
    OpenCalls.Failure failure = party.member.state.host().failure().orElse(null);
    if (failure == null || party.lane == null || failure.comm() != party.comm.id()) {
      return false;
    }
    long attempts = party.made + party.lane.skipped();
    return party.line.parties.stream()
        .anyMatch(
            other -> other.made > party.made && other.made + other.lane.skipped() <= attempts);
  }

  /** The rank's side of a meeting's line. */
  static Optional<Participant> party(JobRank member, WaitPoint meeting) {
    return member.parties.stream().filter(party -> party.line == meeting.line).findFirst();
  }

  /** Whether the rank has kept a meeting waiting for long, as seen on both sides' own clocks. */
  private boolean keptWaiting(JobRank member, WaitPoint meeting, Kind kind) {
    Wait wait = longest(meeting).orElseThrow();
    if (!wait.overdue(patience.stall(), patience)) {
      return false;
    }
    long limit = Math.min(patience.stall(), wait.age());
    long seenMissing = member.aligned(member.until) - wait.member().aligned(wait.since());
    if (member.late || departures.of(member) != null) {
      return member.late
          || Math.min(seenMissing, member.still()) >= Math.min(limit, patience.settled());
    }
    // Until the communicator exists, its members share no moment to compare their clocks by.
    if (meeting.type != Type.CREATION && seenMissing < limit / 2) {
      return false;
    }
    if (kind == Kind.GPU_STALL) {
      return member.until - member.state.gpu().lastReport() >= limit
          && party(member, meeting)
              .map(
                  party ->
                      party.queued == null || member.until - party.queued.called() >= limit / 2)
              .orElse(true);
    }
    if (member.still() >= limit) {
      return true;
    }
    // It is busy elsewhere, as a pipeline stage is, so the wait must be long by the line's
    // standard.
    Participant party = party(member, meeting).filter(side -> side.made > 1).orElse(null);
    long usual =
        party == null ? patience.setUp() : Math.max(patience.stall(), 2 * party.lane.longestGap());
    return wait.age() >= usual
        && member.until - party(member, meeting).map(Participant::lastCall).orElse(0L) >= usual;
  }

  /** Marks a root whose rank may be blocked in an operation that looks complete. */
  private void weigh(RootCause root, JobRank member) {
    if (root.kind == Kind.GPU_STALL) {
      long queued = member.firstQueued();
      for (Participant party : member.parties) {
        boolean blind = party.lane != null && party.blindAt(party.lane.firstSince(queued) - 1);
        root.unsure |=
            blind
                && party.line.parties.stream()
                    .limit(64)
                    .anyMatch(other -> other != party && mayHold(other.member, member));
        root.accuses &= !(blind && member.state.gpu().busy(party.comm.id()));
      }
      root.unsure |= !root.accuses;
    } else if (root.kind == Kind.MISSING_CALL || root.kind == Kind.INIT_STALL) {
      root.unsure |= unpaired(member);
      if (root.kind == Kind.MISSING_CALL && !root.unsure && mayBeHeld(member, root)) {
        root.unsure = true;
        root.accuses = false;
      }
    }
  }

  /** A partner that is stuck for any other reason may be holding the rank in unseen work. */
  private boolean mayHold(JobRank partner, JobRank member) {
    boolean waitsOnlyForIt =
        !partner.waits.isEmpty()
            && partner.waits.stream().allMatch(wait -> member.awaitedAt.contains(wait.meeting()));
    return !waitsOnlyForIt && !progress(partner).past(progress(member));
  }

  private Progress progress(JobRank member) {
    return progress.computeIfAbsent(member, Progress::of);
  }

  /** Whether something suggests that one of the rank's last operations never ended. */
  private boolean mayBeHeld(JobRank member, RootCause root) {
    Participant last = member.lastParty().orElse(null);
    for (Participant party : member.parties) {
      boolean open =
          party.blindAt(party.made - 1)
              && last.lastCall() - party.lastCall() < Timeouts.SECOND
              && root.meetings.stream().noneMatch(meeting -> meeting.line == party.line);
      if (open
          && (stoppedTogether(party.line)
              || party == last && (hidesPartner(party.line) || peerStoppedToo(party)))) {
        return true;
      }
    }
    return false;
  }

  /** Had a large message got through, the rank at its other end would have gone on. */
  private static boolean peerStoppedToo(Participant own) {
    return !own.line.collective()
        && own.line.parties.stream()
            .allMatch(
                party ->
                    party.member.waits.isEmpty()
                        && !party.member.exitedCleanly()
                        && party.member.lastParty().orElse(null) == party
                        && !party.eager(party.made - 1));
  }

  /** Whether its last call was a send or a receive whose peer is not known. */
  private static boolean unpaired(JobRank member) {
    Operation last = member.state.lastOperation().orElse(null);
    return last != null
        && last.kind().pointToPoint()
        && member.state.comms().stream()
            .anyMatch(comm -> comm.id() == last.comm() && comm.has(CommState.Trait.UNPAIRED));
  }

  private boolean hidesPartner(MatchedSequence line) {
    return hidesPartner.computeIfAbsent(
        line,
        key -> line.unlogged() > 0 || line.parties.stream().anyMatch(party -> !party.certain()));
  }

  /** Most of a line's ranks seldom go missing at once, unless its last operation holds them. */
  private boolean stoppedTogether(MatchedSequence line) {
    return stoppedTogether.computeIfAbsent(
        line,
        key ->
            2 * line.parties.stream().filter(party -> missingElsewhere(party.member, line)).count()
                > Math.max(2, line.parties.size()));
  }

  private static boolean missingElsewhere(JobRank member, MatchedSequence line) {
    return member.waits.isEmpty()
        && member.awaitedAt.stream()
            .anyMatch(
                meeting -> meeting.accuses() && meeting.line != line && !meeting.waits.isEmpty());
  }

  private static RootCause root(Kind kind, JobRank member) {
    RootCause root = new RootCause(kind, true);
    root.members.add(member);
    return root;
  }

  private boolean overdue(WaitPoint meeting, long limit) {
    return longest(meeting).filter(wait -> wait.overdue(limit, patience)).isPresent();
  }

  /** The wait that proves most: one that is overdue, else one that is sure, else the oldest. */
  private Optional<Wait> longest(WaitPoint meeting) {
    return longest.computeIfAbsent(
        meeting,
        key ->
            meeting.waits.stream()
                .max(
                    Comparator.comparing((Wait wait) -> wait.overdue(patience.stall(), patience))
                        .thenComparing(wait -> wait.strength() == Wait.Strength.SURE)
                        .thenComparingLong(Wait::age)));
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.hang.WaitPoint.Type;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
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
public final class HangRules {
  private final Timeouts timeouts;
  private final WaitGraph graph;
  private final Departures departures;
  private final List<RootCause> roots = new ArrayList<>();
  private final Map<WaitPoint, Optional<Wait>> longest = new HashMap<>();
  private final Set<WaitPoint> judged = new HashSet<>();
  private final Map<MatchedSequence, Boolean> stoppedTogether = new HashMap<>();
  private final Map<MatchedSequence, Boolean> hidesPartner = new HashMap<>();
  private final Map<JobRank, Headway> headway = new HashMap<>();

  private HangRules(Job job, WaitGraph graph, Departures departures) {
    this.graph = graph;
    timeouts = job.timeouts();
    this.departures = departures;
  }

  /** The faults that hold the job up, each end of the graph apart. */
  static List<RootCause> find(Job job, WaitGraph graph) {
    OperationWaits operations = new OperationWaits(job, graph);
    List<WaitPoint> points = new ArrayList<>(operations.points());
    points.addAll(new JoinWaits(job, graph).points());
    HangRules found = new HangRules(job, graph, new Departures(job, graph, operations, points));
    points.removeIf(point -> point.waits.isEmpty());
    found.addCauses(job);
    points.forEach(found::addOutsiders);
    GraphEnds.of(points, false).forEach(found::addSink);
    return found.roots;
  }

  /** Ranks that went together are one fault, and one search tells whether anyone minds. */
  private void addCauses(Job job) {
    List<RootCause> causes = new ArrayList<>();
    for (JobRank member : job.members()) {
      if (graph.cause(member) != null) {
        RootCause root = root(graph.cause(member).kind(), member);
        graph.awaitedAt(member).stream()
            .filter(point -> !point.waits.isEmpty())
            .forEach(root.points::add);
        causes.stream()
            .filter(other -> other.kind == root.kind && together(other, graph.cause(member)))
            .findFirst()
            .ifPresentOrElse(other -> other.merge(root), () -> causes.add(root));
      }
    }
    causes.stream().filter(this::missed).forEach(roots::add);
  }

  private boolean together(RootCause root, Departure gone) {
    Departure other = graph.cause(root.members.iterator().next());
    boolean silent = gone.how() == Departure.How.SILENT && other.how() == Departure.How.SILENT;
    boolean shared =
        graph.awaitedAt(gone.member()).stream()
            .anyMatch(m -> m.type != Type.BEHIND && root.points.contains(m));
    boolean unawaited =
        graph.awaitedAt(gone.member()).stream().noneMatch(WaitPoint::accuses)
            || root.points.stream().noneMatch(WaitPoint::accuses);
    boolean wholeHost =
        other.member().node() == gone.member().node()
            && gone.how() == Departure.How.KILLED
            && other.how() == gone.how();
    return silent
        || shared
        || (unawaited || wholeHost) && Math.abs(other.aligned() - gone.aligned()) < Timeouts.SECOND;
  }

  /** Whether anyone is seen to wait for ranks that are gone. A finished job ends in any order. */
  private boolean missed(RootCause root) {
    Departure gone = graph.cause(root.members.iterator().next());
    boolean silent = gone.how() == Departure.How.SILENT;
    boolean inferred = false;
    boolean awaited = false;
    for (JobRank member : WaitGraph.ranks(root.upstream())) {
      for (Wait wait : graph.waits(member)) {
        boolean seen =
            wait.strength() != Wait.Strength.INFERRED || wait.point().type == Type.TRANSFER;
        if (seen && (!silent || stuck(wait))) {
          return true;
        }
        awaited = true;
        inferred |= !wait.member().exitedCleanly() && !wait.member().closedAll();
      }
    }
    if (gone.still() >= timeouts.stall() && !silent || root.kind == Kind.EARLY_EXIT) {
      return false;
    }
    long outlived = departures.outlivedByJob(gone);
    boolean unfinished =
        gone.how() == Departure.How.CRASHED || root.members.stream().anyMatch(departures::wasAhead);
    return !root.points.isEmpty() && departures.distressAfter(gone)
        || inferred && root.members.size() == 1 && departures.restKilledAfter(gone)
        || awaited && departures.restStoodStillAfter(gone)
        || inferred
            && (unfinished && outlived >= timeouts.stall() || outlived >= timeouts.silent());
  }

  /** Whether the rank has stood still in the wait, or has failed. */
  private boolean stuck(Wait wait) {
    Departure gone = departures.of(wait.member());
    return wait.member().still() >= timeouts.stall() || gone != null && gone.distressed();
  }

  /** Adds those missing from a wait point that are not in the graph. */
  private void addOutsiders(WaitPoint point) {
    if (!point.quitters.isEmpty() && overdue(point, Math.min(timeouts.stall(), Timeouts.SECOND))) {
      RootCause root = new RootCause(graph, Kind.EARLY_EXIT, true);
      root.members.addAll(point.quitters);
      root.points.add(point);
      roots.add(root);
    }
    boolean explained = point.missing.stream().anyMatch(member -> graph.cause(member) != null);
    if (!point.unlogged.isEmpty() && !explained && overdue(point, timeouts.stall())) {
      RootCause root = new RootCause(graph, Kind.INIT_STALL, true);
      root.unlogged.addAll(point.unlogged);
      root.points.add(point);
      roots.add(root);
    }
  }

  private void addSink(List<WaitNode> sink) {
    if (sink.size() > 1) {
      addKnot(sink);
    } else if (sink.get(0) instanceof WaitGraph.RankNode node) {
      addMember(node.member);
    } else if (sink.get(0) instanceof WaitPoint point) {
      addDeadEnd(point);
    }
  }

  /** A wait point at which nobody can be named as missing. */
  private void addDeadEnd(WaitPoint point) {
    if (!point.unlogged.isEmpty() || !point.quitters.isEmpty()) {
      return;
    }
    long limit = point.suspects.isEmpty() ? timeouts.setUp() : timeouts.stall();
    if (point.type != Type.BEHIND && overdue(point, limit)) {
      Kind kind =
          switch (point.type) {
            case CREATION -> Kind.INIT_STALL;
            case TRANSFER -> Kind.NETWORK_STALL;
            default -> Kind.MISSING_CALL;
          };
      RootCause root = new RootCause(graph, kind, false);
      root.points.add(point);
      root.unsure = point.guessed;
      roots.add(root);
    }
  }

  /** Ranks that all wait for one another. Only the sure waits among them can make a deadlock. */
  private void addKnot(List<WaitNode> knot) {
    List<List<WaitNode>> ends = GraphEnds.of(knot, true);
    List<List<WaitNode>> cycles = ends.stream().filter(end -> end.size() > 1).toList();
    if (!cycles.isEmpty()) {
      cycles.forEach(this::addCycle);
      return;
    }
    Optional<JobRank> first =
        WaitGraph.ranks(ends.stream().map(end -> end.get(0)).toList()).stream()
            .filter(member -> awaitedSince(member) < Long.MAX_VALUE)
            .min(
                Comparator.comparing((JobRank member) -> !surelyAwaited(member))
                    .thenComparingLong(this::awaitedSince));
    if (first.isPresent()
        && graph.waits(first.get()).stream()
            .noneMatch(wait -> wait.point().type == Type.TRANSFER)) {
      addMember(first.get());
    } else {
      addTransfers(points(knot));
    }
  }

  private boolean surelyAwaited(JobRank member) {
    return graph.awaitedAt(member).stream()
        .filter(WaitPoint::accuses)
        .flatMap(point -> longest(point).stream())
        .anyMatch(wait -> wait.strength() == Wait.Strength.SURE);
  }

  private long awaitedSince(JobRank member) {
    return graph.awaitedAt(member).stream()
        .filter(WaitPoint::accuses)
        .flatMap(point -> longest(point).stream())
        .mapToLong(wait -> wait.member().aligned(wait.since()))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  private static List<WaitPoint> points(List<WaitNode> nodes) {
    return nodes.stream().filter(WaitPoint.class::isInstance).map(WaitPoint.class::cast).toList();
  }

  private void addCycle(List<WaitNode> cycle) {
    List<WaitPoint> points = points(cycle);
    Set<JobRank> members = new LinkedHashSet<>();
    WaitGraph.ranks(cycle).stream()
        .sorted(Comparator.comparingInt(member -> member.rank()))
        .forEach(members::add);
    boolean connecting = connecting(points);
    long limit = connecting ? timeouts.setUp() : timeouts.stall();
    if (points.stream().noneMatch(point -> overdue(point, limit))
        || members.stream().anyMatch(member -> !heldSince(member, timeouts.stall()))) {
      return;
    }
    WaitPoint creation =
        points.stream()
            .filter(point -> point.type == Type.CREATION)
            .max(Comparator.comparingInt(point -> point.waits.size()))
            .orElse(null);
    boolean onlyCreations = points.stream().allMatch(point -> point.type == Type.CREATION);
    // A few ranks that went elsewhere while most wait to create a communicator did not join it.
    boolean strays =
        creation != null && 2 * creation.waits.size() >= members.size() + (onlyCreations ? 1 : 0);
    RootCause root =
        new RootCause(
            graph,
            connecting
                ? Kind.NETWORK_STALL
                : strays || onlyCreations ? Kind.INIT_STALL : Kind.DEADLOCK,
            !connecting);
    if (strays) {
      members.retainAll(Set.copyOf(creation.missing));
    }
    root.members.addAll(members);
    root.points.addAll(strays ? List.of(creation) : points);
    roots.add(root);
  }

  /** Sends and receives with unknown peers may well be each other's, and merely slow to connect. */
  private static boolean connecting(List<WaitPoint> points) {
    if (points.stream().anyMatch(point -> point.type != Type.UNADDRESSED)) {
      return false;
    }
    List<OpenCalls.Unaddressed> calls =
        points.stream()
            .flatMap(point -> point.waiters().get(0).state().host().unaddressed().stream())
            .toList();
    return calls.stream().anyMatch(call -> call.sends() > 0)
        && calls.stream().anyMatch(call -> call.receives() > 0);
  }

  /** Whether the rank is gone, or has been held for so long that it cannot be passing through. */
  private boolean heldSince(JobRank member, long limit) {
    boolean kernels = member.state().gpu().seen();
    long moved =
        kernels
            ? Math.max(member.state().gpu().lastReport(), member.state().transfers().lastMoved())
            : member.state().lastCall();
    return departures.of(member) != null
        || member.until() - moved >= limit
            && graph.waits(member).stream()
                .allMatch(wait -> wait.strength() != Wait.Strength.SURE || wait.age() >= limit);
  }

  private void addTransfers(List<WaitPoint> points) {
    RootCause root = new RootCause(graph, Kind.NETWORK_STALL, false);
    boolean overdue = false;
    for (WaitPoint point : points) {
      if (point.type == Type.TRANSFER && !point.waits.isEmpty() && judged.add(point)) {
        root.points.add(point);
        root.members.addAll(point.waiters());
        boolean running =
            point.sequence.participants().stream()
                .anyMatch(participant -> participant.running() != null);
        overdue |= overdue(point, running ? timeouts.stall() : timeouts.setUp());
      }
    }
    boolean held = root.members.stream().allMatch(member -> heldSince(member, timeouts.stall()));
    if (overdue
        && held
        && root.waits().stream()
            .allMatch(
                wait -> departures.of(wait.member()) != null || wait.age() >= timeouts.stall())) {
      root.unsure =
          root.points.stream()
              .anyMatch(
                  point ->
                      hidesPartner(point.sequence) || point.missing.size() > point.waits.size());
      roots.add(root);
    }
  }

  private void addMember(JobRank member) {
    if (graph.cause(member) != null) {
      return;
    }
    List<WaitPoint> accusing =
        graph.awaitedAt(member).stream()
            .filter(point -> point.accuses() && !point.waits.isEmpty())
            .toList();
    if (accusing.isEmpty()) {
      addTransfers(graph.awaitedAt(member));
      return;
    }
    Departure gone = departures.of(member);
    boolean blamesOthers =
        gone != null && gone.how() == Departure.How.REMOTE_ERROR && !member.late();
    RootCause root = root(blamesOthers ? Kind.NETWORK_STALL : kind(member, accusing), member);
    root.accuses = !blamesOthers;
    root.unsure = blamesOthers;
    accusing.stream()
        .filter(
            point ->
                blamesOthers
                    ? overdue(point, timeouts.stall())
                    : keptWaiting(member, point, root.kind))
        .forEach(root.points::add);
    if (!root.points.isEmpty()) {
      weigh(root, member);
      roots.add(root);
    }
  }

  private static Kind kind(JobRank member, List<WaitPoint> accusing) {
    if (accusing.stream()
        .anyMatch(
            point ->
                participant(member, point)
                    .filter(participant -> participant.arrived() < participant.made())
                    .isPresent())) {
      return Kind.GPU_STALL;
    }
    if (accusing.stream().anyMatch(point -> point.type == Type.CREATION)
        || member.inCall() && !member.state().host().creations().isEmpty()) {
      return Kind.INIT_STALL;
    }
    boolean refused =
        accusing.stream()
            .flatMap(point -> participant(member, point).stream())
            .anyMatch(HangRules::shortOfRefusedCalls);
    return refused ? Kind.FAILED_CALL : Kind.MISSING_CALL;
  }

  /** Whether the rank made as many calls as a partner, and is behind only by those that failed. */
  private static boolean shortOfRefusedCalls(Participant participant) {
    OpenCalls.Failure failure = participant.member().state().host().failure().orElse(null);
    if (failure == null
        || participant.state() == null
        || failure.comm() != participant.comm().id()) {
      return false;
    }
    long attempts = participant.made() + participant.state().skipped();
    return participant.sequence().participants().stream()
        .anyMatch(
            other ->
                other.made() > participant.made()
                    && other.made() + other.state().skipped() <= attempts);
  }

  /** The rank's side of a wait point's sequence. */
  static Optional<Participant> participant(JobRank member, WaitPoint point) {
    return member.participants().stream()
        .filter(participant -> participant.sequence() == point.sequence)
        .findFirst();
  }

  /** Whether the rank has kept a wait point waiting for long, as seen on both sides' own clocks. */
  private boolean keptWaiting(JobRank member, WaitPoint point, Kind kind) {
    Wait wait = longest(point).orElseThrow();
    if (!wait.overdue(timeouts.stall(), timeouts)) {
      return false;
    }
    long limit = Math.min(timeouts.stall(), wait.age());
    long seenMissing = member.aligned(member.until()) - wait.member().aligned(wait.since());
    if (member.late() || departures.of(member) != null) {
      return member.late()
          || Math.min(seenMissing, member.still()) >= Math.min(limit, timeouts.settled());
    }
    // Until the communicator exists, its members share no moment to compare their clocks by.
    if (point.type != Type.CREATION && seenMissing < limit / 2) {
      return false;
    }
    if (kind == Kind.GPU_STALL) {
      return member.until() - member.state().gpu().lastReport() >= limit
          && participant(member, point)
              .map(
                  participant ->
                      participant.queued() == null
                          || member.until() - participant.queued().called() >= limit / 2)
              .orElse(true);
    }
    if (member.still() >= limit) {
      return true;
    }
    // It is busy elsewhere, as a pipeline stage is, so the wait must be long by the sequence's
    // standard.
    Participant participant =
        participant(member, point).filter(side -> side.made() > 1).orElse(null);
    long usual =
        participant == null
            ? timeouts.setUp()
            : Math.max(timeouts.stall(), 2 * participant.state().longestGap());
    return wait.age() >= usual
        && member.until() - participant(member, point).map(Participant::lastCall).orElse(0L)
            >= usual;
  }

  /** Marks a root whose rank may be blocked in an operation that looks complete. */
  private void weigh(RootCause root, JobRank member) {
    if (root.kind == Kind.GPU_STALL) {
      long queued = member.firstQueued();
      for (Participant participant : member.participants()) {
        boolean blind =
            participant.state() != null
                && participant.blindAt(participant.state().firstSince(queued) - 1);
        root.unsure |=
            blind
                && participant.sequence().participants().stream()
                    .limit(64)
                    .anyMatch(other -> other != participant && mayHold(other.member(), member));
        root.accuses &= !(blind && member.state().gpu().busy(participant.comm().id()));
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
        !graph.waits(partner).isEmpty()
            && graph.waits(partner).stream()
                .allMatch(wait -> graph.awaitedAt(member).contains(wait.point()));
    return !waitsOnlyForIt && !headway(partner).past(headway(member));
  }

  private Headway headway(JobRank member) {
    return headway.computeIfAbsent(member, Headway::of);
  }

  /** Whether something suggests that one of the rank's last operations never ended. */
  private boolean mayBeHeld(JobRank member, RootCause root) {
    Participant last = member.lastParticipant().orElse(null);
    for (Participant participant : member.participants()) {
      boolean open =
          participant.blindAt(participant.made() - 1)
              && last.lastCall() - participant.lastCall() < Timeouts.SECOND
              && root.points.stream().noneMatch(point -> point.sequence == participant.sequence());
      if (open
          && (stoppedTogether(participant.sequence())
              || participant == last
                  && (hidesPartner(participant.sequence()) || peerStoppedToo(participant)))) {
        return true;
      }
    }
    return false;
  }

  /** Had a large message got through, the rank at its other end would have gone on. */
  private boolean peerStoppedToo(Participant own) {
    return !own.sequence().collective()
        && own.sequence().participants().stream()
            .allMatch(
                participant ->
                    graph.waits(participant.member()).isEmpty()
                        && !participant.member().exitedCleanly()
                        && participant.member().lastParticipant().orElse(null) == participant
                        && !participant.eager(participant.made() - 1));
  }

  /** Whether its last call was a send or a receive whose peer is not known. */
  private static boolean unpaired(JobRank member) {
    Operation last = member.state().lastOperation().orElse(null);
    return last != null
        && last.kind().pointToPoint()
        && member.state().comms().stream()
            .anyMatch(comm -> comm.id() == last.comm() && comm.has(CommState.Trait.UNPAIRED));
  }

  private boolean hidesPartner(MatchedSequence sequence) {
    return hidesPartner.computeIfAbsent(
        sequence,
        key ->
            sequence.unlogged() > 0
                || sequence.participants().stream()
                    .anyMatch(participant -> !participant.certain()));
  }

  /** Most of a sequence's ranks seldom go missing at once, unless its last operation holds them. */
  private boolean stoppedTogether(MatchedSequence sequence) {
    return stoppedTogether.computeIfAbsent(
        sequence,
        key ->
            2
                    * sequence.participants().stream()
                        .filter(participant -> missingElsewhere(participant.member(), sequence))
                        .count()
                > Math.max(2, sequence.participants().size()));
  }

  private boolean missingElsewhere(JobRank member, MatchedSequence sequence) {
    return graph.waits(member).isEmpty()
        && graph.awaitedAt(member).stream()
            .anyMatch(
                point -> point.accuses() && point.sequence != sequence && !point.waits.isEmpty());
  }

  private RootCause root(Kind kind, JobRank member) {
    RootCause root = new RootCause(graph, kind, true);
    root.members.add(member);
    return root;
  }

  private boolean overdue(WaitPoint point, long limit) {
    return longest(point).filter(wait -> wait.overdue(limit, timeouts)).isPresent();
  }

  /** The wait that proves most: one that is overdue, else one that is sure, else the oldest. */
  private Optional<Wait> longest(WaitPoint point) {
    return longest.computeIfAbsent(
        point,
        key ->
            point.waits.stream()
                .max(
                    Comparator.comparing((Wait wait) -> wait.overdue(timeouts.stall(), timeouts))
                        .thenComparing(wait -> wait.strength() == Wait.Strength.SURE)
                        .thenComparingLong(Wait::age)));
  }
}

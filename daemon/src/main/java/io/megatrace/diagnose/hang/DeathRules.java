package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Decides whether the ranks that went first did harm. A finished job ends in any order. */
final class DeathRules {
  private final WaitGraph graph;
  private final Departures departures;
  private final Timeouts timeouts;
  private final RootCause root;
  private final Departure gone;

  /** The waits of all that wait for the ranks, directly or not. */
  private final List<Wait> waits;

  private DeathRules(List<Departure> together, WaitGraph graph) {
    this.graph = graph;
    departures = graph.departures();
    timeouts = graph.timeouts();
    gone = together.get(0);
    List<JobRank> members = together.stream().map(Departure::member).toList();
    List<WaitPoint> points =
        members.stream()
            .flatMap(member -> graph.awaitedAt(member).stream())
            .filter(point -> !point.waits().isEmpty())
            .toList();
    root = RootCause.of(Rule.AWAITED_WHEN_GONE, members, points);
    waits =
        WaitGraph.ranks(graph.upstream(root)).stream()
            .flatMap(member -> graph.waits(member).stream())
            .toList();
  }

  static List<RootCause> find(WaitGraph graph) {
    List<Wave> waves = new ArrayList<>();
    for (JobRank member : graph.job().members()) {
      Departure cause = graph.cause(member);
      if (cause != null) {
        Wave wave = waves.stream().filter(each -> each.takes(cause)).findFirst().orElse(null);
        if (wave == null) {
          wave = new Wave(graph);
          waves.add(wave);
        }
        wave.add(cause);
      }
    }
    return waves.stream()
        .flatMap(wave -> new DeathRules(wave.gone, graph).judge().stream())
        .toList();
  }

  private Optional<RootCause> judge() {
    return Optional.ofNullable(rule())
        .map(rule -> RootCause.of(rule, root.members(), root.points()).called(gone.kind(timeouts)));
  }

  private Rule rule() {
    if (departures.diedFirst(gone)) {
      return Rule.DIED_FIRST;
    }
    if (waits.stream().anyMatch(this::seenWaiting)) {
      return Rule.AWAITED_WHEN_GONE;
    }
    // With no wait in sight, an orderly end is how healthy jobs end too.
    if (gone.kind(timeouts) == FindingKind.EARLY_EXIT) {
      return null;
    }
    List<JobRank> peers = peers();
    boolean leftUnfinished =
        peers.stream().anyMatch(peer -> !peer.exitedCleanly() && !peer.closedAll());
    boolean launcher =
        leftUnfinished && root.members().size() == 1 && departures.restKilledAfter(gone);
    // After a long rest it may be a watchdog that ends a rank, but not if its GPU had nothing to
    // do.
    if (gone.still() >= timeouts.stall() && gone.how() != Departure.How.SILENT) {
      return launcher && gone.how() == Departure.How.KILLED && gone.member().betweenCalls()
          ? Rule.LAUNCHER_KILLED_REST
          : null;
    }
    if (!peers.isEmpty() && departures.distressAfter(gone, graph::blamed)) {
      return Rule.PEERS_FAILED;
    }
    if (launcher) {
      return Rule.LAUNCHER_KILLED_REST;
    }
    if (!peers.isEmpty() && departures.restStoodStillAfter(gone)) {
      return Rule.PEERS_STOOD_STILL;
    }
    return leftUnfinished && outlivedByJob() ? Rule.OUTLIVED_BY_JOB : null;
  }

  /**
   * Those that may be held up by it; or the whole job, if it is seen to have gone between calls.
   */
  private List<JobRank> peers() {
    return gone.member().betweenCalls() && gone.how() != Departure.How.SILENT
        ? graph.job().members().stream().filter(member -> !graph.blamed(member)).toList()
        : waits.stream().map(Wait::member).toList();
  }

  /** A silent node may only have lost its daemon, so its peers must be stuck as well. */
  private boolean seenWaiting(Wait wait) {
    Departure own = departures.of(wait.member());
    return (wait.strength() != Wait.Strength.INFERRED || wait.inTransfer())
        && (gone.how() != Departure.How.SILENT
            || wait.member().still() >= timeouts.stall()
            || own != null && own.distressed());
  }

  private boolean outlivedByJob() {
    boolean inMidWork =
        gone.how() == Departure.How.CRASHED
            || gone.onGpu()
            || root.members().stream().anyMatch(departures::wasAhead);
    long outlived = departures.outlivedByJob(gone);
    return inMidWork && outlived >= timeouts.stall() || outlived >= timeouts.silent();
  }

  /** Ranks that went together, which are one fault. */
  private static final class Wave {
    private final WaitGraph graph;
    private final List<Departure> gone = new ArrayList<>();
    private final Set<WaitPoint> points = new HashSet<>();
    private boolean accused;

    Wave(WaitGraph graph) {
      this.graph = graph;
    }

    void add(Departure next) {
      gone.add(next);
      graph.awaitedAt(next.member()).stream()
          .filter(point -> point.type() != WaitPoint.Type.BEHIND && !point.waits().isEmpty())
          .forEach(points::add);
      accused |= !graph.accusing(next.member()).isEmpty();
    }

    boolean takes(Departure next) {
      Departure first = gone.get(0);
      List<WaitPoint> awaitedAt = graph.awaitedAt(next.member());
      boolean sameWay = next.how() == first.how();
      boolean wholeHost =
          sameWay
              && next.how() == Departure.How.KILLED
              && next.member().node() == first.member().node();
      boolean unawaited = !accused || awaitedAt.stream().noneMatch(WaitPoint::accuses);
      boolean atOnce = Math.abs(first.aligned() - next.aligned()) < Numbers.SECOND;
      return next.kind(graph.timeouts()) == first.kind(graph.timeouts())
          && (sameWay && next.how() == Departure.How.SILENT
              || awaitedAt.stream().anyMatch(points::contains)
              || atOnce && (unawaited || wholeHost));
    }
  }
}

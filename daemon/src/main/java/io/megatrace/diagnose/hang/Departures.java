package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.hang.Departure.How;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;

/**
 * Tells the ranks whose end stopped the job from those that ended because it had stopped.
 *
 * <p>Watchdogs end ranks that have waited, launchers end the survivors once one rank is gone, and
 * schedulers end all at once. So a cause goes first, goes while it is not itself waiting, and is
 * outlived by those who wait for it.
 */
final class Departures {
  /** The end of a killed process is known to about 100 ms. */
  private static final long SAME_MOMENT = 150 * Timeouts.MILLISECOND;

  private final Job job;
  private final WaitGraph graph;
  private final Timeouts timeouts;
  private final List<Departure> all = new ArrayList<>();
  private final Map<JobRank, Departure> byMember = new HashMap<>();
  private final Map<String, List<Departure>> byHost = new HashMap<>();
  private final Map<WaitPoint, LongSummaryStatistics> spans = new HashMap<>();
  private final List<Departure> causes = new ArrayList<>();
  private final Set<JobRank> ahead = new HashSet<>();
  private final Set<String> hostsAlive = new HashSet<>();
  private final Map<String, Long> lastSeenOn = new HashMap<>();
  private long lastSeen;
  private long lastAlive;
  private long lastCall;

  Departures(Job job, WaitGraph graph, OperationWaits operations, List<WaitPoint> points) {
    this.graph = graph;
    this.job = job;
    timeouts = job.timeouts();
    job.members().forEach(this::survey);
    all.sort(Comparator.comparingLong(Departure::aligned));
    if (all.isEmpty()) {
      return;
    }
    Set<JobRank> needed = needed(points);
    List<Departure> candidates =
        all.stream().filter(gone -> matters(gone, needed) && !victim(gone)).toList();
    candidates.stream()
        .filter(gone -> gone.how() == How.SILENT && silenceIsCause(gone))
        .forEach(causes::add);
    List<Departure> ended = candidates.stream().filter(gone -> gone.how() != How.SILENT).toList();
    if (causes.isEmpty() || !ended.isEmpty() && ended.get(0).aligned() < causes.get(0).aligned()) {
      causes.addAll(0, firstWave(ended));
    }
    causes.forEach(graph::blame);
    causes.addAll(ended.stream().filter(this::independent).toList());
    causes.forEach(this::markCause);
    causes.forEach(cause -> operations.strand(cause.member()));
    points.stream()
        .filter(point -> point.type == WaitPoint.Type.CREATION)
        .forEach(this::expectLostJoiners);
    followers();
  }

  /** The rank's departure, or null. */
  Departure of(JobRank member) {
    return byMember.get(member);
  }

  /** Whether the cause had made calls that others had yet to make, and so left them stuck. */
  boolean wasAhead(JobRank cause) {
    return ahead.contains(cause);
  }

  /** Whether other ranks failed or gave up after a cause. */
  boolean distressAfter(Departure cause) {
    return all.stream()
        .anyMatch(
            gone ->
                graph.cause(gone.member()) == null
                    && gone.distressed()
                    && gone.aligned() >= cause.aligned() - SAME_MOMENT);
  }

  /**
   * Whether all the others were killed together soon after a rank, as a launcher does on a death.
   * Ranks that finish with {@code _exit} look killed too, so one other is too few to show a
   * pattern.
   */
  boolean restKilledAfter(Departure cause) {
    LongSummaryStatistics ends = new LongSummaryStatistics();
    for (JobRank member : job.members()) {
      Departure gone = byMember.get(member);
      if (gone != cause) {
        if (gone == null || gone.how() != How.KILLED || member.closedAll()) {
          return false;
        }
        ends.accept(gone.aligned() - cause.aligned());
      }
    }
    return ends.getCount() >= (cause.ownError() ? 1 : 2)
        && ends.getMin() >= SAME_MOMENT
        && ends.getMax() - ends.getMin() < Math.min(ends.getMin(), 2 * SAME_MOMENT)
        && ends.getMax() < timeouts.stall();
  }

  /**
   * Whether it was killed, alone or with its whole host, and all the others, two at least, then
   * stood still with NCCL open. They lack no call if they had enqueued the same ones and were
   * waiting for their GPUs.
   */
  boolean restStoodStillAfter(Departure cause) {
    if (cause.how() != How.KILLED || cause.member().closedAll()) {
      return false;
    }
    String host = cause.member().node().host();
    long limit = Math.max(timeouts.stall(), Timeouts.SECOND);
    boolean wholeHost =
        !hostsAlive.contains(host) && lastSeenOn.get(host) - cause.aligned() < limit;
    int rest = 0;
    for (JobRank member : job.members()) {
      if (member != cause.member() && !(wholeHost && member.node().host().equals(host))) {
        long stood = Math.min(member.still(), member.aligned(member.until()) - cause.aligned());
        if (stood < limit || member.leftInOrder()) {
          return false;
        }
        rest++;
      }
    }
    return rest >= 2;
  }

  /** For how long the last rank was seen after a departure. */
  long outlivedByJob(Departure gone) {
    return lastSeen - gone.aligned();
  }

  private void survey(JobRank member) {
    Departure.of(member, graph, timeouts)
        .ifPresentOrElse(
            gone -> {
              all.add(gone);
              byMember.put(member, gone);
              byHost.computeIfAbsent(member.node().host(), host -> new ArrayList<>()).add(gone);
            },
            () -> {
              lastAlive = Math.max(lastAlive, member.aligned(member.until()));
              hostsAlive.add(member.node().host());
            });
    lastSeen = Math.max(lastSeen, member.aligned(member.until()));
    lastSeenOn.merge(member.node().host(), member.aligned(member.until()), Math::max);
    lastCall = Math.max(lastCall, member.aligned(member.state().lastCall()));
  }

  /** The ranks that have a part in something that others wait in. */
  private static Set<JobRank> needed(List<WaitPoint> points) {
    Set<JobRank> needed = new HashSet<>();
    for (WaitPoint point : points) {
      if (!point.waits.isEmpty() && point.type != WaitPoint.Type.BEHIND) {
        needed.addAll(point.missing);
      }
      if (point.type == WaitPoint.Type.TRANSFER) {
        point.sequence.participants().forEach(participant -> needed.add(participant.member()));
      }
    }
    return needed;
  }

  private boolean matters(Departure gone, Set<JobRank> needed) {
    if (gone.how() == How.REMOTE_ERROR) {
      return false;
    }
    boolean orderly =
        gone.how() == How.LEFT
            || gone.member().closedAll() && gone.how() != How.FAILED && !gone.distressed();
    return needed.contains(gone.member())
        || gone.how() == How.FAILED && !gone.member().state().host().creations().isEmpty()
        || !orderly && lastCall - gone.aligned() <= timeouts.stall();
  }

  /** Whether the rank had been kept waiting by others when it went. */
  private boolean victim(Departure gone) {
    JobRank member = gone.member();
    if (gone.how() != How.KILLED && gone.how() != How.FAILED && lostItsPartner(gone)) {
      return true;
    }
    long needed =
        gone.how() == How.FAILED ? Math.max(timeouts.stall(), Timeouts.SECOND) : timeouts.settled();
    if (gone.still() < needed || member.late()) {
      return member.late();
    }
    boolean timedOut = gone.how() == How.ABORTED || gone.still() >= timeouts.stall();
    for (Wait wait : graph.waits(member)) {
      boolean company = wait.point().waits.size() > 1 || member.state().gpu().seen();
      boolean sure = wait.strength() == Wait.Strength.SURE;
      if (timedOut && wait.strength() != Wait.Strength.WEAK
          || sure && company && !movedSince(wait, gone)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Whether the rank waited for one that was killed at about that time, and not by a launcher,
   * which spares no rank of a host. The plugin alone does not see the error that it then got.
   */
  private boolean lostItsPartner(Departure gone) {
    return graph.waits(gone.member()).stream()
        .filter(wait -> wait.strength() == Wait.Strength.SURE)
        .flatMap(wait -> wait.point().missing.stream().limit(8))
        .map(byMember::get)
        .anyMatch(
            other ->
                other != null
                    && other.how() == How.KILLED
                    && other.aligned() - gone.aligned() < timeouts.settled()
                    && lastSeenOn.get(other.member().node().host()) - other.aligned()
                        >= Timeouts.SECOND);
  }

  private boolean movedSince(Wait wait, Departure gone) {
    return wait.point().missing.stream()
        .limit(8)
        .anyMatch(
            other -> other.aligned(other.lastProgress()) > gone.aligned() - timeouts.settled() / 2);
  }

  /** From the start of the first wait for a rank to the end of the last, on the shared clock. */
  private LongSummaryStatistics span(JobRank member) {
    LongSummaryStatistics span = new LongSummaryStatistics();
    for (WaitPoint point : graph.awaitedAt(member)) {
      if (point.type != WaitPoint.Type.BEHIND) {
        span.combine(spans.computeIfAbsent(point, Departures::span));
      }
    }
    return span;
  }

  private static LongSummaryStatistics span(WaitPoint point) {
    LongSummaryStatistics span = new LongSummaryStatistics();
    for (Wait wait : point.waits) {
      span.accept(wait.member().aligned(wait.since()));
      span.accept(wait.member().aligned(wait.member().until()));
    }
    return span;
  }

  /** For how long the rank had already kept others waiting. */
  private long awaited(Departure gone) {
    LongSummaryStatistics span = span(gone.member());
    return span.getCount() == 0
        ? gone.still()
        : Math.min(gone.still(), gone.aligned() - span.getMin());
  }

  private long outlived(Departure gone) {
    LongSummaryStatistics span = span(gone.member());
    return (span.getCount() == 0 ? lastSeen : span.getMax()) - gone.aligned();
  }

  private boolean silenceIsCause(Departure gone) {
    return awaited(gone) < Math.max(timeouts.stall(), Timeouts.SECOND);
  }

  /** Whether the job was already hung on the rank, and its end is only part of the clearing up. */
  private boolean hungFirst(Departure gone) {
    long awaited = awaited(gone);
    long outlived = outlived(gone) + (gone.ownError() ? SAME_MOMENT : 0);
    if (gone.how() == How.FAILED || awaited < timeouts.settled()) {
      return false;
    }
    if (outlived < 0 || awaited + outlived < timeouts.stall()) {
      return outlived < 0;
    }
    if (gone.how() != How.KILLED && awaited < timeouts.stall()) {
      return false;
    }
    if (all.stream()
        .anyMatch(
            other ->
                other.how() == How.REMOTE_ERROR
                    && other.still() < Timeouts.SECOND
                    && !other.member().late())) {
      return false;
    }
    boolean survivors = lastAlive - gone.aligned() >= outlived;
    return outlived < (survivors ? Math.min(awaited, timeouts.stall()) : awaited);
  }

  private List<Departure> firstWave(List<Departure> ended) {
    if (ended.isEmpty()) {
      return List.of();
    }
    Departure first = ended.get(0);
    List<Departure> crashed = crashedFirst(ended);
    if (!crashed.isEmpty() && !hungFirst(crashed.get(0))) {
      return crashed;
    }
    List<Departure> wave =
        ended.stream()
            .filter(
                gone -> gone.how() == first.how() && gone.aligned() - first.aligned() < SAME_MOMENT)
            .toList();
    return !hungFirst(first) && standsOut(wave) ? wave : List.of();
  }

  /**
   * The few that failed by themselves while others waited for them alone, if all else that went in
   * that moment was killed. A launcher can kill the survivors so soon that their ends, which are
   * dated by the last sign of life, seem to be no later.
   */
  private List<Departure> crashedFirst(List<Departure> ended) {
    long first = ended.get(0).aligned();
    List<Departure> own =
        ended.stream()
            .filter(gone -> gone.how() != How.KILLED && gone.aligned() - first < SAME_MOMENT)
            .toList();
    if (own.isEmpty()
        || 2 * own.size() > job.members().size()
        || !own.stream().allMatch(gone -> gone.ownError() && !graph.surelyWaits(gone.member()))) {
      return List.of();
    }
    Set<JobRank> members = new HashSet<>();
    Set<WaitPoint> points = new HashSet<>();
    for (Departure gone : own) {
      members.add(gone.member());
      points.addAll(graph.awaitedAt(gone.member()));
    }
    points.removeIf(point -> !point.surelyHolds() || !members.containsAll(point.missing));
    boolean awaited =
        members.stream()
            .allMatch(member -> graph.awaitedAt(member).stream().anyMatch(points::contains));
    return awaited ? own : List.of();
  }

  /** Whether the ranks went clearly before the rest, and not as part of the whole job's end. */
  private boolean standsOut(List<Departure> wave) {
    Departure last = wave.get(wave.size() - 1);
    if (lastAlive - last.aligned() >= Math.min(timeouts.stall(), Timeouts.SECOND)) {
      return true;
    }
    if (2 * wave.size() > job.members().size()) {
      return last.how() == How.LEFT && outlived(last) >= timeouts.stall();
    }
    if (last.how() == How.FAILED
        || outlivedByJob(last) >= Math.max(timeouts.stall(), Timeouts.SECOND)) {
      return true;
    }
    if (last.how() != How.KILLED) {
      return outlivedByJob(last) >= SAME_MOMENT;
    }
    Set<Departure> first = Set.copyOf(wave);
    long[] rest =
        job.members().stream()
            .filter(member -> byMember.get(member) == null || !first.contains(byMember.get(member)))
            .mapToLong(member -> member.aligned(member.until()) - last.aligned())
            .filter(after -> after > -SAME_MOMENT)
            .sorted()
            .toArray();
    if (rest.length == 0) {
      return false;
    }
    long usual = rest[rest.length / 2];
    long margin = wave.size() == 1 ? SAME_MOMENT : Timeouts.SECOND;
    return usual >= margin && (distressAfter(last) || rest[0] >= margin && 2 * rest[0] >= usual);
  }

  /** A later end is a fault of its own if no launcher can have caused it. */
  private boolean independent(Departure gone) {
    return !causes.isEmpty()
        && graph.cause(gone.member()) == null
        && gone.how() != How.ABORTED
        && (hostsAlive.contains(gone.member().node().host()) || wentAlone(gone))
        && graph.waits(gone.member()).isEmpty()
        && graph.awaitedAt(gone.member()).stream()
            .anyMatch(
                point ->
                    point.accuses()
                        && point.missing.stream()
                            .limit(64)
                            .noneMatch(other -> graph.cause(other) != null))
        && outlived(gone) >= timeouts.stall();
  }

  /** Whether the rest of its host, causes apart, lived on for long, though not for good. */
  private boolean wentAlone(Departure gone) {
    String host = gone.member().node().host();
    long later = gone.aligned() + Math.max(timeouts.stall(), Timeouts.SECOND);
    return lastSeenOn.get(host) >= later
        && byHost.get(host).stream()
            .allMatch(
                other ->
                    other == gone
                        || graph.cause(other.member()) != null
                        || other.aligned() >= later);
  }

  private void markCause(Departure cause) {
    JobRank member = cause.member();
    graph.blame(cause);
    if (graph.surelyWaits(member)) {
      ahead.add(member);
    }
    graph.dropWaits(member);
  }

  /** A creation that all had joined still cannot end without one of them. */
  private void expectLostJoiners(WaitPoint point) {
    for (Departure cause : point.waits.isEmpty() ? List.<Departure>of() : causes) {
      JobRank member = cause.member();
      boolean joined =
          member.state().host().creations().stream().anyMatch(begin -> begin.comm() == point.comm);
      if (joined) {
        point.expect(member);
      }
    }
  }

  /** Ranks that went after the first cause, without a wait of their own, went because of it. */
  private void followers() {
    if (causes.isEmpty()) {
      return;
    }
    Departure first = causes.get(0);
    WaitPoint after = new WaitPoint(graph, WaitPoint.Type.BEHIND, 0, new Awaited.Nothing());
    after.expect(first.member());
    for (Departure gone : all) {
      JobRank member = gone.member();
      boolean later =
          gone.aligned() >= first.aligned() - SAME_MOMENT || gone.how() == How.REMOTE_ERROR;
      long gap = gone.aligned() - first.aligned();
      // One that was killed only long afterwards is judged as it was while it lived.
      boolean involved =
          gone.distressed()
              || !graph.awaitedAt(member).isEmpty()
                  && awaited(gone) - gap < timeouts.settled()
                  && (gone.how() != How.KILLED || awaited(gone) < timeouts.stall());
      if (graph.cause(member) == null && graph.waits(member).isEmpty() && later && involved) {
        graph.await(member, after, Wait.Strength.INFERRED, gone.time());
      }
    }
  }
}

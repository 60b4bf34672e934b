package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Tells the ranks whose end stopped the job from those that ended because it had stopped.
 *
 * <p>Watchdogs end ranks that have waited, launchers end the survivors once one rank is gone, and
 * schedulers end all at once. So a cause goes first, goes while it is not itself waiting, and is
 * outlived by those who wait for it.
 */
final class Causes {
  private final WaitGraph seen;
  private final Departures departures;
  private final Timeouts timeouts;
  private final int ranks;

  private Causes(WaitGraph seen, Departures departures) {
    this.seen = seen;
    this.departures = departures;
    timeouts = seen.timeouts();
    ranks = seen.job().members().size();
  }

  /** The departures that are causes, the first wave first. */
  static List<Departure> among(Departures departures, WaitGraph seen) {
    return departures.all().isEmpty() ? List.of() : new Causes(seen, departures).choose();
  }

  private List<Departure> choose() {
    Set<JobRank> needed = needed();
    List<Departure> causes = new ArrayList<>();
    List<Departure> ended = new ArrayList<>();
    // A connection that had broken before a rank ended was not broken by its end.
    long cutOffAt =
        departures.all().stream()
            .filter(Departure::cutOff)
            .mapToLong(Departure::aligned)
            .min()
            .orElse(Long.MAX_VALUE);
    for (Departure gone : departures.all()) {
      if (!matters(gone, needed) || victim(gone) || gone.aligned() - Numbers.SECOND > cutOffAt) {
        continue;
      }
      if (gone.how() != Departure.How.SILENT) {
        ended.add(gone);
      } else if (departures.awaited(gone) < timeouts.clearly()) {
        causes.add(gone);
      }
    }
    if (!ended.isEmpty()
        && (causes.isEmpty() || ended.get(0).aligned() < causes.get(0).aligned())) {
      causes.addAll(0, firstWave(ended));
    }
    Set<JobRank> first = causes.stream().map(Departure::member).collect(Collectors.toSet());
    ended.stream()
        .filter(gone -> !first.isEmpty() && independent(gone, first))
        .forEach(causes::add);
    return causes;
  }

  /** The ranks that have a part in something that others wait in. */
  private Set<JobRank> needed() {
    Set<JobRank> needed = new HashSet<>();
    for (WaitPoint point : seen.points()) {
      if (point.type() != WaitPoint.Type.BEHIND) {
        needed.addAll(point.missing());
      }
      if (point.type() == WaitPoint.Type.TRANSFER) {
        point.sequence().participants().forEach(side -> needed.add(side.member()));
      }
    }
    return needed;
  }

  private boolean matters(Departure gone, Set<JobRank> needed) {
    if (gone.how() == Departure.How.REMOTE_ERROR) {
      return false;
    }
    boolean orderly =
        gone.how() == Departure.How.LEFT || gone.member().closedAll() && !gone.distressed();
    return needed.contains(gone.member())
        || gone.how() == Departure.How.FAILED && !gone.member().state().host().creations().isEmpty()
        || !orderly && departures.callsAfter(gone) <= timeouts.stall();
  }

  /** Whether the rank had been kept waiting by others when it went. */
  private boolean victim(Departure gone) {
    JobRank member = gone.member();
    boolean failed = gone.how() == Departure.How.FAILED;
    if (gone.how() != Departure.How.KILLED && !failed && lostItsPartner(gone)) {
      return true;
    }
    if (member.late() || gone.still() < (failed ? timeouts.clearly() : timeouts.settled())) {
      return member.late();
    }
    boolean timedOut = gone.how() == Departure.How.ABORTED || gone.still() >= timeouts.stall();
    for (Wait wait : seen.waits(member)) {
      boolean company = wait.point().waits().size() > 1 || member.gpuSeen();
      if (timedOut && wait.strength() != Wait.Strength.WEAK
          || wait.sure() && company && !movedSince(wait, gone)) {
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
    return seen.waits(gone.member()).stream()
        .filter(Wait::sure)
        .flatMap(wait -> wait.point().missing().stream().limit(Criteria.PARTNERS_ASKED))
        .map(departures::of)
        .anyMatch(
            other ->
                other != null
                    && other.how() == Departure.How.KILLED
                    && other.aligned() - gone.aligned() < timeouts.settled()
                    && departures.outlivedOnHost(other) >= Numbers.SECOND);
  }

  private boolean movedSince(Wait wait, Departure gone) {
    long since = gone.aligned() - timeouts.settled() / 2;
    return wait.point().missing().stream()
        .limit(Criteria.PARTNERS_ASKED)
        .anyMatch(other -> other.aligned(other.lastProgress()) > since);
  }

  private List<Departure> firstWave(List<Departure> ended) {
    Departure first = ended.get(0);
    List<Departure> atOnce =
        ended.stream()
            .filter(gone -> gone.aligned() - first.aligned() < Criteria.SAME_MOMENT)
            .toList();
    if (atOnce.stream().anyMatch(departures::diedFirst)) {
      return atOnce.stream().filter(departures::diedFirst).toList();
    }
    List<Departure> crashed = crashedFirst(atOnce);
    if (!crashed.isEmpty() && !hungFirst(crashed.get(0))) {
      return crashed;
    }
    List<Departure> wave = atOnce.stream().filter(gone -> gone.how() == first.how()).toList();
    return !hungFirst(first) && standsOut(wave) ? wave : List.of();
  }

  /** Whether the job was already hung on the rank, and its end is only part of the clearing up. */
  private boolean hungFirst(Departure gone) {
    long awaited = departures.awaited(gone);
    long outlived = departures.outlived(gone) + (gone.ownError() ? Criteria.SAME_MOMENT : 0);
    if (gone.how() == Departure.How.FAILED || awaited < timeouts.settled()) {
      return false;
    }
    if (outlived < 0 || awaited + outlived < timeouts.stall()) {
      return outlived < 0;
    }
    if (gone.how() != Departure.How.KILLED && awaited < timeouts.stall()
        || departures.all().stream().anyMatch(Causes::surprised)) {
      return false;
    }
    boolean survivors = departures.outlivedBySurvivors(gone) >= outlived;
    return outlived < (survivors ? Math.min(awaited, timeouts.stall()) : awaited);
  }

  /** Whether NCCL told the rank of another's failure while it was still at work. */
  private static boolean surprised(Departure gone) {
    return gone.how() == Departure.How.REMOTE_ERROR
        && gone.still() < Numbers.SECOND
        && !gone.member().late();
  }

  /**
   * The few that failed by themselves while others waited for them alone, if all else that went in
   * that moment was killed. A launcher can kill the survivors so soon that their ends, which are
   * dated by the last sign of life, seem to be no later.
   */
  private List<Departure> crashedFirst(List<Departure> atOnce) {
    List<Departure> own =
        atOnce.stream().filter(gone -> gone.how() != Departure.How.KILLED).toList();
    if (2 * own.size() > ranks
        || !own.stream().allMatch(gone -> gone.ownError() && !seen.surelyWaits(gone.member()))) {
      return List.of();
    }
    Set<JobRank> members = own.stream().map(Departure::member).collect(Collectors.toSet());
    Set<WaitPoint> points = new HashSet<>();
    members.forEach(member -> points.addAll(seen.awaitedAt(member)));
    points.removeIf(point -> !point.surelyHolds() || !members.containsAll(point.missing()));
    boolean awaited =
        members.stream()
            .allMatch(member -> seen.awaitedAt(member).stream().anyMatch(points::contains));
    return awaited ? own : List.of();
  }

  /** Whether the ranks went clearly before the rest, and not as part of the whole job's end. */
  private boolean standsOut(List<Departure> wave) {
    Departure last = wave.get(wave.size() - 1);
    if (departures.outlivedBySurvivors(last) >= timeouts.brief()) {
      return true;
    }
    if (2 * wave.size() > ranks) {
      boolean exited = last.how() == Departure.How.LEFT || last.how() == Departure.How.CRASHED;
      return exited && departures.outlived(last) >= timeouts.stall();
    }
    if (last.how() == Departure.How.FAILED
        || departures.outlivedByJob(last) >= timeouts.clearly()) {
      return true;
    }
    return last.how() == Departure.How.KILLED
        ? killedBeforeTheRest(wave)
        : departures.outlivedByJob(last) >= Criteria.SAME_MOMENT;
  }

  /** Whether the rest failed later, or ended later and close together, as a launcher ends them. */
  private boolean killedBeforeTheRest(List<Departure> wave) {
    Departure last = wave.get(wave.size() - 1);
    Set<JobRank> first = wave.stream().map(Departure::member).collect(Collectors.toSet());
    long[] rest =
        seen.job().members().stream()
            .filter(member -> !first.contains(member))
            .mapToLong(member -> member.aligned(member.until()) - last.aligned())
            .filter(after -> after > -Criteria.SAME_MOMENT)
            .sorted()
            .toArray();
    if (rest.length == 0) {
      return false;
    }
    long usual = rest[rest.length / 2];
    long margin = wave.size() == 1 ? Criteria.SAME_MOMENT : Numbers.SECOND;
    return usual >= margin
        && (departures.distressAfter(last, any -> false)
            || rest[0] >= margin && 2 * rest[0] >= usual);
  }

  /** A later end is a fault of its own if no launcher can have caused it. */
  private boolean independent(Departure gone, Set<JobRank> first) {
    JobRank member = gone.member();
    return !first.contains(member)
        && gone.how() != Departure.How.ABORTED
        && (departures.hostSurvives(gone) || wentAlone(gone, first))
        && seen.waits(member).isEmpty()
        && seen.accusing(member).stream()
            .anyMatch(
                at ->
                    at.missing().stream().limit(Criteria.PARTNERS_ASKED).noneMatch(first::contains))
        && departures.outlived(gone) >= timeouts.stall();
  }

  /** Whether the rest of its host, causes apart, lived on for long, though not for good. */
  private boolean wentAlone(Departure gone, Set<JobRank> first) {
    return departures.outlivedOnHost(gone) >= timeouts.clearly()
        && departures.onHostOf(gone).stream()
            .filter(other -> other != gone && !first.contains(other.member()))
            .allMatch(other -> other.aligned() - gone.aligned() >= timeouts.clearly());
  }
}

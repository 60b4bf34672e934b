package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Which ranks have gone, and when: before or after the others, and those who waited for them. */
public final class Departures {
  /**
   * The waits for a rank that has gone, as they were seen.
   *
   * @param before for how long it had already kept others waiting
   * @param after for how long they, or else the job, were seen after it
   */
  private record Waited(long before, long after) {}

  private final Job job;
  private final Timeouts timeouts;
  private final List<Departure> all = new ArrayList<>();
  private final Map<JobRank, Departure> byMember = new HashMap<>();
  private final Map<String, List<Departure>> byHost = new HashMap<>();
  private final Map<Departure, Waited> waited = new HashMap<>();
  private final Set<JobRank> ahead = new HashSet<>();
  private final Set<String> hostsAlive = new HashSet<>();
  private final Map<String, Long> lastSeenOn = new HashMap<>();
  private final Departure diedFirst;
  private long lastSeen;
  private long lastAlive;
  private long lastCall;

  /** Takes the graph of the waits that were seen, before any departure has a part in it. */
  Departures(WaitGraph seen) {
    job = seen.job();
    timeouts = job.timeouts();
    job.members().forEach(member -> survey(member, seen));
    all.sort(Comparator.comparingLong(Departure::aligned));
    Map<WaitPoint, LongSummaryStatistics> spans = new HashMap<>();
    all.forEach(gone -> waited.put(gone, waited(gone, seen, spans)));
    diedFirst = crashedUnawaited(seen).orElseGet(() -> aMomentBeforeTheRest(seen));
  }

  /** The rank's departure, or null. */
  public Departure of(JobRank member) {
    return byMember.get(member);
  }

  /** The earliest first. */
  List<Departure> all() {
    return all;
  }

  /** Whether the rank had made calls that others had yet to make, and so left them stuck. */
  boolean wasAhead(JobRank member) {
    return ahead.contains(member);
  }

  /**
   * Whether it died so shortly before all the rest that the other rules take them to end together.
   */
  boolean diedFirst(Departure gone) {
    return gone == diedFirst;
  }

  /** For how long the rank had already kept others waiting. */
  long awaited(Departure gone) {
    return waited.get(gone).before();
  }

  /** For how long those who waited for it were seen afterwards. */
  long outlived(Departure gone) {
    return waited.get(gone).after();
  }

  /** For how long the last rank was seen afterwards. */
  long outlivedByJob(Departure gone) {
    return lastSeen - gone.aligned();
  }

  /** The same of the ranks that never went. */
  long outlivedBySurvivors(Departure gone) {
    return lastAlive - gone.aligned();
  }

  /** The same of the ranks on its host. */
  long outlivedOnHost(Departure gone) {
    return lastSeenOn.get(gone.host()) - gone.aligned();
  }

  /** For how long the job went on making calls. */
  long callsAfter(Departure gone) {
    return lastCall - gone.aligned();
  }

  /** Whether some rank of its host never went. */
  boolean hostSurvives(Departure gone) {
    return hostsAlive.contains(gone.host());
  }

  /** All that went on its host. */
  List<Departure> onHostOf(Departure gone) {
    return byHost.get(gone.host());
  }

  /** Whether other ranks, causes apart, failed or gave up after it. */
  boolean distressAfter(Departure cause, Predicate<JobRank> isCause) {
    return all.stream()
        .anyMatch(
            gone ->
                !isCause.test(gone.member())
                    && gone.distressed()
                    && gone.aligned() >= cause.aligned() - Criteria.SAME_MOMENT);
  }

  /**
   * Whether all the others were killed together soon after a rank, as a launcher does on a death.
   * Ranks that finish with {@code _exit} can look killed too, so one other shows no pattern.
   */
  boolean restKilledAfter(Departure cause) {
    LongSummaryStatistics ends = new LongSummaryStatistics();
    for (JobRank member : job.members()) {
      Departure gone = byMember.get(member);
      if (gone != cause) {
        if (gone == null || gone.how() != Departure.How.KILLED || member.closedAll()) {
          return false;
        }
        ends.accept(gone.aligned() - cause.aligned());
      }
    }
    return ends.getCount() >= (cause.ownError() ? 1 : 2)
        && ends.getMin() >= Criteria.SAME_MOMENT
        && ends.getMax() - ends.getMin() < Math.min(ends.getMin(), 2 * Criteria.SAME_MOMENT)
        && ends.getMax() < timeouts.stall();
  }

  /**
   * Whether it was killed, alone or with its whole host, and all the others, two at least, then
   * stood still with NCCL open. They lack no call if they had enqueued the same ones and were
   * waiting for their GPUs.
   */
  boolean restStoodStillAfter(Departure cause) {
    if (cause.how() != Departure.How.KILLED || cause.member().closedAll()) {
      return false;
    }
    boolean wholeHost = !hostSurvives(cause) && outlivedOnHost(cause) < timeouts.clearly();
    int rest = 0;
    for (JobRank member : job.members()) {
      if (member != cause.member() && !(wholeHost && member.node().host().equals(cause.host()))) {
        long stood = Math.min(member.still(), member.aligned(member.until()) - cause.aligned());
        if (stood < timeouts.clearly() || member.leftInOrder()) {
          return false;
        }
        rest++;
      }
    }
    return rest >= 2;
  }

  private void survey(JobRank member, WaitGraph seen) {
    String host = member.node().host();
    long until = member.aligned(member.until());
    Departure gone = Departure.of(member, seen).orElse(null);
    if (gone == null) {
      lastAlive = Math.max(lastAlive, until);
      hostsAlive.add(host);
    } else {
      all.add(gone);
      byMember.put(member, gone);
      byHost.computeIfAbsent(host, key -> new ArrayList<>()).add(gone);
      if (seen.surelyWaits(member)) {
        ahead.add(member);
      }
    }
    lastSeen = Math.max(lastSeen, until);
    lastSeenOn.merge(host, until, Math::max);
    lastCall = Math.max(lastCall, member.aligned(member.state().lastCall()));
  }

  private Waited waited(
      Departure gone, WaitGraph seen, Map<WaitPoint, LongSummaryStatistics> spans) {
    LongSummaryStatistics span = new LongSummaryStatistics();
    for (WaitPoint point : seen.awaitedAt(gone.member())) {
      if (point.type() != WaitPoint.Type.BEHIND) {
        span.combine(spans.computeIfAbsent(point, Departures::span));
      }
    }
    // A rank that stood still may have been waited for unseen, unless its GPU shows otherwise.
    boolean free = gone.how() == Departure.How.KILLED && gone.member().betweenCalls();
    return span.getCount() == 0
        ? new Waited(free ? 0 : gone.still(), outlivedByJob(gone))
        : new Waited(
            Math.min(gone.still(), gone.aligned() - span.getMin()), span.getMax() - gone.aligned());
  }

  /** From the start of the first wait to the end of the last, on the shared clock. */
  private static LongSummaryStatistics span(WaitPoint point) {
    LongSummaryStatistics span = new LongSummaryStatistics();
    for (Wait wait : point.waits()) {
      span.accept(wait.alignedSince());
      span.accept(wait.member().aligned(wait.member().until()));
    }
    return span;
  }

  /**
   * The one rank that exited with an error, if all others were killed in the next moment, and one
   * of its host is seen to have outlived it. A rank that handles a signal to the whole job ends
   * last.
   */
  private Optional<Departure> crashedUnawaited(WaitGraph seen) {
    List<Departure> own =
        all.stream()
            .filter(gone -> gone.how() != Departure.How.KILLED || gone.member().closedAll())
            .toList();
    if (own.size() != 1 || all.size() < job.members().size()) {
      return Optional.empty();
    }
    return Optional.of(own.get(0))
        .filter(gone -> gone.how() == Departure.How.CRASHED && !gone.member().closedAll())
        .filter(gone -> gone.still() < timeouts.stall())
        .filter(gone -> seen.accusing(gone.member()).isEmpty() && !seen.surelyWaits(gone.member()))
        .filter(
            gone ->
                outlivedOnHost(gone) >= Criteria.NOISE
                    && outlivedByJob(gone) < Criteria.JITTER_OF_ENDS);
  }

  /**
   * The ranks of a job that is killed whole also end one by one, and one may be behind. But it is
   * hardly also the first of its host to end, or gone before the others made the call that it
   * lacks. Nor does one end well before the others of its host, and those all at once.
   */
  private Departure aMomentBeforeTheRest(WaitGraph seen) {
    if (all.size() < Math.max(2, job.members().size())) {
      return null;
    }
    Departure first = all.get(0);
    long lead = all.get(1).aligned() - first.aligned();
    boolean sameClock = onHostOf(first).size() > 1;
    long earliest = first.aligned() - (sameClock ? timeouts.stall() - lead : 0);
    Predicate<Wait> noHang = wait -> wait.alignedSince() > earliest;
    boolean byCalls =
        seen.accusing(first.member()).stream()
            .filter(point -> point.surelyHolds() && point.missing().size() == 1)
            .anyMatch(
                at ->
                    lead >= Criteria.SIGN_OF_LIFE && at.waits().stream().allMatch(noHang)
                        || lead >= Criteria.ONE_SWEEP
                            && sameClock
                            && neverSoLate(first.member(), at));
    boolean byTimesAlone =
        lead >= Criteria.SIGN_OF_LIFE
            && onHostOf(first).size() > 2
            && first.still() < timeouts.settled()
            && all.get(all.size() - 1).aligned() - all.get(1).aligned() < Criteria.SIGN_OF_LIFE
            && all.stream()
                .allMatch(gone -> gone.how() == Departure.How.KILLED && !gone.member().closedAll());
    return first.how() == Departure.How.KILLED
            && (byCalls || byTimesAlone)
            && lead < Criteria.JITTER_OF_ENDS
        ? first
        : null;
  }

  /**
   * Whether the others had only just made the call, and yet waited far longer for it than usual.
   */
  private static boolean neverSoLate(JobRank member, WaitPoint point) {
    Participant own = point.side(member).orElse(null);
    LongSummaryStatistics waited = point.waits().stream().mapToLong(Wait::age).summaryStatistics();
    if (own == null
        || !(point.awaited() instanceof Awaited.Indexed call)
        || own.made() > call.index()
        || own.made() < Criteria.STEPS_OF_A_HABIT
        || waited.getMin() < Criteria.NOISE
        || point.waits().stream()
            .anyMatch(
                wait -> wait.alignedSince() < member.aligned(member.until()) - Criteria.NOISE)) {
      return false;
    }
    return own.lags(call.participant())
            .filter(lag -> Criteria.PAUSE_OVER_GAP * lag > waited.getMin())
            .count()
        < Criteria.STEPS_OF_A_HABIT;
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.GpuLog;
import io.megatrace.state.timing.Spell;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures the delays in which one rank stood still for a second or more while others waited for
 * it. A state keeps its longest gaps however old they are, and a stop needs no peer with the same
 * work.
 */
final class Stops {
  /** Kept times are rounded by less than this. */
  private static final long CLOCK_STEP = 2_000;

  /** The delay is how long others were held up; {@code nanos} how long the rank was away. */
  private record Stop(Delay delay, long nanos) {}

  private record Waiter(JobRank member, int point) {}

  private record Numbered(MatchedSequence matched, long sequence) {}

  private final Job job;
  private final Waits waits;
  private final long forgottenGap;
  private Map<JobRank, List<Waiter>> waiters;
  private Map<Numbered, Long> earliestStarts;

  private Stops(Job job, Waits waits) {
    this.job = job;
    this.waits = waits;
    forgottenGap =
        job.members().stream().mapToLong(member -> member.calls().forgottenGap()).max().orElse(0);
  }

  /** The stops of each rank that has only a few, in order. */
  static Map<JobRank, List<Delay>> find(Job job, Waits waits) {
    Stops stops = new Stops(job, waits);
    return stops.withoutFollowers(
        job.members().stream().flatMap(member -> stops.of(member).stream()).toList());
  }

  private List<Stop> of(JobRank member) {
    Cancellation.check();
    List<Stop> stops = new ArrayList<>();
    for (List<Stop> seen : List.of(onGpu(member), onHost(member))) {
      for (Stop stop : seen) {
        if (stops.stream().noneMatch(other -> overlap(stop, other))) {
          stops.add(stop);
        }
      }
    }
    List<Stop> later =
        stops.stream()
            .filter(stop -> stop.delay().time() - stop.nanos() > member.startUpEnd())
            .toList();
    long usual = Numbers.median(later, Stop::nanos);
    long alike = stops.stream().filter(stop -> alike(stop.nanos(), usual)).count();
    return Math.max(later.size(), alike) <= Criteria.MOST_PAUSES ? later : List.of();
  }

  private static boolean alike(long nanos, long usual) {
    return 10 * Math.abs(nanos - usual) < usual;
  }

  private static boolean overlap(Stop one, Stop other) {
    long to = one.delay().time();
    long otherTo = other.delay().time();
    return 2 * Numbers.overlap(to - one.nanos(), to, otherTo - other.nanos(), otherTo)
        >= Math.min(one.nanos(), other.nanos());
  }

  private Map<JobRank, List<Delay>> withoutFollowers(List<Stop> candidates) {
    Map<JobRank, List<Delay>> found = new LinkedHashMap<>();
    Stop leader = null;
    for (Stop stop :
        candidates.stream()
            .sorted(Comparator.comparingLong(each -> each.delay().time()))
            .toList()) {
      boolean unseen = stop.delay().member().calls().waitsUnseen();
      boolean follows = leader != null && overlap(leader, stop);
      leader = follows ? leader : stop;
      boolean forgotten = stop.delay().from() <= stop.delay().member().completeFrom();
      boolean elsewhere =
          follows
              && !job.placement()
                  .node(leader.delay().member())
                  .equals(job.placement().node(stop.delay().member()));
      if (follows
          && (unseen
              || forgotten && elsewhere
              || leader.delay().place() != Delay.Place.UNKNOWN
                  && stop.delay().place() == Delay.Place.UNKNOWN)) {
        continue;
      }
      // Who moved first cannot be told by clocks that were only guessed.
      JobRank member = stop.delay().member();
      boolean doubtful =
          unseen && member.calls().waitsUnseenBefore(member.calls().pointFrom(stop.delay().time()));
      Stop root = !doubtful ? stop : job.offsets().certain() ? traced(stop) : null;
      if (root != null) {
        found.computeIfAbsent(root.delay().member(), unused -> new ArrayList<>()).add(root.delay());
      }
    }
    return found;
  }

  private List<Stop> onHost(JobRank member) {
    List<Stop> stops = new ArrayList<>();
    if (member.calls().longGaps().stream()
        .allMatch(gap -> member.aligned(gap.from()) <= member.startUpEnd())) {
      return stops;
    }
    List<Long> work = new ArrayList<>();
    for (int point = 1; point < member.calls().points().size(); point++) {
      long to = member.calls().time(point);
      if (member.calls().points().afterGap(point)
          && to - member.calls().time(point - 1) >= Timing.LONG_GAP) {
        long from = member.calls().time(point - 1) + waits.atMostBefore(member, point);
        work.add(to - from);
        long held = to - from < Criteria.LEAST_PAUSE ? 0 : held(member, from, to);
        if (held >= Criteria.LEAST_PAUSE
            && !inLaunch(member, to - held, to)
            && !hidden(member, to, held)) {
          stops.add(
              new Stop(
                  new Delay(member.calls().participant(point), to, held, Delay.Place.UNKNOWN),
                  to - from));
        }
      }
    }
    stops.removeIf(stop -> ordinary(stop, work));
    return stops;
  }

  /**
   * A rank whose sends and receives name no peer may have been waiting in one. Of the ranks that
   * stood still with it, the first to move again is the one that the others were behind.
   */
  private Stop traced(Stop stop) {
    Stop first = stop;
    for (JobRank member : job.members()) {
      for (Spell gap : member.calls().longGaps()) {
        long to = member.aligned(gap.to());
        long common =
            Numbers.overlap(
                member.aligned(gap.from()), to, stop.delay().from(), stop.delay().time());
        if (2 * common >= stop.delay().nanos() && to < first.delay().time() - CLOCK_STEP) {
          Delay delay =
              new Delay(
                  member.timed().get(gap.lane()),
                  to,
                  Math.min(gap.nanos(), stop.delay().nanos()),
                  Delay.Place.UNKNOWN);
          first = new Stop(delay, gap.nanos());
        }
      }
    }
    return first == stop || !ordinary(first, List.of()) ? first : null;
  }

  /**
   * Whether the rank often works this long, or all ranks stopped here, as for a checkpoint, and
   * this one only a little longer.
   */
  private static boolean ordinary(Stop stop, List<Long> work) {
    long common = stop.nanos() - stop.delay().nanos();
    long usual =
        work.stream()
            .sorted(Comparator.reverseOrder())
            .skip(Criteria.MOST_PAUSES)
            .findFirst()
            .orElse(0L);
    long alike = work.stream().filter(nanos -> alike(nanos, stop.nanos())).count();
    return alike > Criteria.MOST_PAUSES || common > stop.delay().nanos() && 2 * common > 3 * usual;
  }

  /** For how long before {@code to} another rank had been blocked on a call of this member's. */
  private long held(JobRank member, long from, long to) {
    long since = to;
    for (Waiter waiter : waiters().getOrDefault(member, List.of())) {
      JobRank other = waiter.member();
      boolean last = waiter.point() + 1 == other.calls().points().size();
      long resumed = last ? Long.MAX_VALUE : other.calls().time(waiter.point() + 1);
      long blocked = Math.max(from, other.calls().time(waiter.point()));
      if (waits.released(other, waiter.point()) >= to
          && Numbers.overlap(blocked, resumed, from, to) >= Criteria.LEAST_PAUSE) {
        since = Math.min(since, blocked);
      }
    }
    return to - since;
  }

  /** By the member awaited, the calls after which a rank made none for long, or none at all. */
  private Map<JobRank, List<Waiter>> waiters() {
    if (waiters == null) {
      waiters = new HashMap<>();
      for (JobRank member : job.members()) {
        for (int point = 0; point < member.calls().points().size(); point++) {
          boolean stopped =
              point + 1 == member.calls().points().size()
                  || member.calls().points().afterGap(point + 1)
                      && member.calls().time(point + 1) - member.calls().time(point)
                          >= Criteria.LEAST_PAUSE;
          if (stopped && waits.awaited(member, point) != member) {
            waiters
                .computeIfAbsent(waits.awaited(member, point), unused -> new ArrayList<>())
                .add(new Waiter(member, point));
          }
        }
      }
    }
    return waiters;
  }

  /** Whether its GPU was in a launch for most of this time, so that it was waiting. */
  private static boolean inLaunch(JobRank member, long from, long to) {
    return member.timing().gpu().longLaunches().stream()
        .anyMatch(
            launch ->
                2
                        * Numbers.overlap(
                            member.aligned(launch.from()), member.aligned(launch.to()), from, to)
                    > to - from);
  }

  /** Whether the rank that everyone was really waiting for may have lost or forgotten it. */
  private boolean hidden(JobRank member, long time, long held) {
    if (time - held <= member.completeFrom()
        && 4 * held <= 5 * Math.max(forgottenGap, Timing.LONG_GAP)) {
      return true;
    }
    return waits.unknown(time - Criteria.LEAST_PAUSE, time);
  }

  private List<Stop> onGpu(JobRank member) {
    GpuLog gpu = member.timing().gpu();
    List<Stop> stops = new ArrayList<>();
    for (Spell work : gpu.longWork()) {
      Participant participant = member.timed().get(work.lane());
      long to = member.aligned(work.to());
      long held =
          Math.min(
              work.nanos(),
              to
                  - earliestStarts()
                      .getOrDefault(new Numbered(participant.sequence(), work.sequence()), to));
      if (held >= Criteria.LEAST_PAUSE && !inLaunch(member, to - held, to)) {
        Delay.Place place = calledLate(member, work) ? Delay.Place.HOST : Delay.Place.GPU;
        stops.add(new Stop(new Delay(participant, to, held, place), work.nanos()));
      }
    }
    List<Long> work = gpu.longWork().stream().map(Spell::nanos).distinct().toList();
    stops.removeIf(stop -> ordinary(stop, work));
    return stops;
  }

  private static boolean calledLate(JobRank member, Spell work) {
    return member.timed().get(work.lane()).times().exact(work.sequence())
        > member.aligned(work.to()) - work.nanos() / 2;
  }

  /** When the first member began each operation that some member spent long in. */
  private Map<Numbered, Long> earliestStarts() {
    if (earliestStarts == null) {
      earliestStarts = new HashMap<>();
      for (JobRank member : job.members()) {
        for (Spell launch : member.timing().gpu().longLaunches()) {
          MatchedSequence matched = member.timed().get(launch.lane()).sequence();
          earliestStarts.merge(
              new Numbered(matched, launch.sequence()), member.aligned(launch.from()), Math::min);
        }
      }
    }
    return earliestStarts;
  }
}

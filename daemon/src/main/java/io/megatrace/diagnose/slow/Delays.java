package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Driver;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.state.timing.GpuLog;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Every rank's delays, each counted once, from the source that sees it best. Both the verdict and
 * the report's chart rest on these.
 *
 * <p>Calls show single arrivals, but not whether the GPU minded. The GPU shows what held the job
 * up, but only as totals over stretches. So late calls count where the GPU is unseen or bears them
 * out, and elsewhere the GPU's measure takes their place. A stop takes the place of both.
 */
final class Delays {
  /** For each rank that has any, in order. */
  final Map<JobRank, List<Delay>> recurring = new LinkedHashMap<>();

  /** The same for the stops, which are not part of {@link #recurring}. */
  final Map<JobRank, List<Delay>> stops;

  /** For how long others waited in each rank's broadcasts, where it may have had no request. */
  final Map<JobRank, Long> idle = new LinkedHashMap<>();

  /** Reconciles the late calls of one rank with the stretches of its GPU, which come in order. */
  private static final class Reconciled {
    private final List<Delay> calls;
    private final List<Delay> result = new ArrayList<>();
    private long until = Long.MIN_VALUE;

    Reconciled(List<Delay> calls) {
      this.calls = calls;
    }

    void add(GpuStretch stretch, long lateness, Delay own) {
      result.addAll(Delay.between(calls, until, stretch.from()));
      until = stretch.to();
      List<Delay> within = Delay.between(calls, stretch.from(), until);
      long called = Delay.total(within);
      long seen = own == null ? 0 : own.nanos();
      boolean starved = 2 * stretch.nanos(GpuLog.STARVED) >= called;
      // With no peer, a call is late only by a guess at the stage's habits, which its GPU must
      // confirm.
      boolean excused =
          (2 * lateness >= called || !stretch.participant().member().twinned())
              && 4 * seen < called;
      if (own != null && (own.sure() > 2 * called || called == 0)) {
        result.add(own);
      } else if (starved && !excused) {
        within.forEach(delay -> result.add(delay.at(Delay.Place.HOST)));
      } else if (own != null) {
        result.add(own);
      } else if (2 * stretch.nanos(GpuLog.UNSEEN) >= called) {
        result.addAll(within);
      }
    }

    List<Delay> finish() {
      result.addAll(Delay.between(calls, until, Long.MAX_VALUE));
      return result;
    }
  }

  /** Measures a job, and tells {@code onTime} of each meeting that nobody was late for. */
  Delays(Job job, Consumer<Delay> onTime) {
    Waits waits = new Waits(job);
    long step = job.rhythm().step();
    stops = Stops.find(job, waits);
    for (List<Participant> cohort : job.cohorts().all()) {
      Map<Participant, Reconciled> late = new LinkedHashMap<>();
      HostDelays.of(cohort, waits, onTime)
          .forEach((side, calls) -> late.put(side, new Reconciled(calls)));
      GpuDelays.compare(
          cohort,
          step,
          (stretch, lateness, own) -> {
            if (own != null || late.containsKey(stretch.participant())) {
              late.computeIfAbsent(stretch.participant(), side -> new Reconciled(List.of()))
                  .add(stretch, lateness, own);
            }
          });
      late.forEach((side, delays) -> keepLargest(side.member(), delays.finish()));
    }
    addLoneStages(job, waits, step);
    // Where several workers stop too, a driver's stops are more of the same.
    boolean inTurn =
        stops.keySet().stream().filter(member -> !Requests.mayServe(member)).count() > 1;
    stops.forEach(
        (member, own) -> {
          if (!inTurn || Requests.awaitedBy(member)) {
            dropIdle(member, own);
          }
        });
    stops.values().removeIf(List::isEmpty);
  }

  private void addLoneStages(Job job, Waits waits, long step) {
    Map<JobRank, List<Delay>> lone = new LinkedHashMap<>();
    for (JobRank member : job.members()) {
      if (LoneDelays.applies(member)) {
        Reconciled delays = new Reconciled(LoneDelays.onHost(member, waits, step));
        LoneDelays.onGpu(member, job.members().size(), step, delays::add);
        lone.put(member, delays.finish());
      }
    }
    // When most stages are slower than they were, the work has changed and no rank is at fault.
    Predicate<Delay> shared =
        delay ->
            2 * lone.values().stream().filter(others -> anyDuring(others, delay)).count()
                > Math.max(2, lone.size());
    lone.forEach(
        (member, own) -> keepLargest(member, own.stream().filter(shared.negate()).toList()));
  }

  private static boolean anyDuring(List<Delay> delays, Delay delay) {
    int next = Numbers.first(delays.size(), index -> delays.get(index).time() > delay.since());
    return next < delays.size() && delays.get(next).since() < delay.time();
  }

  /** A delay can show on each of a rank's sequences, so only the one that shows most counts. */
  private void keepLargest(JobRank member, List<Delay> delays) {
    List<Delay> rest = withoutStops(delays, stops.getOrDefault(member, List.of()));
    dropIdle(member, rest);
    rest.removeIf(Delays::sharesTurns);
    if (!rest.isEmpty()) {
      recurring.merge(member, rest, (one, other) -> weight(one) >= weight(other) ? one : other);
    }
  }

  /** A server's host that makes no call may simply have no request. */
  private void dropIdle(JobRank member, List<Delay> delays) {
    if (Requests.awaitedBy(member)) {
      delays.removeIf(delay -> delay.place() != Delay.Place.GPU);
    }
    for (Participant side : delays.stream().map(Delay::participant).distinct().toList()) {
      if (Requests.mayBeBroadcastBy(side)) {
        long before = Delay.total(delays);
        delays.removeIf(
            delay ->
                delay.participant() == side
                    && delay.place() != Delay.Place.GPU
                    && (delay.steps() > 1
                        || new Driver(side).mayHaveAnnounced(delay.time() - delay.nanos() / 2)));
        idle.merge(member, before - Delay.total(delays), Long::sum);
      }
    }
  }

  /** Whether the rank may only have waited for its turns on a shared GPU. */
  private static boolean sharesTurns(Delay delay) {
    return delay.place() == Delay.Place.UNKNOWN
        && delay.nanos() < Criteria.NOISE_OF_SHARED_CALLS
        && delay.member().sharesGpu();
  }

  private static long weight(List<Delay> delays) {
    return delays.stream().mapToLong(delay -> delay.sure() + delay.nanos() / Criteria.UNLIKE).sum();
  }

  private static List<Delay> withoutStops(List<Delay> delays, List<Delay> stops) {
    List<Delay> rest = new ArrayList<>();
    for (Delay delay : delays) {
      long stopped =
          stops.stream().mapToLong(stop -> stop.overlap(delay.since(), delay.time())).sum();
      if (delay.nanos() >= 2 * stopped) {
        rest.add(delay.less(stopped));
      }
    }
    return rest;
  }
}

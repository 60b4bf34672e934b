package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * What makes a job slower than it could be. The ranks' {@link Delay}s are measured once, and their
 * shape gives the kind. docs/slowdowns.md explains the rules.
 *
 * @param turns the delays of ranks that took turns at being late; empty if they did not
 */
public record Slowdowns(
    List<Straggler> stragglers,
    List<Pause> pauses,
    List<Delay> turns,
    List<SlowLink> links,
    List<Caveat> caveats) {

  /**
   * Searches a job.
   *
   * @throws java.util.concurrent.CancellationException soon after the thread is interrupted
   */
  public static Slowdowns find(Job job) {
    Delays delays = new Delays(job, onTime -> {});
    long step = job.rhythm().step();
    Turns all =
        new Turns(
            Stream.concat(delays.recurring.values().stream(), delays.stops.values().stream())
                .toList(),
            job.members().size(),
            step);
    List<Episode> episodes =
        delays.recurring.values().stream()
            .flatMap(own -> Episode.find(own, Criteria.STRAGGLER_SHARE, step).stream())
            .filter(all::standsOut)
            .toList();
    List<Caveat> caveats = new ArrayList<>();
    List<Straggler> stragglers = Stragglers.of(job, episodes, caveats);
    Map<JobRank, List<Delay>> stops = new LinkedHashMap<>(delays.stops);
    for (Straggler straggler : stragglers) {
      straggler.members().forEach(member -> dropAlike(stops, member, straggler.worst().delays()));
    }
    Set<JobRank> late = new HashSet<>();
    stragglers.forEach(straggler -> late.addAll(straggler.members()));
    caveats.forEach(caveat -> late.addAll(caveat.members()));
    List<Delay> turns = turns(all, late, stops);
    List.copyOf(stops.keySet()).forEach(member -> dropAlike(stops, member, turns));
    List<SlowLink> links =
        (WireSpeeds.known(job) ? WireSpeeds.find(job) : SlowTransfers.find(job, caveats))
            .stream().filter(link -> link.lost() >= Criteria.LEAST_COST).toList();
    delays.idle.forEach(
        (member, nanos) -> {
          if (nanos >= Criteria.LEAST_COST) {
            caveats.add(new Caveat(Caveat.About.SLOW_OR_IDLE, List.of(member), 0, nanos));
          }
        });
    addLimits(job, caveats);
    return new Slowdowns(stragglers, Pause.of(job, stops), turns, links, caveats);
  }

  /**
   * Tells the sink, in no order, of the delays that {@link #find} rests on. Of each meeting that
   * nobody was late for, it tells as a delay of no length.
   */
  public static void delays(Job job, Consumer<Delay> sink) {
    Delays delays = new Delays(job, sink);
    delays.recurring.values().forEach(own -> own.forEach(sink));
    delays.stops.values().forEach(own -> own.forEach(sink));
  }

  /** The same without one kind of caveat. */
  public Slowdowns without(Caveat.About about) {
    return new Slowdowns(
        stragglers,
        pauses,
        turns,
        links,
        caveats.stream().filter(caveat -> caveat.about() != about).toList());
  }

  private static List<Delay> turns(Turns all, Set<JobRank> late, Map<JobRank, List<Delay>> stops) {
    List<Delay> turns = all.rotating(late);
    return turns.isEmpty()
        ? all.among(stops.values().stream().flatMap(List::stream).toList())
        : turns;
  }

  /** A stop that is like the delays of another finding is one more of those. */
  private static void dropAlike(
      Map<JobRank, List<Delay>> stops, JobRank member, List<Delay> found) {
    long least = Criteria.UNLIKE * Numbers.median(found, Delay::nanosAStep);
    stops.computeIfPresent(
        member,
        (same, own) -> {
          List<Delay> longer = own.stream().filter(stop -> stop.nanos() >= least).toList();
          return longer.isEmpty() ? null : longer;
        });
  }

  private static void addLimits(Job job, List<Caveat> caveats) {
    if (job.offsets().guessed()) {
      caveats.add(Caveat.on(Caveat.About.GUESSED_CLOCKS, List.of()));
    }
    List<JobRank> crowded =
        job.members().stream().filter(member -> member.timing().turnedAway() > 0).toList();
    if (!crowded.isEmpty()) {
      caveats.add(Caveat.on(Caveat.About.TOO_MANY_SEQUENCES, crowded));
    }
    job.members().stream()
        .filter(member -> member.timed().stream().noneMatch(side -> side.timing().hasLaunches()))
        .map(JobRank::calls)
        .filter(calls -> calls.truncated() && calls.points().size() > 0)
        .mapToLong(calls -> calls.time(calls.points().size() - 1) - calls.keptFrom())
        .min()
        .stream()
        .filter(nanos -> nanos > 0)
        .forEach(
            nanos -> caveats.add(new Caveat(Caveat.About.RECENT_CALLS_ONLY, List.of(), 0, nanos)));
  }
}

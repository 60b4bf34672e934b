package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;

/**
 * All ranks' delays together, which tell one rank that is always late from ranks that take turns.
 */
final class Turns {
  private final List<Delay> all = new ArrayList<>();
  private final int ranks;
  private final long step;

  Turns(Collection<List<Delay>> delays, int ranks, long step) {
    delays.forEach(all::addAll);
    all.sort(Comparator.comparingLong(Delay::time));
    this.ranks = ranks;
    this.step = step;
  }

  /** Whether one rank's delays stand out from those of the others in the same time. */
  boolean standsOut(Episode episode) {
    List<Delay> own = episode.delays();
    long comparable = Numbers.median(own, Delay::nanosAStep) / 2;
    List<Delay> during =
        Delay.between(all, own.get(0).time() - 2 * step, episode.to() + 2 * step).stream()
            .filter(delay -> delay.nanosAStep() >= comparable)
            .toList();
    Map<JobRank, Integer> counts = counts(during);
    counts.remove(episode.member());
    long rivals = counts.values().stream().filter(count -> 4 * count >= own.size()).count();
    // Two stragglers share the stalls, but unlike ranks that take turns, each is late in every
    // step.
    return 2 * rivals < ranks
        && (own.size() >= Criteria.MOST_OF_THEM * stalls(during).size() || inEveryStep(episode));
  }

  private boolean inEveryStep(Episode episode) {
    List<Delay> own = episode.delays();
    long steps = own.stream().mapToLong(Delay::steps).sum();
    return episode.times() >= 2 * Criteria.FEWEST_DELAYS
        && steps >= Criteria.MOST_OF_THEM * (episode.to() - episode.from()) / step
        && regular(own);
  }

  private static Map<JobRank, Integer> counts(List<Delay> delays) {
    Map<JobRank, Integer> counts = new HashMap<>();
    delays.forEach(delay -> counts.merge(delay.member(), 1, Integer::sum));
    return counts;
  }

  private boolean regular(List<Delay> own) {
    long missed = 0;
    for (int i = 1; i < own.size(); i++) {
      missed +=
          own.get(i).time() - own.get(i - 1).time() > (own.get(i).steps() + 1.5) * step ? 1 : 0;
    }
    return 10 * missed <= own.size();
  }

  /** The longest of each set of delays that happen at once. */
  private static List<Delay> stalls(List<Delay> delays) {
    return chain(
        delays, (first, next) -> next.from() >= first.time() || next.member() == first.member());
  }

  /** The delays that each follow the one before. Of those that do not, the longest stays. */
  private static List<Delay> chain(List<Delay> delays, BiPredicate<Delay, Delay> follows) {
    List<Delay> chain = new ArrayList<>();
    for (Delay delay : delays) {
      Delay previous = chain.isEmpty() ? null : chain.get(chain.size() - 1);
      if (previous == null || follows.test(previous, delay)) {
        chain.add(delay);
      } else if (delay.nanos() > previous.nanos()) {
        chain.set(chain.size() - 1, delay);
      }
    }
    return chain;
  }

  /**
   * Whether the job pays for both delays. Ranks that have not met in between were late side by
   * side, and the more ranks a job has, the more such delays there are in every step.
   */
  private boolean addsUp(Delay first, Delay next) {
    if (next.from() < first.time()) {
      return false;
    }
    long met =
        next.member() == first.member()
            ? Long.MAX_VALUE
            : first.member().calls().nextMeeting(next.member(), first.time());
    // Ranks that do not meet each other still wait for each other through others, once a step.
    long surely = met <= next.time() + step ? step : step / 2;
    return met <= next.from() || next.time() - first.time() >= surely;
  }

  /** The stalls in which ranks other than these took turns; none if they did not. */
  List<Delay> rotating(Collection<JobRank> stragglers) {
    List<Delay> stalls =
        chain(
            all.stream()
                .map(delay -> delay.less(delay.nanos() - delay.sure()))
                .filter(
                    delay ->
                        delay.nanos() >= Criteria.LEAST_TURN
                            && !stragglers.contains(delay.member()))
                .toList(),
            this::addsUp);
    List<Delay> turns =
        Episode.find(stalls, Criteria.ROTATING_SHARE, step).stream()
            .filter(episode -> episode.nanos() >= Criteria.LEAST_COST)
            .flatMap(episode -> episode.delays().stream())
            .toList();
    Map<JobRank, Integer> counts = counts(turns);
    // Two ranks have to go on for longer to show that it is not chance.
    int fewest =
        counts.size() >= Math.min(3, ranks) ? Criteria.FEWEST_TURNS : 2 * Criteria.FEWEST_TURNS;
    boolean rotates =
        turns.size() >= fewest
            && stepsWith(turns) > Criteria.FEWEST_STEPS
            && Collections.max(counts.values()) < Criteria.MOST_OF_THEM * turns.size();
    return rotates ? turns : List.of();
  }

  /** The same among stops, which need not be a large share of the time. */
  List<Delay> among(List<Delay> stops) {
    List<Delay> turns =
        stalls(stops.stream().sorted(Comparator.comparingLong(Delay::time)).toList());
    return counts(turns).size() >= Criteria.RANKS_IN_TURN
            && stepsWith(turns) >= Criteria.FEWEST_STEPS
        ? turns
        : List.of();
  }

  /**
   * A checkpoint makes many ranks late, one after another, but all in one step. A step's length is
   * a guess, so turns that come once a step may be somewhat less than it apart.
   */
  private int stepsWith(List<Delay> turns) {
    int steps = 0;
    long last = 0;
    for (Delay turn : turns) {
      if (steps == 0 || turn.time() - last >= 3 * step / 4) {
        steps++;
        last = turn.time();
      }
    }
    return steps;
  }
}

package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;

/**
 * All ranks' delays together, which tell one rank that is always late from ranks that take turns.
 */
final class Turns {
  /** A busy machine's scheduler delays healthy ranks by less. */
  private static final long LEAST_TURN = 30 * MILLI;

  private static final double ROTATING_SHARE = 0.1;
  private static final int FEWEST_TURNS = 6;
  private static final int FEWEST_RANKS = 3;

  private final List<Delay> all = new ArrayList<>();
  private final int ranks;
  private final long step;

  Turns(Collection<List<Delay>> delays, int ranks, long step) {
    delays.forEach(all::addAll);
    all.sort(Comparator.comparingLong(Delay::time));
    this.ranks = ranks;
    this.step = step;
  }

  /** Whether a few late arrivals are enough to be worth following to their cause. */
  static boolean worthFollowing(List<Delay> arrivals) {
    Map<Participant, Integer> counts = new HashMap<>();
    return arrivals.stream().filter(delay -> delay.nanos() >= LEAST_TURN).count() >= FEWEST_TURNS
        || arrivals.stream()
            .anyMatch(
                delay ->
                    counts.merge(delay.participant(), 1, Integer::sum) >= Episode.FEWEST_DELAYS);
  }

  /** Whether one rank's delays stand out from those of the others in the same time. */
  boolean standsOut(List<Delay> own) {
    long from = own.get(0).time();
    long to = own.get(own.size() - 1).time();
    long comparable = Numbers.median(own, Delay::nanos) / 2;
    List<Delay> during =
        all
            .subList(
                Numbers.first(all.size(), i -> all.get(i).time() >= from - 2 * step),
                Numbers.first(all.size(), i -> all.get(i).time() > to + 2 * step))
            .stream()
            .filter(delay -> delay.nanos() >= comparable)
            .toList();
    Map<JobRank, Integer> counts = new HashMap<>();
    during.forEach(delay -> counts.merge(delay.member(), 1, Integer::sum));
    counts.remove(own.get(0).member());
    long rivals = counts.values().stream().filter(count -> 4 * count >= own.size()).count();
    double share = (double) own.size() / Math.max(1, stalls(during).size());
    // Two stragglers share the stalls, but unlike ranks that take turns, each is late in every
    // step.
    boolean everyStep = own.size() - 1 >= 0.8 * (to - from) / step && regular(own);
    return 2 * rivals < ranks
        && (share >= 0.75 || everyStep && own.size() >= 2 * Episode.FEWEST_DELAYS);
  }

  private boolean regular(List<Delay> own) {
    long missed = 0;
    for (int i = 1; i < own.size(); i++) {
      missed += own.get(i).time() - own.get(i - 1).time() > 5 * step / 2 ? 1 : 0;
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
                .filter(
                    delay -> delay.nanos() >= LEAST_TURN && !stragglers.contains(delay.member()))
                .toList(),
            this::addsUp);
    List<Delay> turns =
        Episode.dense(stalls, ROTATING_SHARE, step).stream().flatMap(List::stream).toList();
    Map<JobRank, Integer> counts = new HashMap<>();
    turns.forEach(delay -> counts.merge(delay.member(), 1, Integer::sum));
    int most = counts.values().stream().max(Integer::compare).orElse(0);
    boolean rotates =
        turns.size() >= FEWEST_TURNS
            && stepsWith(turns) > Episode.FEWEST_STEPS
            && (counts.size() >= Math.min(FEWEST_RANKS, ranks) || turns.size() >= 2 * FEWEST_TURNS)
            && 4 * most < 3 * turns.size();
    return rotates ? turns : List.of();
  }

  /** The same among pauses, which are remembered for longer than the calls between them. */
  List<Delay> among(List<Delay> pauses) {
    List<Delay> turns =
        stalls(pauses.stream().sorted(Comparator.comparingLong(Delay::time)).toList());
    long ranksInTurn = turns.stream().map(Delay::member).distinct().count();
    return ranksInTurn > FEWEST_RANKS && stepsWith(turns) > Episode.FEWEST_STEPS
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

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A time in which the job was kept waiting again and again. The delays are in order. */
public record Episode(List<Delay> delays) {
  /** The episodes in which these delays, which are in order, take up this share of the time. */
  static List<Episode> find(List<Delay> all, double share, long step) {
    // A long delay often has a short one in its wake, which must not count as another.
    long typical =
        all.stream()
            .map(Delay::nanosAStep)
            .sorted(Comparator.reverseOrder())
            .skip(Criteria.FEWEST_DELAYS)
            .findFirst()
            .orElse(0L);
    List<Delay> delays =
        all.stream().filter(delay -> 2 * Criteria.UNLIKE * delay.nanosAStep() >= typical).toList();
    // One long delay among some noise is no episode.
    long cap = Criteria.UNLIKE * Numbers.median(delays, Delay::nanosAStep);
    List<Episode> episodes = new ArrayList<>();
    int first = 0;
    while (first < delays.size()) {
      int last = last(delays, first, share, cap);
      Episode episode = new Episode(delays.subList(first, last + 1));
      if (episode.times() >= Criteria.FEWEST_DELAYS
          && episode.to() - episode.from() >= Criteria.FEWEST_STEPS * step) {
        episodes.add(episode);
      }
      first = last + 1;
    }
    return episodes;
  }

  /** Where the delays from {@code first} on are furthest ahead of their share of the time. */
  private static int last(List<Delay> delays, int first, double share, long cap) {
    double score = 0;
    double best = 0;
    int last = first;
    long until = delays.get(first).since();
    for (int i = first; i < delays.size(); i++) {
      Delay delay = delays.get(i);
      score -= share * Math.max(0, delay.since() - until);
      if (score < 0) {
        break;
      }
      score +=
          Math.min(cap * delay.steps(), delay.nanos()) - share * (delay.time() - delay.since());
      until = delay.time();
      if (score > best) {
        best = score;
        last = i;
      }
    }
    return last;
  }

  /** Where it showed last. */
  public Participant participant() {
    return delays.get(delays.size() - 1).participant();
  }

  /** The rank of its last delay. */
  public JobRank member() {
    return participant().member();
  }

  /** When it began. */
  public long from() {
    return delays.get(0).since();
  }

  long to() {
    return delays.get(delays.size() - 1).time();
  }

  /** The sum of its delays. */
  public long nanos() {
    return Delay.total(delays);
  }

  long sure() {
    return delays.stream().mapToLong(Delay::sure).sum();
  }

  /** A delay that is spread over steps may have come in one piece, so it counts twice at most. */
  int times() {
    return delays.stream().mapToInt(delay -> Math.min(2, delay.steps())).sum();
  }

  /** Where most of the time went. */
  public Delay.Place place() {
    Map<Delay.Place, Long> totals = new EnumMap<>(Delay.Place.class);
    delays.forEach(delay -> totals.merge(delay.place(), delay.nanos(), Long::sum));
    return Collections.max(totals.entrySet(), Map.Entry.comparingByValue()).getKey();
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * A time in which one rank kept others waiting again and again.
 *
 * @param participant where it showed
 * @param nanos by how much it was late, in all
 * @param times how many delays or stretches of kernels showed it
 */
public record Episode(
    Participant participant, long from, long to, long nanos, int times, Source source) {
  /** Delays must add up to this share of the time that passes. */
  static final double SHARE = 0.05;

  static final int FEWEST_DELAYS = 5;
  static final int FEWEST_STEPS = 4;

  /** What shows it. */
  public enum Source {
    /** Calls came late. The cause is on the host, or on a GPU that the host waits for. */
    CALLS,
    /** The GPU stood idle until the host made its call. */
    STARVED_GPU,
    /** The calls were made in time, and the GPU was slow to reach them. */
    SLOW_GPU
  }

  public JobRank member() {
    return participant.member();
  }

  boolean overlaps(Episode other) {
    return Numbers.overlap(from, to, other.from, other.to) > 0;
  }

  /** The stretches in which the delays, which are in order, outweigh their share of the time. */
  static List<List<Delay>> dense(List<Delay> all, double share, long step) {
    // A long delay often has a short one in its wake, which must not count as another.
    long typical =
        all.stream()
            .map(Delay::nanos)
            .sorted(Comparator.reverseOrder())
            .skip(FEWEST_DELAYS)
            .findFirst()
            .orElse(0L);
    List<Delay> delays = all.stream().filter(delay -> delay.nanos() >= typical / 5).toList();
    // One long pause among some noise is no straggler.
    long cap = 3 * Numbers.median(delays, Delay::nanos);
    List<List<Delay>> stretches = new ArrayList<>();
    int first = 0;
    while (first < delays.size()) {
      double score = 0;
      double best = 0;
      int last = first;
      for (int i = first; i < delays.size(); i++) {
        score -= i == first ? 0 : share * (delays.get(i).time() - delays.get(i - 1).time());
        if (score < 0) {
          break;
        }
        score += Math.min(cap, delays.get(i).nanos());
        if (score > best) {
          best = score;
          last = i;
        }
      }
      if (last - first + 1 >= FEWEST_DELAYS
          && delays.get(last).time() - delays.get(first).from() >= FEWEST_STEPS * step) {
        stretches.add(delays.subList(first, last + 1));
      }
      first = last + 1;
    }
    return stretches;
  }

  static Episode of(List<Delay> delays) {
    Delay last = delays.get(delays.size() - 1);
    return new Episode(
        last.participant(),
        delays.get(0).from(),
        last.time(),
        HostDelays.total(delays),
        delays.size(),
        Source.CALLS);
  }
}

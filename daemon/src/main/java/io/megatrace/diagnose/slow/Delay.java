package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import java.util.Collection;
import java.util.List;

/**
 * The one quantity that all slowdowns of ranks are made of: time that a rank took beyond what it
 * can have waited, and beyond what its peers need for the same work.
 *
 * @param participant where it showed
 * @param since it arose between this time and {@code time}, at which the rank arrived
 * @param sure the part of {@code nanos} in which the others could do nothing else
 * @param steps how many steps it is spread over; 1 for a single arrival
 */
public record Delay(
    Participant participant, long since, long time, long nanos, long sure, int steps, Place place) {
  /** Where the time went. */
  public enum Place {
    /** Only calls were seen: on the host, or on a GPU that the host waits for. */
    UNKNOWN,
    /** The GPU stood idle until the host made its call. */
    HOST,
    /** The calls were made in time, and the GPU was slow to reach them. */
    GPU
  }

  /** One late arrival. */
  Delay(Participant participant, long time, long nanos, Place place) {
    this(participant, time - nanos, time, nanos, nanos, 1, place);
  }

  /** Whose it is. */
  public JobRank member() {
    return participant.member();
  }

  /** When the others began to wait, if they waited in one piece. */
  public long from() {
    return time - nanos;
  }

  long nanosAStep() {
    return nanos / steps;
  }

  long overlap(long from, long to) {
    return Numbers.overlap(since, time, from, to);
  }

  Delay at(Place known) {
    return new Delay(participant, since, time, nanos, sure, steps, known);
  }

  Delay less(long part) {
    return new Delay(
        participant, since, time, nanos - part, Math.max(0, sure - part), steps, place);
  }

  /** The sum of their lengths. */
  public static long total(Collection<Delay> delays) {
    return delays.stream().mapToLong(Delay::nanos).sum();
  }

  /** Those of the delays, which are in order, that end after {@code from} and by {@code to}. */
  static List<Delay> between(List<Delay> delays, long from, long to) {
    int first = Numbers.first(delays.size(), index -> delays.get(index).time > from);
    int end = Numbers.first(delays.size(), index -> delays.get(index).time > to);
    return delays.subList(first, Math.max(first, end));
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;

/**
 * The time that an episode took from the job.
 *
 * @param slowdown how many times longer the job took over its work than just before or after; 0 if
 *     there is no such time to compare with, so that {@code nanos} is how long others surely waited
 */
public record Cost(long from, long to, long nanos, double slowdown) {
  /**
   * Lateness can be less than the loss, or overlap other work, so the job's pace is the better
   * measure.
   */
  static Cost of(Episode episode, long step) {
    JobRank member = episode.member();
    Participant busiest = member.calls().busiest();
    boolean calls =
        busiest != null
            && episode.from() - Criteria.STEPS_FOR_A_PACE * step > member.completeFrom();
    Pace pace = calls ? Pace.ofCalls(busiest) : Pace.ofLaunches(episode.participant());
    Cost waited = new Cost(episode.from(), episode.to(), episode.sure(), 0);
    if (pace.size() == 0) {
      return waited;
    }
    long first = Math.max(calls ? member.calls().judgedFrom() : member.startUpEnd(), pace.time(0));
    long last = pace.time(pace.size() - 1);
    // The slowdown may have begun a step before it showed, and healthy time adds nothing.
    long from = Math.max(first, episode.from() - 2 * step);
    long to = Math.min(last, episode.to() + step);
    long span = episode.to() - episode.from();
    int steps = episode.delays().stream().mapToInt(Delay::steps).sum();
    long least = Criteria.STEPS_FOR_A_PACE * Math.max(step, span / steps);
    double before = pace.rate(Math.max(first, 2 * from - to), from, least);
    double after = pace.rate(to, Math.min(last, 2 * to - from), least);
    // What follows the last of a healthy job's steps may be quicker for being other work.
    double usual = 2 * episode.sure() < episode.nanos() ? before : Math.max(before, after);
    long lost = usual == 0 ? 0 : to - from - (long) (pace.operations(from, to) / usual);
    if (lost < episode.sure() / 4 || lost < Criteria.STRAGGLER_SHARE * span) {
      return waited;
    }
    double slowed = pace.rate(episode.from(), episode.to(), 0);
    double between = (usual + slowed) / 2;
    return new Cost(
        pace.turn(from, episode.from(), between, 1),
        pace.turn(episode.to(), Math.min(last, to + step), between, -1),
        lost,
        slowed > 0 ? usual / slowed : 0);
  }

  /** Whether it is enough of the time that passed to matter. */
  boolean noticeable() {
    return slowdown > 0 || nanos >= Criteria.STRAGGLER_SHARE * (to - from);
  }
}

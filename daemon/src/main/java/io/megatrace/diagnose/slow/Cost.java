package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;

/**
 * The time that a slowdown took from the job.
 *
 * @param slowdown how many times longer the job took over its work than just before or after; 0 if
 *     there is no such time to compare with, so that {@code nanos} is how long others waited
 */
public record Cost(long from, long to, long nanos, double slowdown) {
  private static final int STEPS_TO_COMPARE = 3;
  private static final double NOTICEABLE = 1.03;

  /**
   * Only part of a rank's slowness need show as lateness, so the job's pace is the better measure.
   */
  public static Cost of(Episode episode, long step) {
    JobRank member = episode.member();
    Participant participant = member.calls().busiest();
    if (participant == null || episode.from() < member.completeFrom()) {
      return waited(episode);
    }
    long first = Math.max(member.calls().judgedFrom(), participant.times().time(0));
    long last = participant.times().time(participant.times().size() - 1);
    // The slowdown may have begun a step before it showed, and healthy time adds nothing.
    long from = Math.max(first, episode.from() - 2 * step);
    long to = Math.min(last, episode.to() + step);
    long least =
        STEPS_TO_COMPARE * Math.max(step, (episode.to() - episode.from()) / episode.times());
    double usual =
        Math.max(
            pace(participant, Math.max(first, 2 * from - to), from, least),
            pace(participant, to, Math.min(last, 2 * to - from), least));
    long lost =
        usual == 0
            ? 0
            : to
                - from
                - (long)
                    ((participant.times().progress(to) - participant.times().progress(from))
                        / usual);
    long span = episode.to() - episode.from();
    if (lost < episode.nanos() / 4 || lost < (NOTICEABLE - 1) * span) {
      return waited(episode);
    }
    double slowed = pace(participant, episode.from(), episode.to(), 0);
    double between = (usual + slowed) / 2;
    long began = turn(participant, from, episode.from(), between, 1);
    long ended = turn(participant, episode.to(), Math.min(last, to + step), between, -1);
    return new Cost(began, ended, lost, usual / slowed);
  }

  private static Cost waited(Episode episode) {
    return new Cost(episode.from(), episode.to(), episode.nanos(), 0);
  }

  /** When the job was furthest ahead of this pace, or with a sign of -1 furthest behind it. */
  private static long turn(Participant participant, long from, long to, double pace, int sign) {
    long best = sign > 0 ? to : from;
    double bestLead = sign * (participant.times().progress(best) - pace * (best - from));
    for (int place =
            Numbers.first(
                participant.times().size(), each -> participant.times().time(each) >= from);
        place < participant.times().size() && participant.times().time(place) <= to;
        place++) {
      double lead =
          sign
              * (participant.times().number(place)
                  - pace * (participant.times().time(place) - from));
      if (lead > bestLead) {
        bestLead = lead;
        best = participant.times().time(place);
      }
    }
    return best;
  }

  /** Calls a nanosecond, or 0 if the time is too short to tell. */
  private static double pace(Participant participant, long from, long to, long least) {
    return to - from <= least
        ? 0
        : (participant.times().progress(to) - participant.times().progress(from)) / (to - from);
  }
}

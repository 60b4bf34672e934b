package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;

/**
 * A time that a rank kept others waiting, through work of its own.
 *
 * @param participant where it showed
 * @param time when the rank arrived
 */
public record Delay(Participant participant, long time, long nanos) {
  public JobRank member() {
    return participant.member();
  }

  public long from() {
    return time - nanos;
  }
}

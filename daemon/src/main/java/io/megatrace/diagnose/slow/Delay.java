package io.megatrace.diagnose.slow;

/**
 * A time that a rank kept others waiting, through work of its own.
 *
 * @param participant where it showed
 * @param time when the rank arrived
 */
public record Delay(TimedParticipant participant, long time, long nanos) {
  public TimedRank member() {
    return participant.member;
  }

  public long from() {
    return time - nanos;
  }
}

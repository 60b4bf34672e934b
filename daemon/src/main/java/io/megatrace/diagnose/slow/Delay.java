package io.megatrace.diagnose.slow;

/**
 * A time that a rank kept others waiting, through work of its own.
 *
 * @param track where it showed
 * @param time when the rank arrived
 */
record Delay(TimedParticipant track, long time, long nanos) {
  TimedRank member() {
    return track.member;
  }

  long from() {
    return time - nanos;
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;

/**
 * How far a rank has got, over all its sequences.
 *
 * @param made the calls that its host has made
 * @param arrived those of them that its GPU may have begun
 */
record Headway(long made, long arrived) {
  static Headway of(JobRank member) {
    return new Headway(
        calls(member), member.participants().stream().mapToLong(Participant::arrived).sum());
  }

  static long calls(JobRank member) {
    return member.participants().stream().mapToLong(Participant::made).sum();
  }

  /**
   * Whether its GPU is further on in what seems to be the same program. Then it has begun all that
   * the other's GPU has, seen or not, and cannot be what that one waits for.
   */
  boolean past(Headway other) {
    return made == other.made && arrived > other.arrived;
  }
}

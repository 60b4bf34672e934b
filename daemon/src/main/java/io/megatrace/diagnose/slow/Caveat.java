package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import java.util.Collection;
import java.util.List;

/**
 * Something that limits the search for slowdowns, or that falls short of a finding.
 *
 * @param comm the communicator concerned, or 0
 * @param nanos the length of time concerned, or 0
 */
public record Caveat(About about, Collection<JobRank> members, long comm, long nanos) {
  /** What it is. */
  public enum About {
    /** A rank that is late for every call could hide in the clocks' offsets. */
    GUESSED_CLOCKS,
    /** The ranks use more sequences at once than their states keep times of. */
    TOO_MANY_SEQUENCES,
    /** Only the newest calls were kept, and nothing else shows the time before. */
    RECENT_CALLS_ONLY,
    /** The ranks are late together, and their calls do not show which holds up the others. */
    LATE_TOGETHER,
    /** The others wait much for the rank, but may be computing meanwhile. */
    COST_NOT_SHOWN,
    /** The others waited in its broadcasts, for a slow rank or for a server's requests. */
    SLOW_OR_IDLE,
    /** Some transfers are slow, and no one host explains them. */
    LINK_NOT_PLACED
  }

  static Caveat on(About about, Collection<JobRank> members) {
    return new Caveat(about, members, 0, 0);
  }

  static Caveat on(About about, MatchedSequence sequence) {
    return new Caveat(about, List.of(), sequence.comm(), 0);
  }
}

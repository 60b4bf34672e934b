package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;

/**
 * One rank waits at one wait point.
 *
 * @param since a time by which it had begun to, on its own clock
 */
public record Wait(JobRank member, WaitPoint point, Strength strength, long since) {
  /** How certain it is that the wait holds the rank up. */
  public enum Strength {
    /** The operation cannot end until the others come. */
    SURE,
    /** The others have not come, but the rank may not mind: a small send ends without them. */
    WEAK,
    /** All have come, but the operation may be stuck all the same. */
    INFERRED
  }

  boolean sure() {
    return strength == Strength.SURE;
  }

  /** Whether it is in an operation that all its partners have called. */
  boolean inTransfer() {
    return point.type() == WaitPoint.Type.TRANSFER;
  }

  /** When it began, on the shared clock. */
  long alignedSince() {
    return member.aligned(since);
  }

  /** The last moment at which the rank was seen waiting. */
  long until() {
    return Math.max(since, member.abortedAt().orElse(member.until()));
  }

  public long age() {
    return until() - since;
  }

  /** Whether it has lasted long enough to be a hang. A watchdog's abort is proof of that too. */
  boolean overdue(long limit, Timeouts timeouts) {
    return age() >= limit || age() >= timeouts.settled() && member.abortedAt().isPresent();
  }
}

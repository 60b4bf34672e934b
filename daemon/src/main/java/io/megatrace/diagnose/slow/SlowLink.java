package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import java.util.List;

/**
 * A node whose transfers are slow.
 *
 * @param participant a sequence on which they are
 * @param lost about how much of the time from {@code from} to {@code to} it cost
 * @param own the measure on this node
 * @param usual the same on the others
 */
public record SlowLink(
    List<JobRank> members,
    Participant participant,
    long from,
    long to,
    long lost,
    Compared measure,
    long own,
    long usual) {
  /** What was compared. */
  public enum Compared {
    /** A kernel's time, once all members are in it. */
    NANOS_A_TRANSFER,
    /** The proxy's rate, once both the data and the peer are ready. */
    BYTES_A_SECOND
  }

  /** How many times longer its transfers take than the others'. */
  public double factor() {
    return (double) Math.max(own, usual) / Math.max(1, Math.min(own, usual));
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import java.util.List;

/**
 * A node whose transfers are slow.
 *
 * @param factor how many times longer they take than the other nodes'
 * @param participant a sequence on which they do, or null
 * @param lost about how much of the time from {@code from} to {@code to} it cost
 */
public record SlowLink(
    List<JobRank> members,
    double factor,
    Participant participant,
    long from,
    long to,
    long lost,
    String evidence) {
  /** Well below the factor of 2 of a link at half its width, and well above what load does. */
  static final double SLOWER = 1.6;
}

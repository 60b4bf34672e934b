package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import java.util.Set;

/**
 * One rank, or ranks of one node together, that held the job up again and again.
 *
 * @param toldApart false if the ranks wait for each other unseen, so that any one may be the cause
 * @param worst the longest episode of any of them
 * @param cost what that episode cost
 * @param total what all episodes of its rank cost
 */
public record Straggler(
    Set<JobRank> members, boolean toldApart, Episode worst, Cost cost, Cost total) {}

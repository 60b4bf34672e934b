package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.JobRank;
import java.util.List;

/**
 * A hang that no call shows: some ranks wait for others.
 *
 * @param since on the shared clock
 */
record HeldUp(List<JobRank> culprits, List<JobRank> waiters, long since, long nanos) {
  Finding finding(String rule, String summary) {
    return finding(
        FindingKind.MISSING_CALL,
        rule,
        summary,
        "Find what it does instead of reaching the others.");
  }

  Finding finding(FindingKind kind, String rule, String summary, String advice) {
    List<Integer> blamed = Words.numbers(culprits);
    List<Integer> waiting = Words.numbers(waiters);
    return new Finding(
        kind,
        blamed,
        waiting,
        Words.sentence(summary),
        Words.places(culprits),
        0,
        "",
        since,
        nanos,
        0,
        true,
        List.of(new Finding.Hop(waiting, blamed, 0, "")),
        List.of(),
        advice,
        rule,
        List.of());
  }
}

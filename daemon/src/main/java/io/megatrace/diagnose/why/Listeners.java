package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Whereabouts;
import io.megatrace.event.OpKind;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import java.util.List;
import java.util.Optional;

/**
 * Recognises an idle server in which one rank listens for requests, and hands each to the others.
 * By its calls alone, that rank has missed the broadcast in which they wait.
 */
final class Listeners {
  private Listeners() {}

  /** Removes the findings that only blame such a rank, and returns a note if there were any. */
  static Optional<String> excuse(Job job, List<Finding> findings) {
    List<Finding> idle =
        findings.stream()
            .filter(
                one -> one.kind() == FindingKind.MISSING_CALL || one.kind() == FindingKind.PAUSE)
            .filter(one -> one.culprits().size() == 1 && !one.rule().equals(StoppedRanks.RULE))
            .limit(Why.MAX_EXPLAINED)
            .filter(one -> awaitsRequest(new Inquiry(job, one)))
            .toList();
    findings.removeAll(idle);
    List<Integer> ranks =
        idle.stream().map(one -> one.culprits().get(0)).distinct().sorted().toList();
    return ranks.isEmpty()
        ? Optional.empty()
        : Optional.of(
            Words.sentence(
                Words.ranks(ranks)
                    + " listened for a server's next request while others waited, which is no fault"));
  }

  private static boolean awaitsRequest(Inquiry inquiry) {
    return inquiry.culprits().stream()
            .anyMatch(
                member ->
                    stacks(inquiry, member)
                        .map(Whereabouts::new)
                        .filter(Whereabouts::listens)
                        .isPresent())
        && (!inquiry.finding().hang()
            || inquiry.waiting().stream().allMatch(member -> receives(inquiry, member)));
  }

  private static boolean receives(Inquiry inquiry, JobRank member) {
    Optional<Stacks> outside = stacks(inquiry, member).filter(Stacks::awaitsPeers);
    if (outside.isPresent()) {
      return outside.get().main().frames().get(0).function().matches("(broadcast|recv).*");
    }
    return member
        .state()
        .lastOperation()
        .filter(last -> last.kind() == OpKind.BROADCAST || last.kind() == OpKind.RECV)
        .isPresent();
  }

  private static Optional<Stacks> stacks(Inquiry inquiry, JobRank member) {
    return inquiry.during(member, Stacks.TOPIC).map(Reading::value);
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.Divergence;
import java.util.List;

/**
 * The first call of a sequence on which its ranks disagree.
 *
 * @param camps the ranks that agree with one another, the most numerous first
 * @param peers for a message, with how many peers the second camp's rank disagrees if that is more
 *     than the first's, and so decides between the two; else 0
 */
public record Mismatch(
    MatchedSequence sequence, Divergence where, List<List<Participant>> camps, int peers) {

  /** Whether the first camp is taken to be right: more than half agree, or its peers do. */
  public boolean majority() {
    return peers > 0 || 2 * camps.get(0).size() > camps.stream().mapToInt(List::size).sum();
  }

  /** The name of the rule that chose its culprits. */
  public String rule() {
    return peers > 0 ? "differs-from-peers" : majority() ? "minority-differs" : "no-majority";
  }

  /** The minority, or all if there is no majority. */
  List<Participant> culprits() {
    return camps.stream().skip(majority() ? 1 : 0).flatMap(List::stream).toList();
  }

  public List<JobRank> members() {
    return culprits().stream().map(participant -> participant.member()).toList();
  }

  /** A time by which it had happened, on the shared clock. */
  long time() {
    Participant participant = camps.get(camps.size() - 1).get(0);
    return participant.member().aligned(participant.state().madeBy(where.to() - 1));
  }
}

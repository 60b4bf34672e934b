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
 */
public record Mismatch(MatchedSequence sequence, Divergence where, List<List<Participant>> camps) {

  /** Whether more than half of those whose call is known agree. */
  public boolean majority() {
    return 2 * camps.get(0).size() > camps.stream().mapToInt(List::size).sum();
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

package io.megatrace.diagnose;

import io.megatrace.state.Divergence;
import java.util.List;

/**
 * The first call of a line on which its ranks disagree.
 *
 * @param camps the ranks that agree with one another, the most numerous first
 */
record Mismatch(MatchedSequence line, Divergence where, List<List<Participant>> camps) {

  /** Whether more than half of those whose call is known agree. */
  boolean majority() {
    return 2 * camps.get(0).size() > camps.stream().mapToInt(List::size).sum();
  }

  /** The minority, or all if there is no majority. */
  List<Participant> culprits() {
    return camps.stream().skip(majority() ? 1 : 0).flatMap(List::stream).toList();
  }

  List<JobRank> members() {
    return culprits().stream().map(party -> party.member).toList();
  }

  /** A time by which it had happened, on the shared clock. */
  long time() {
    Participant party = camps.get(camps.size() - 1).get(0);
    return party.member.aligned(party.lane.madeBy(where.to() - 1));
  }
}

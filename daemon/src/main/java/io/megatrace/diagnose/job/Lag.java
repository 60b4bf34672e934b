package io.megatrace.diagnose.job;

import io.megatrace.state.NodeState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** How far ranks trail their partners. */
public final class Lag {
  private Lag() {}

  /** For each rank, the most calls that it is behind any partner on any communicator. */
  public static Map<Integer, Long> behind(List<NodeState> nodes) {
    Job job = Job.unaligned(nodes);
    Map<Integer, Long> behind = new HashMap<>();
    job.members().forEach(member -> behind.put(member.rank(), 0L));
    for (MatchedSequence sequence : job.sequences()) {
      List<Participant> participants =
          sequence.participants().stream().filter(participant -> participant.comparable()).toList();
      long most = participants.stream().mapToLong(participant -> participant.made).max().orElse(0);
      participants.forEach(
          participant ->
              behind.merge(participant.member().rank(), most - participant.made, Math::max));
    }
    return behind;
  }
}

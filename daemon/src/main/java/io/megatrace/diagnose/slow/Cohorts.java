package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Groups;
import io.megatrace.state.timing.SequenceTiming;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the members of a collective that should arrive together, because they do the same work.
 *
 * <p>The stages of a healthy pipeline do not: they reach a collective of all ranks far apart. A
 * stage shows in a rank's sends and receives. The first stage starts by sending and the others by
 * receiving, and the two ends have half the traffic of those between.
 */
final class Cohorts {
  private static final double DIFFERENT_TRAFFIC = 1.4;

  private record Role(SequenceTiming.Way first, long messages) {
    static Role of(TimedRank member) {
      SequenceTiming first = null;
      long messages = 0;
      for (TimedParticipant participant : member.timed) {
        if (participant.exchangesRegularly()) {
          first =
              first == null || participant.timing.firstTime() < first.firstTime()
                  ? participant.timing
                  : first;
          messages += participant.timing.lastSequence() + 1;
        }
      }
      return new Role(first == null ? null : first.key().way(), messages);
    }

    boolean differs(Role other) {
      return first != other.first
          || Math.max(messages, other.messages)
              > DIFFERENT_TRAFFIC * Math.min(messages, other.messages);
    }
  }

  private Cohorts() {}

  /**
   * Each cohort is two or more participants of one sequence. It marks the sequences and members
   * too.
   */
  static List<List<TimedParticipant>> of(Run job) {
    List<Role> roles = job.members.stream().map(Role::of).toList();
    List<TimedSequence> collectives = job.timed.stream().filter(TimedSequence::collective).toList();
    Groups stages = new Groups(job.members.size());
    for (TimedSequence matched : collectives) {
      Role first = roles.get(matched.timed.get(0).member.index);
      matched.spansStages =
          matched.timed.stream()
              .anyMatch(participant -> roles.get(participant.member.index).differs(first));
      if (!matched.spansStages) {
        Run.join(stages, matched.timed);
      }
    }
    List<List<TimedParticipant>> cohorts = new ArrayList<>();
    for (TimedSequence matched : collectives) {
      Map<Integer, List<TimedParticipant>> byStage = new LinkedHashMap<>();
      for (TimedParticipant participant : matched.timed) {
        byStage
            .computeIfAbsent(stages.root(participant.member.index), stage -> new ArrayList<>())
            .add(participant);
      }
      byStage.values().stream().filter(cohort -> cohort.size() > 1).forEach(cohorts::add);
    }
    cohorts.forEach(cohort -> cohort.forEach(participant -> participant.member.twinned = true));
    return cohorts;
  }
}

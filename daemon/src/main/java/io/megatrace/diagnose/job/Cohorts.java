package io.megatrace.diagnose.job;

import io.megatrace.state.timing.SequenceTiming;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the members of a collective that should arrive together, because they do the same work.
 *
 * <p>The stages of a healthy pipeline do not: they reach a collective of all ranks far apart. A
 * stage shows in a rank's sends and receives. The first stage starts by sending and the others by
 * receiving, and the two ends have half the traffic of those between.
 */
public final class Cohorts {

  private record Role(SequenceTiming.Way first, long messages) {
    static Role of(JobRank member) {
      SequenceTiming first = null;
      long messages = 0;
      for (Participant participant : member.timed) {
        if (participant.times().exchangesRegularly()) {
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
              > Criteria.DIFFERENT_TRAFFIC * Math.min(messages, other.messages);
    }
  }

  private final List<List<Participant>> cohorts = new ArrayList<>();
  private final Set<MatchedSequence> acrossStages = new HashSet<>();
  private final BitSet twinned = new BitSet();

  Cohorts(Job job) {
    List<Role> roles = job.members().stream().map(Role::of).toList();
    List<MatchedSequence> collectives =
        job.timedSequences().stream().filter(MatchedSequence::collective).toList();
    Groups stages = new Groups(job.members().size());
    for (MatchedSequence matched : collectives) {
      Role first = roles.get(matched.timed.get(0).member().index);
      boolean spansStages =
          matched.timed.stream()
              .anyMatch(participant -> roles.get(participant.member().index).differs(first));
      if (spansStages) {
        acrossStages.add(matched);
      } else {
        stages.join(matched.timed);
      }
    }
    for (MatchedSequence matched : collectives) {
      Map<Integer, List<Participant>> byStage = new LinkedHashMap<>();
      for (Participant participant : matched.timed) {
        byStage
            .computeIfAbsent(stages.root(participant.member().index), stage -> new ArrayList<>())
            .add(participant);
      }
      byStage.values().stream().filter(cohort -> cohort.size() > 1).forEach(cohorts::add);
    }
    cohorts.forEach(
        cohort -> cohort.forEach(participant -> twinned.set(participant.member().index)));
  }

  /** Each cohort is two or more participants of one sequence. */
  public List<List<Participant>> all() {
    return cohorts;
  }

  /** Whether the sequence's members are of different pipeline stages. */
  public boolean spansStages(MatchedSequence sequence) {
    return acrossStages.contains(sequence);
  }

  boolean twinned(JobRank member) {
    return twinned.get(member.index());
  }
}

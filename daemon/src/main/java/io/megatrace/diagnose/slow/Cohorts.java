package io.megatrace.diagnose.slow;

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
      for (TimedParticipant track : member.tracks) {
        if (track.exchangesRegularly()) {
          first = first == null || track.lane.firstTime() < first.firstTime() ? track.lane : first;
          messages += track.lane.lastSequence() + 1;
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

  /** Each cohort is two or more tracks of one channel. It marks the channels and members too. */
  static List<List<TimedParticipant>> of(Run run) {
    List<Role> roles = run.members.stream().map(Role::of).toList();
    List<TimedSequence> collectives =
        run.channels.stream().filter(TimedSequence::collective).toList();
    Groups stages = new Groups(run.members.size());
    for (TimedSequence channel : collectives) {
      Role first = roles.get(channel.tracks.get(0).member.index);
      channel.spansStages =
          channel.tracks.stream().anyMatch(track -> roles.get(track.member.index).differs(first));
      if (!channel.spansStages) {
        Run.join(stages, channel.tracks);
      }
    }
    List<List<TimedParticipant>> cohorts = new ArrayList<>();
    for (TimedSequence channel : collectives) {
      Map<Integer, List<TimedParticipant>> byStage = new LinkedHashMap<>();
      for (TimedParticipant track : channel.tracks) {
        byStage
            .computeIfAbsent(stages.root(track.member.index), stage -> new ArrayList<>())
            .add(track);
      }
      byStage.values().stream().filter(cohort -> cohort.size() > 1).forEach(cohorts::add);
    }
    cohorts.forEach(cohort -> cohort.forEach(track -> track.member.twinned = true));
    return cohorts;
  }
}

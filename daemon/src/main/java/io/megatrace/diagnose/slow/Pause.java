package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The few stops of one rank, or of ranks of one node that stopped together, in order. */
public record Pause(List<JobRank> culprits, List<Delay> stops) {
  static List<Pause> of(Job job, Map<JobRank, List<Delay>> stops) {
    Map<String, List<Pause>> byNode = new LinkedHashMap<>();
    stops.forEach(
        (member, own) -> {
          List<Pause> pauses =
              byNode.computeIfAbsent(job.placement().node(member), node -> new ArrayList<>());
          pauses.stream()
              .filter(pause -> together(pause.stops.get(0), own.get(0)))
              .findFirst()
              .ifPresentOrElse(
                  pause -> pause.culprits.add(member),
                  () -> pauses.add(new Pause(new ArrayList<>(List.of(member)), own)));
        });
    return byNode.values().stream().flatMap(List::stream).toList();
  }

  private static boolean together(Delay one, Delay other) {
    return 2 * one.overlap(other.since(), other.time()) >= Math.min(one.nanos(), other.nanos());
  }
}

package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Truth;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Diagnoses seeded jobs from their text logs alone, and counts how often that is right. */
public final class TextLogAccuracy {
  /** No fault, then the kinds that text logs can show. */
  public static final List<Optional<FindingKind>> FAULTS =
      List.of(
          Optional.empty(),
          Optional.of(FindingKind.MISSING_CALL),
          Optional.of(FindingKind.MISMATCH),
          Optional.of(FindingKind.STRAGGLER));

  /** How many jobs had their culprit named, and the findings that named a healthy rank. */
  public record Score(int found, List<String> wrong) {}

  private TextLogAccuracy() {}

  /** The score of the first seeds in one layout, with one kind of fault or none. */
  public static Score score(
      LineLayout layout, Optional<FindingKind> fault, int seeds, Path directory)
      throws IOException {
    return score(layout, fault, IntStream.range(0, seeds).toArray(), directory);
  }

  /** The same of certain seeds. */
  static Score score(LineLayout layout, Optional<FindingKind> fault, int[] seeds, Path directory)
      throws IOException {
    int found = 0;
    List<String> wrong = new ArrayList<>();
    for (int seed : seeds) {
      JobSpec job = JobSpec.random(seed).detail(JobSpec.Detail.CALLS).lossChance(0);
      fault.ifPresent(job::plant);
      Map<Integer, List<Event>> ranks = new TreeMap<>();
      Optional<Truth> truth =
          JobSimulator.run(job, (r, e) -> ranks.computeIfAbsent(r, k -> new ArrayList<>()).add(e))
              .truth();
      List<Integer> culprits = truth.map(Truth::culprits).orElse(List.of());
      List<Finding> findings = diagnose(layout, ranks, directory);
      Optional<Finding> mistaken =
          findings.stream()
              .filter(finding -> truth.isEmpty() || !culprits.containsAll(finding.culprits()))
              .findFirst();
      if (mistaken.isPresent()) {
        wrong.add(layout + " " + job + " " + truth + ": " + mistaken.get().summary());
      } else if (findings.stream().anyMatch(finding -> finding.culprits().equals(culprits))) {
        found++;
      }
    }
    return new Score(found, wrong);
  }

  private static List<Finding> diagnose(
      LineLayout layout, Map<Integer, List<Event>> ranks, Path directory) throws IOException {
    try {
      return Sources.states(layout.write(directory, ranks)).diagnose(Thresholds.DEFAULT).findings();
    } finally {
      for (int rank : ranks.keySet()) {
        Files.deleteIfExists(LineLayout.file(directory, rank));
      }
    }
  }
}

package io.megatrace.diagnose.hardware;

import io.megatrace.diagnose.hardware.RankHardware.Source;
import io.megatrace.diagnose.hardware.Symptom.Remedy;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What the hardware of a finding's ranks shows, in whole sentences.
 *
 * @param cause a fault in the hardware of a rank that is held responsible, or empty
 * @param facts all else, the most urgent first
 * @param advice empty if the hardware asks for nothing
 */
public record HardwareReport(Optional<String> cause, List<String> facts, Optional<String> advice) {
  private static final int MAX_SYMPTOMS = 6;
  private static final int MAX_SOURCE_LINES = 2;
  private static final int MAX_RANKS = 8;

  /** A symptom, with the ranks of one host that share it, as they do their ports. */
  private record Sighting(String host, Symptom symptom, boolean responsible) {}

  /**
   * Reports on a finding.
   *
   * @param responsible its culprits or, if it has none, the ranks that wait
   * @param waiting the others in it, whose hardware is shown only where it needs attention
   * @param sample some of the job's ranks, to compare with
   */
  public static HardwareReport of(
      List<RankHardware> responsible, List<RankHardware> waiting, List<RankHardware> sample) {
    Map<Sighting, List<Integer>> seen = new LinkedHashMap<>();
    responsible.forEach(rank -> collect(rank, sample, true, seen));
    waiting.forEach(rank -> collect(rank, List.of(), false, seen));
    List<Sighting> urgent =
        seen.keySet().stream()
            .sorted(Comparator.comparing(each -> each.symptom().remedy()))
            .toList();
    Optional<Sighting> cause =
        urgent.stream()
            .filter(each -> each.responsible() && each.symptom().remedy() != Remedy.NONE)
            .findFirst();
    List<String> facts = new ArrayList<>();
    urgent.stream()
        .filter(each -> !cause.equals(Optional.of(each)))
        .limit(MAX_SYMPTOMS)
        .forEach(each -> facts.add(sentence(each, seen.get(each))));
    if (urgent.size() > facts.size() + cause.stream().count()) {
      long more = urgent.size() - facts.size() - cause.stream().count();
      facts.add("The hardware shows " + Text.count(more, "further difference") + ".");
    }
    facts.addAll(sources(responsible, urgent.stream().anyMatch(Sighting::responsible)));
    return new HardwareReport(
        cause.map(each -> sentence(each, seen.get(each))),
        facts,
        cause.map(each -> advice(each, urgent)));
  }

  private static void collect(
      RankHardware rank,
      List<RankHardware> sample,
      boolean responsible,
      Map<Sighting, List<Integer>> seen) {
    List<RankHardware> others = sample.stream().filter(one -> one.rank() != rank.rank()).toList();
    for (Symptom symptom : rank.symptoms(others)) {
      boolean told = seen.containsKey(new Sighting(rank.host(), symptom, true));
      if (responsible || !told && symptom.remedy() == Remedy.DRAIN) {
        Sighting sighting = new Sighting(rank.host(), symptom, responsible);
        seen.computeIfAbsent(sighting, any -> new ArrayList<>()).add(rank.rank());
      }
    }
  }

  private static String sentence(Sighting sighting, List<Integer> ranks) {
    String where = "On " + sighting.host() + " (" + Text.ranks(ranks, MAX_RANKS) + "), ";
    return where + sighting.symptom().text() + ".";
  }

  private static String advice(Sighting cause, List<Sighting> all) {
    if (cause.symptom().remedy() == Remedy.CODE) {
      return "Look at the code and not at the host: a kernel of the job failed."
          + " CUDA_LAUNCH_BLOCKING=1 or compute-sanitizer finds which.";
    }
    String hosts =
        all.stream()
            .filter(each -> each.responsible() && each.symptom().remedy() == Remedy.DRAIN)
            .map(Sighting::host)
            .distinct()
            .limit(MAX_SYMPTOMS)
            .collect(Collectors.joining(", "));
    return "Drain " + hosts + " and have the hardware checked. Run the job on other hosts.";
  }

  /** Says what was read and what was not, so that silence is never taken for health. */
  private static List<String> sources(List<RankHardware> ranks, boolean symptoms) {
    Map<String, List<Integer>> lines = new LinkedHashMap<>();
    for (RankHardware rank : ranks) {
      List<String> parts = new ArrayList<>();
      List<String> read = new ArrayList<>();
      for (Source source : rank.wasRead() ? rank.sources() : List.<Source>of()) {
        if (source.gap().isEmpty()) {
          read.add(source.name());
        } else {
          parts.add(source.name() + " was " + source.gap());
        }
      }
      if (!symptoms && rank.clock().isPresent()) {
        parts.add(0, "the GPU ran at " + ClockSymptoms.megahertz(rank.clock().get().megahertz()));
      }
      if (!symptoms && !read.isEmpty()) {
        parts.add(0, "nothing changed in " + String.join(" or ", read));
      }
      if (!parts.isEmpty()) {
        lines.computeIfAbsent(String.join("; ", parts), any -> new ArrayList<>()).add(rank.rank());
      }
    }
    return lines.entrySet().stream()
        .limit(MAX_SOURCE_LINES)
        .map(
            line ->
                "Hardware of "
                    + Text.ranks(line.getValue(), MAX_RANKS)
                    + ": "
                    + line.getKey()
                    + ".")
        .toList();
  }
}

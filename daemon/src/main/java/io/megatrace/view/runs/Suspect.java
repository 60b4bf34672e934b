package io.megatrace.view.runs;

import io.megatrace.view.runs.RunSummary.Blame;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A host or a GPU that more than one run blames.
 *
 * @param runs their names, the newest first
 * @param blames the newest first
 */
record Suspect(List<String> runs, List<Blame> blames) {
  /** The most often blamed first. */
  static List<Suspect> hosts(RunList runs) {
    return repeated(runs, Blame::host);
  }

  /** A GPU is known by its UUID, which follows it from pod to pod, or else by its slot. */
  static List<Suspect> gpus(RunList runs) {
    return repeated(
        runs,
        blame ->
            !blame.gpuUuid().isEmpty() || blame.gpuPci().isEmpty()
                ? blame.gpuUuid()
                : blame.host() + " " + blame.gpuPci());
  }

  /** The value of sbatch's {@code --exclude}. Slurm knows a node by its name without the domain. */
  static String exclude(List<Suspect> hosts) {
    return hosts.stream()
        .map(suspect -> suspect.latest().host())
        .map(host -> host.matches("[0-9.]+") ? host : host.replaceFirst("\\..*", ""))
        .filter(host -> host.matches("\\w[\\w.-]*"))
        .distinct()
        .sorted()
        .collect(Collectors.joining(","));
  }

  Blame latest() {
    return blames.get(0);
  }

  List<String> all(Function<Blame, String> part) {
    return blames.stream().map(part).filter(text -> !text.isEmpty()).distinct().toList();
  }

  private static List<Suspect> repeated(RunList list, Function<Blame, String> key) {
    Map<String, Suspect> all = new LinkedHashMap<>();
    Set<List<Object>> counted = new HashSet<>();
    for (RunSummary run : list.runs()) {
      run.blamed().stream()
          .collect(Collectors.groupingBy(key))
          .forEach(
              (name, blames) -> {
                // Copies of a run tell of one incident.
                if (!counted.add(List.of(name, run.started()))) {
                  return;
                }
                Suspect suspect =
                    all.computeIfAbsent(
                        name, first -> new Suspect(new ArrayList<>(), new ArrayList<>()));
                suspect.runs.add(list.label(run));
                suspect.blames.addAll(blames);
              });
    }
    all.remove("");
    return all.values().stream()
        .filter(suspect -> suspect.runs.size() > 1)
        .sorted(Comparator.comparingInt(suspect -> -suspect.runs.size()))
        .toList();
  }
}

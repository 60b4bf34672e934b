package io.megatrace.view.stats;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.RankInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Where and with what a job ran. */
record SetUp(Job job, Optional<Map<String, String>> settings) {
  /** The values that only the one run has, and those that only the other has. */
  record Difference(String what, List<String> before, List<String> after) {}

  /** What differs in a later run. What either did not record is left out. */
  List<Difference> against(SetUp later) {
    List<Difference> found = new ArrayList<>();
    add(found, "ranks", Set.of(Integer.toString(size())), Set.of(Integer.toString(later.size())));
    addKnown(found, "hosts", later, RankInfo::host);
    addKnown(found, "NCCL version", later, info -> version(info.ncclVersion()));
    if (settings.isPresent() && later.settings.isPresent()) {
      Set<String> names = new TreeSet<>(settings.get().keySet());
      names.addAll(later.settings.get().keySet());
      names.forEach(name -> add(found, name, setting(name), later.setting(name)));
    }
    return found;
  }

  private int size() {
    return Math.max(job.size(), job.members().size());
  }

  private void addKnown(
      List<Difference> found, String what, SetUp later, Function<RankInfo, String> value) {
    if (!values(value).isEmpty() && !later.values(value).isEmpty()) {
      add(found, what, values(value), later.values(value));
    }
  }

  private Set<String> values(Function<RankInfo, String> value) {
    return job.members().stream()
        .map(JobRank::info)
        .map(value)
        .filter(text -> !text.isEmpty())
        .collect(Collectors.toSet());
  }

  private Set<String> setting(String name) {
    return settings.map(all -> all.get(name)).map(Set::of).orElse(Set.of());
  }

  private static void add(
      List<Difference> found, String what, Set<String> before, Set<String> after) {
    if (!before.equals(after)) {
      found.add(new Difference(what, without(before, after), without(after, before)));
    }
  }

  private static List<String> without(Set<String> values, Set<String> others) {
    return values.stream().filter(value -> !others.contains(value)).sorted().toList();
  }

  /** NCCL has counted in this way since 2.9. */
  private static String version(int code) {
    return code == 0 ? "" : code / 10000 + "." + code / 100 % 100 + "." + code % 100;
  }
}

package io.megatrace.view.stats;

import io.megatrace.diagnose.explain.StepText;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.StepSeries;
import io.megatrace.diagnose.job.Steps;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** How one run's steps differ from another's. docs/steps.md gives the rules. */
public final class RunChanges {
  /** Two runs of one job differ by this share of a step anyway. */
  private static final double NOISE = 0.02;

  /** A rank stands out if its own time changed by this share of a step more than the others'. */
  private static final double STANDS_OUT = 0.05;

  /** Start-up moves a short run's calls and bytes a step by less than this factor. */
  private static final double OTHER_AMOUNT = 1.08;

  /** A call whose number, size or time changed. */
  record OfCall(CallCost.Key key, CallCost before, CallCost after) {
    /** How much more of a step it takes; NaN if either run did not see that. */
    double nanos() {
      return after.nanos() - before.nanos();
    }
  }

  /** A rank whose host and GPU take {@code nanos} longer in a step, beyond the usual change. */
  record OfRank(int rank, String hostBefore, String hostAfter, long nanos) {}

  final Stats before;
  final Stats after;
  final List<SetUp.Difference> setUp;
  final List<String> notes;

  /** Compares two runs. */
  public RunChanges(Stats before, Stats after) {
    this.before = before;
    this.after = after;
    setUp =
        new SetUp(before.job(), before.settings())
            .against(new SetUp(after.job(), after.settings()));
    notes = notes(before.settings().isPresent() && after.settings().isPresent());
  }

  private static Steps steps(Stats stats) {
    return stats.job().steps();
  }

  /** The later median step over the earlier; NaN unless both runs have steps. */
  double ratio() {
    long earlier = steps(before).medianNanos();
    long later = steps(after).medianNanos();
    return earlier == 0 || later == 0 ? Double.NaN : (double) later / earlier;
  }

  /** Whether the steps differ by more than runs do anyway. */
  boolean differs() {
    return Math.abs(ratio() - 1) >= NOISE;
  }

  /** How much longer each part of a step is. */
  Optional<StepParts> growth() {
    return steps(before)
        .parts()
        .flatMap(earlier -> steps(after).parts().map(later -> later.minus(earlier)));
  }

  /** The part that made the difference, if there is one. */
  Optional<StepParts.Part> cause() {
    return steps(before)
        .parts()
        .filter(parts -> differs())
        .flatMap(earlier -> steps(after).parts().map(later -> later.cause(earlier)));
  }

  /** The calls that changed, the costliest first. */
  List<OfCall> calls() {
    if (Double.isNaN(ratio())) {
      return List.of();
    }
    Map<CallCost.Key, CallCost> earlier = CallCost.of(before);
    Map<CallCost.Key, CallCost> later = CallCost.of(after);
    Set<CallCost.Key> keys = new TreeSet<>(earlier.keySet());
    keys.addAll(later.keySet());
    return keys.stream()
        .map(
            key ->
                new OfCall(
                    key,
                    earlier.getOrDefault(key, CallCost.NONE),
                    later.getOrDefault(key, CallCost.NONE)))
        .filter(
            call ->
                unlike(call.before.calls(), call.after.calls())
                    || unlike(call.before.bytes(), call.after.bytes())
                    || Math.abs(call.nanos()) >= NOISE * steps(before).medianNanos())
        .sorted(Comparator.comparingDouble(call -> -Math.abs(call.nanos())))
        .toList();
  }

  private static boolean unlike(double one, double other) {
    return Math.max(one, other) > OTHER_AMOUNT * Math.min(one, other);
  }

  /** The ranks that changed unlike the others, the costliest first. */
  List<OfRank> ranks() {
    Map<Integer, JobRank> earlier = new HashMap<>();
    before.job().members().forEach(member -> earlier.put(member.rank(), member));
    List<OfRank> all = new ArrayList<>();
    for (JobRank member : after.job().members()) {
      JobRank was = earlier.get(member.rank());
      Optional.ofNullable(was)
          .flatMap(RunChanges::ownNanos)
          .flatMap(then -> ownNanos(member).map(now -> now - then))
          .ifPresent(
              nanos ->
                  all.add(
                      new OfRank(member.rank(), was.info().host(), member.info().host(), nanos)));
    }
    // Of two ranks, the one that changed less is the usual one.
    int sign = ratio() < 1 ? -1 : 1;
    long[] changes = all.stream().mapToLong(rank -> sign * rank.nanos).sorted().toArray();
    long usual = all.isEmpty() ? 0 : sign * changes[(changes.length - 1) / 2];
    return all.stream()
        .map(rank -> new OfRank(rank.rank, rank.hostBefore, rank.hostAfter, rank.nanos - usual))
        .filter(rank -> Math.abs(rank.nanos) >= STANDS_OUT * steps(before).medianNanos())
        .sorted(Comparator.comparingLong(rank -> -Math.abs(rank.nanos)))
        .toList();
  }

  private static Optional<Long> ownNanos(JobRank member) {
    return StepSeries.of(member).parts().map(parts -> parts.host() + parts.gpu());
  }

  private List<String> notes(boolean haveSettings) {
    List<String> all = new ArrayList<>();
    for (Stats stats : List.of(before, after)) {
      String which = stats == before ? "BEFORE: " : "AFTER: ";
      if (steps(stats).count() == 0) {
        all.add(which + "no steps were found, as too few of its calls repeat");
      } else if (steps(stats).parts().isEmpty()) {
        all.add(which + StepText.NO_PARTS);
      }
      stats.gaps().forEach(gap -> all.add(which + gap));
    }
    if (!Double.isNaN(ratio()) && steps(before).annotated() != steps(after).annotated()) {
      all.add("only one run annotates its steps, so the other's may be a different cycle");
    }
    if (!haveSettings) {
      all.add("NCCL's settings are not compared, as they were not recorded for both runs");
    }
    return all;
  }
}

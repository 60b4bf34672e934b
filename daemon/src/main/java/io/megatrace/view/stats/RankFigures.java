package io.megatrace.view.stats;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.StepSeries;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The figures of one rank, or of one host's ranks.
 *
 * @param stepNanos their median step, or 0
 */
record RankFigures(
    String host,
    List<Integer> ranks,
    RankTotals totals,
    long stepNanos,
    Optional<StepParts> parts) {
  /** One for each rank or each host, in the order of the ranks. */
  static List<RankFigures> of(Stats stats, Breakdown by) {
    Map<Object, List<JobRank>> groups = new LinkedHashMap<>();
    for (JobRank member : stats.job().members()) {
      Object key = by == Breakdown.HOST ? member.info().host() : member.rank();
      groups.computeIfAbsent(key, same -> new ArrayList<>()).add(member);
    }
    return groups.values().stream().map(members -> of(stats, members)).toList();
  }

  private static RankFigures of(Stats stats, List<JobRank> members) {
    List<Integer> ranks = members.stream().map(JobRank::rank).distinct().toList();
    RankTotals totals = new RankTotals();
    ranks.forEach(rank -> totals.add(stats.totals(rank)));
    List<StepSeries> steps =
        members.stream().map(StepSeries::of).filter(own -> !own.isEmpty()).toList();
    return new RankFigures(
        members.get(0).info().host(),
        ranks,
        totals,
        steps.isEmpty() ? 0 : Numbers.median(steps, StepSeries::medianNanos),
        StepParts.mean(steps.stream().flatMap(own -> own.parts().stream()).toList()));
  }
}

package io.megatrace.diagnose.job;

import io.megatrace.state.NodeState;
import io.megatrace.state.timing.RankSteps;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/** A job's steps, as most of its ranks count them. */
public final class Steps {
  /** Ranks move in step, so a few of them speak for the job. */
  private static final int MOST_WITNESSES = 9;

  /** The calls that end a step are spread over about this part of it. */
  private static final int ENDING = 8;

  private final List<StepSeries> witnesses;
  private final RankSteps typical;
  private final StepSeries series;

  Steps(List<JobRank> members) {
    boolean annotated = members.stream().anyMatch(member -> member.timing().steps().annotated());
    List<JobRank> stepping =
        members.stream()
            .filter(member -> member.timing().steps().sampled())
            .filter(member -> member.timing().steps().annotated() == annotated)
            .toList();
    int asked = Math.min(MOST_WITNESSES, stepping.size());
    witnesses =
        IntStream.range(0, asked)
            .mapToObj(i -> StepSeries.of(stepping.get(i * stepping.size() / asked)))
            .filter(own -> !own.isEmpty())
            .sorted(Comparator.comparingLong(own -> own.member().timing().steps().count()))
            .toList();
    series = witnesses.isEmpty() ? null : witnesses.get(witnesses.size() / 2);
    typical = series == null ? null : series.member().timing().steps();
  }

  /** How many there were; 0 if none were found. */
  public long count() {
    return typical == null ? 0 : typical.count();
  }

  /** The newest one's number, which an annotating job chooses itself. */
  public long newest() {
    return typical == null ? 0 : typical.count() + typical.numbering();
  }

  /** Whether the job annotates them. */
  public boolean annotated() {
    return typical != null && typical.annotated();
  }

  /** The median step's length, or 0. */
  public long medianNanos() {
    return series().map(StepSeries::medianNanos).orElse(0L);
  }

  /** The median of the last few steps, or 0. */
  public long recentNanos() {
    return series().map(own -> own.nanos(own.to() - 1)).orElse(0L);
  }

  /** Where the median step's time went, if GPUs were seen. */
  public Optional<StepParts> parts() {
    return StepParts.mean(witnesses.stream().flatMap(own -> own.parts().stream()).toList());
  }

  /** The steps of a typical rank. */
  public Optional<StepSeries> series() {
    return Optional.ofNullable(series);
  }

  /** The steps of a few ranks from all over the job. */
  public List<StepSeries> witnesses() {
    return witnesses;
  }

  /** The step that the job was in at a time on the shared clock, unless that was start-up. */
  public OptionalLong at(long time) {
    if (series == null) {
      return OptionalLong.empty();
    }
    long moment = time - (annotated() ? 0 : recentNanos() / ENDING);
    int after = Numbers.first(series.to(), row -> series.end(row) > moment);
    if (after == series.to()) {
      return OptionalLong.of(series.step(after - 1) + 1);
    }
    long ahead = series.end(after) - moment - 1;
    long length =
        after == 0
            ? series.nanos(0)
            : (series.end(after) - series.end(after - 1)) / series.weight(after);
    long step = series.step(after) - ahead / Math.max(1, length);
    return step > typical.numbering() ? OptionalLong.of(step) : OptionalLong.empty();
  }

  /** The steps of the ranks on one node. It is cheap however large the job is. */
  public static Steps on(NodeState node) {
    return Job.unaligned(List.of(node)).steps();
  }
}

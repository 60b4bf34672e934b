package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.StepSeries;
import io.megatrace.state.timing.StepLog;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * A stretch in which the whole job's steps took longer than before, over the same calls.
 *
 * @param before the earlier steps of a typical rank
 * @param partsBefore present if GPUs were seen, as is {@code partsDuring}
 */
public record LongerSteps(
    StepSeries before,
    StepSeries during,
    Optional<StepParts> partsBefore,
    Optional<StepParts> partsDuring) {

  /** The stretch that most ranks agree on, if there is one. */
  public static Optional<LongerSteps> find(Job job) {
    List<StepSeries> witnesses = job.steps().witnesses();
    List<LongerSteps> found =
        witnesses.stream()
            .flatMap(series -> find(series).stream())
            .sorted(Comparator.comparingLong(LongerSteps::from))
            .toList();
    if (2 * found.size() <= witnesses.size()) {
      return Optional.empty();
    }
    LongerSteps typical = found.get(found.size() / 2);
    List<LongerSteps> seen = found.stream().filter(own -> own.growth().isPresent()).toList();
    return Optional.of(
            new LongerSteps(
                typical.before,
                typical.during,
                StepParts.mean(seen.stream().map(own -> own.partsBefore.orElseThrow()).toList()),
                StepParts.mean(seen.stream().map(own -> own.partsDuring.orElseThrow()).toList())))
        .filter(longer -> !longer.mayBeFewerRequests(job));
  }

  /** Whether the others only wait longer for a rank that may be waiting for requests. */
  private boolean mayBeFewerRequests(Job job) {
    long longer = during.medianNanos() - before.medianNanos();
    return growth().map(parts -> Criteria.UNLIKE * parts.communication() >= longer).orElse(true)
        && job.members().stream()
            .filter(Requests::mayServe)
            .anyMatch(
                server ->
                    find(StepSeries.of(server))
                        .flatMap(LongerSteps::growth)
                        .map(parts -> parts.largest() == StepParts.Part.HOST)
                        .orElse(true));
  }

  private static Optional<LongerSteps> find(StepSeries all) {
    StepSeries quickest = quickest(all);
    if (quickest.isEmpty()) {
      return Optional.empty();
    }
    StepSeries later = all.rows(quickest.from(), all.to());
    StepSeries rough = above(later, Criteria.LONGER_STEPS * quickest.medianNanos());
    // Halfway between the two levels, noise moves the edges least.
    StepSeries during = above(later, (quickest.medianNanos() + rough.medianNanos()) / 2.0);
    StepSeries before = all.rows(0, during.from());
    if (rough.isEmpty() || !isLevel(before) || !isLevel(during)) {
      return Optional.empty();
    }
    return Optional.of(new LongerSteps(before, during, before.parts(), during.parts()))
        .filter(LongerSteps::standsOut);
  }

  private static boolean isLevel(StepSeries series) {
    return series.steps() >= Criteria.STEPS_FOR_A_LEVEL
        && series.to() - series.from() >= Criteria.FEWEST_ROWS;
  }

  /** The fewest rows from {@code first} on that make a level, or all that are left. */
  private static StepSeries levelFrom(StepSeries series, int first) {
    int end = first;
    while (end < series.to() && !isLevel(series.rows(first, end))) {
      end++;
    }
    return series.rows(first, end);
  }

  /** The level with the shortest steps; of those that hardly differ, the first. */
  private static StepSeries quickest(StepSeries all) {
    StepSeries quickest = all.rows(0, 0);
    for (StepSeries level = levelFrom(all, 0); isLevel(level); level = levelFrom(all, level.to())) {
      if (quickest.isEmpty()
          || level.medianNanos() * Criteria.LONGER_STEPS < quickest.medianNanos()) {
        quickest = level;
      }
    }
    return quickest;
  }

  /** The stretch in which longer steps outnumber the others by the most. */
  private static StepSeries above(StepSeries series, double nanos) {
    StepSeries best = series.rows(0, 0);
    long bestLead = 0;
    long lead = 0;
    int first = series.from();
    for (int row = first; row < series.to(); row++) {
      lead += series.nanos(row) > nanos ? series.weight(row) : -series.weight(row);
      if (lead <= 0) {
        lead = 0;
        first = row + 1;
      } else if (lead >= bestLead) {
        bestLead = lead;
        best = series.rows(first, row + 1);
      }
    }
    return best;
  }

  private boolean standsOut() {
    return during.medianNanos() >= Criteria.LONGER_STEPS * before.medianNanos()
        && during.quantileNanos(0.25) > before.quantileNanos(0.75)
        && lost() >= Criteria.LEAST_COST
        && alike(StepLog.CALLS)
        && alike(StepLog.BYTES);
  }

  /** Gradients can dwarf what a larger batch adds, so any steady growth is other work too. */
  private boolean alike(int column) {
    long earlier = before.median(column);
    long later = during.median(column);
    return Math.max(earlier, later) <= Criteria.OTHER_WORK * Math.min(earlier, later)
        && during.quantile(column, 0.25) <= before.quantile(column, 0.75);
  }

  /** The middle of the first longer step. A row's median trails the steps by half its width. */
  public long from() {
    int row = during.from();
    long ended = during.end(row) - (during.weight(row) - 1) / 2 * during.nanos(row);
    return ended - StepLog.SMOOTHED * during.nanos(row) / 2;
  }

  /** When the last longer step ended. */
  public long to() {
    return during.end(during.to() - 1);
  }

  /** Whether the steps were still longer at the end. */
  public boolean lasts() {
    return during.samples().size() - during.to() < StepLog.SMOOTHED;
  }

  /** What it cost the job. */
  public long lost() {
    return during.steps() * (during.medianNanos() - before.medianNanos());
  }

  /** How much longer each part of a step became. */
  public Optional<StepParts> growth() {
    return partsBefore.flatMap(earlier -> partsDuring.map(later -> later.minus(earlier)));
  }

  /**
   * Whether the GPUs may simply have been given more to do. With data parallelism alone, a growing
   * batch changes no call. It shows only in that the steps grow in stages.
   */
  public boolean likeGrowingBatch() {
    long justBefore = before.rows(before.to() - Criteria.FEWEST_ROWS, before.to()).medianNanos();
    long justAfter = levelFrom(during, during.from()).medianNanos();
    long whole = during.quantileNanos(0.75) - before.quantileNanos(0.25);
    long longer = during.medianNanos() - before.medianNanos();
    return justAfter - justBefore < Criteria.SUDDEN * whole
        && growth().map(parts -> Criteria.UNLIKE * parts.gpu() >= longer).orElse(true);
  }
}

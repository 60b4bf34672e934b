package io.megatrace.diagnose.job;

import io.megatrace.state.timing.Samples;
import io.megatrace.state.timing.StepLog;
import io.megatrace.state.timing.Timing;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;

/**
 * Some of one rank's sampled steps. A row stands for the steps since the row before, so older rows
 * weigh more. Times are in nanoseconds, on the shared clock.
 *
 * @param from the first row of its {@link StepLog}
 * @param to the row after the last
 */
public record StepSeries(JobRank member, Samples samples, int from, int to) {

  /** All that a rank has. */
  public static StepSeries of(JobRank member) {
    Samples samples = member.timing().steps().samples();
    return new StepSeries(member, samples, 0, samples.size());
  }

  /** Other rows of the same rank. */
  public StepSeries rows(int first, int end) {
    return new StepSeries(member, samples, first, end);
  }

  /** Whether it has no row. */
  public boolean isEmpty() {
    return from >= to;
  }

  /** The job's number for a row's step. */
  public long step(int row) {
    return samples.number(row) + member.timing().steps().numbering();
  }

  /** When a row's step ended. */
  public long end(int row) {
    return member.aligned(samples.get(row, StepLog.END) * Timing.MICRO);
  }

  /** How long steps took at a row. */
  public long nanos(int row) {
    return samples.get(row, StepLog.DURATION) * Timing.MICRO;
  }

  /** How many steps a row stands for. */
  public long weight(int row) {
    return row == 0 ? 1 : Math.max(1, step(row) - step(row - 1));
  }

  /** How many steps it stands for. */
  public long steps() {
    return isEmpty() ? 0 : step(to - 1) - step(from) + weight(from);
  }

  /** The median step's length, or 0. */
  public long medianNanos() {
    return quantileNanos(0.5);
  }

  /** The length that this share of the steps do not exceed. */
  public long quantileNanos(double share) {
    return quantile(StepLog.DURATION, share) * Timing.MICRO;
  }

  /** The median of one of {@link StepLog}'s columns. */
  public long median(int column) {
    return quantile(column, 0.5);
  }

  /** Where the median step's time went, if the GPU was seen. */
  public Optional<StepParts> parts() {
    long whole = medianNanos();
    if (whole == 0 || median(StepLog.SEEN) * Timing.MICRO < Criteria.LEAST_SEEN * whole) {
      return Optional.empty();
    }
    long inside = Math.min(whole, median(StepLog.COMMUNICATION) * Timing.MICRO);
    long host = Math.min(whole - inside, median(StepLog.HOST) * Timing.MICRO);
    return Optional.of(new StepParts(host, whole - inside - host, inside));
  }

  /** The value in a column that this share of the steps do not exceed. */
  public long quantile(int column, double share) {

    Integer[] order = new Integer[Math.max(0, to - from)];
    Arrays.setAll(order, index -> from + index);
    Arrays.sort(order, Comparator.comparingLong(row -> samples.get(row, column)));
    double left = share * steps();
    for (int row : order) {
      left -= weight(row);
      if (left <= 0) {
        return samples.get(row, column);
      }
    }
    return 0;
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.CallTimes;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.Samples;
import java.util.function.IntToLongFunction;

/**
 * How far a sequence had got at some moments.
 *
 * @param times rising, on the shared clock
 */
record Pace(int size, IntToLongFunction times, IntToLongFunction numbers) {
  static Pace ofCalls(Participant participant) {
    CallTimes calls = participant.times();
    return new Pace(calls.size(), calls::time, calls::number);
  }

  /** Launches are sampled more thinly than calls, but back to the start of the run. */
  static Pace ofLaunches(Participant participant) {
    Samples samples = participant.times().launches();
    return new Pace(samples.size(), row -> GpuStretch.end(participant, row), samples::number);
  }

  long time(int index) {
    return times.applyAsLong(index);
  }

  /** How many operations came between two times. */
  double operations(long from, long to) {
    return progress(to) - progress(from);
  }

  /** Operations a nanosecond, or 0 unless the time is longer than {@code least}. */
  double rate(long from, long to, long least) {
    return to - from <= least ? 0 : operations(from, to) / (to - from);
  }

  /** When it was furthest ahead of this rate, or with a sign of -1 furthest behind it. */
  long turn(long from, long to, double rate, int sign) {
    long best = sign > 0 ? to : from;
    double bestLead = sign * (progress(best) - rate * (best - from));
    for (int index = Numbers.first(size, each -> time(each) >= from);
        index < size && time(index) <= to;
        index++) {
      double lead = sign * (numbers.applyAsLong(index) - rate * (time(index) - from));
      if (lead > bestLead) {
        bestLead = lead;
        best = time(index);
      }
    }
    return best;
  }

  private double progress(long time) {
    int after = Numbers.first(size, index -> time(index) > time);
    long before = numbers.applyAsLong(Math.max(0, after - 1));
    if (after == 0 || after == size) {
      return before;
    }
    double part = (double) (time - time(after - 1)) / (time(after) - time(after - 1));
    return before + part * (numbers.applyAsLong(after) - before);
  }
}

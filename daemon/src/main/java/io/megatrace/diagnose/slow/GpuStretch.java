package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.GpuLog;
import io.megatrace.state.timing.Samples;
import java.util.ArrayList;
import java.util.List;

/**
 * How a rank's GPU spent the time between two operations of a sequence, in nanoseconds. {@link
 * GpuLog} explains the totals.
 *
 * @param first the earlier operation's row in the sequence's samples
 */
record GpuStretch(Participant participant, int first, int last) {
  /** Null unless the rank has both samples, and lost no records between them. */
  static GpuStretch between(Participant participant, long firstNumber, long lastNumber) {
    Samples samples = participant.times().launches();
    GpuStretch stretch =
        new GpuStretch(participant, samples.find(firstNumber), samples.find(lastNumber));
    return stretch.first < 0
            || stretch.last < 0
            || participant.member().calls().lostRecords(stretch.from(), stretch.to())
        ? null
        : stretch;
  }

  /** The numbers of samples after start-up that are about this far apart, or further. */
  static List<Long> bounds(Participant participant, long apart) {
    Samples samples = participant.times().launches();
    List<Long> bounds = new ArrayList<>();
    long next = participant.member().startUpEnd();
    for (int row = 0; row < samples.size(); row++) {
      if (end(participant, row) > next) {
        bounds.add(samples.number(row));
        next = end(participant, row) + Math.max(Criteria.SHORTEST_STRETCH, apart * 3 / 4);
      }
    }
    return bounds;
  }

  /** When a sampled launch ended, on the shared clock. */
  static long end(Participant participant, int row) {
    return participant
        .member()
        .aligned(participant.times().launches().get(row, GpuLog.END) * GpuLog.UNIT);
  }

  long from() {
    return end(participant, first);
  }

  long to() {
    return end(participant, last);
  }

  long operations() {
    Samples samples = participant.times().launches();
    return Math.max(1, samples.number(last) - samples.number(first));
  }

  long waves() {
    return Math.max(1, growth(GpuLog.WAVES));
  }

  long messages() {
    return growth(GpuLog.MESSAGES);
  }

  /** By how many nanoseconds one of the totals grew. */
  long nanos(int column) {
    return growth(column) * GpuLog.UNIT;
  }

  /** The time in which it cannot have been waiting. */
  long work() {
    return to() - from() - nanos(GpuLog.INSIDE) - nanos(GpuLog.ELSEWHERE) - nanos(GpuLog.UNSEEN);
  }

  /**
   * By how much healthy ranks differ in it. The errors of polling are independent, so they add up
   * as the root of their number. Ranks that share a GPU can keep one order for long, so that the
   * same one is last in every wave.
   */
  long noise() {
    long errors = Math.max(1, Math.min(operations(), (to() - from()) / Criteria.NOISE));
    double times = Math.max(Math.sqrt(errors), participant.member().sharesGpu() ? waves() : 0);
    return (long) (times * Criteria.NOISE);
  }

  /** A delay in it, of which the host is the cause if the GPU was starved for half as long. */
  Delay delay(long nanos, long sure, long starved, long step) {
    int steps = (int) Math.max(1, Math.min(operations(), (to() - from()) / step));
    Delay.Place place = 2 * starved >= nanos ? Delay.Place.HOST : Delay.Place.GPU;
    return new Delay(participant, from(), to(), nanos, sure, steps, place);
  }

  private long growth(int column) {
    Samples samples = participant.times().launches();
    return samples.get(last, column) - samples.get(first, column);
  }
}

package io.megatrace.diagnose.slow;

import io.megatrace.state.timing.KernelLog;
import io.megatrace.state.timing.Samples;

/**
 * How a rank's GPU spent the time between two kernel samples, in nanoseconds. {@link KernelLog}
 * explains the totals.
 *
 * @param longWork the cube root of the summed cubes of the stretches of its own work, in any unit
 */
record Stretch(
    TimedParticipant track,
    long from,
    long to,
    long kernels,
    long own,
    long starved,
    long otherBusy,
    long longWork,
    long unseen) {
  /** Null if the rank lacks either sample. */
  static Stretch between(TimedParticipant track, long firstSequence, long lastSequence) {
    Samples samples = track.lane.kernels();
    int first = samples.find(firstSequence);
    int last = samples.find(lastSequence);
    if (first < 0 || last < 0) {
      return null;
    }
    long cubes = samples.get(last, KernelLog.OWN_CUBED) - samples.get(first, KernelLog.OWN_CUBED);
    return new Stretch(
        track,
        track.kernelEnd(first),
        track.kernelEnd(last),
        lastSequence - firstSequence,
        track.kernel(last, KernelLog.OWN) - track.kernel(first, KernelLog.OWN),
        track.kernel(last, KernelLog.STARVED) - track.kernel(first, KernelLog.STARVED),
        track.kernel(last, KernelLog.OTHER_BUSY) - track.kernel(first, KernelLog.OTHER_BUSY),
        (long) (1000 * Math.cbrt((double) cubes)),
        samples.get(last, KernelLog.UNSEEN) - samples.get(first, KernelLog.UNSEEN));
  }

  /** Whether no records were lost in it, which would make the rank's work seem less than it was. */
  boolean whole() {
    return !track.member.lostRecords(from, to);
  }

  long nanos() {
    return to - from;
  }
}

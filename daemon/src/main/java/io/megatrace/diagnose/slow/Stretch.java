package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.KernelLog;
import io.megatrace.state.timing.Samples;

/**
 * How a rank's GPU spent the time between two kernel samples, in nanoseconds. {@link KernelLog}
 * explains the totals.
 *
 * @param longWork the cube root of the summed cubes of the stretches of its own work, in any unit
 */
record Stretch(
    Participant participant,
    long from,
    long to,
    long kernels,
    long own,
    long starved,
    long otherBusy,
    long longWork,
    long unseen) {
  /** Null if the rank lacks either sample. */
  static Stretch between(Participant participant, long firstSequence, long lastSequence) {
    Samples samples = participant.timing().kernels();
    int first = samples.find(firstSequence);
    int last = samples.find(lastSequence);
    if (first < 0 || last < 0) {
      return null;
    }
    long cubes = samples.get(last, KernelLog.OWN_CUBED) - samples.get(first, KernelLog.OWN_CUBED);
    return new Stretch(
        participant,
        participant.times().kernelEnd(first),
        participant.times().kernelEnd(last),
        lastSequence - firstSequence,
        participant.times().kernel(last, KernelLog.OWN)
            - participant.times().kernel(first, KernelLog.OWN),
        participant.times().kernel(last, KernelLog.STARVED)
            - participant.times().kernel(first, KernelLog.STARVED),
        participant.times().kernel(last, KernelLog.OTHER_BUSY)
            - participant.times().kernel(first, KernelLog.OTHER_BUSY),
        (long) (1000 * Math.cbrt((double) cubes)),
        samples.get(last, KernelLog.UNSEEN) - samples.get(first, KernelLog.UNSEEN));
  }

  /** Whether no records were lost in it, which would make the rank's work seem less than it was. */
  boolean whole() {
    return !participant.member().calls().lostRecords(from, to);
  }

  long nanos() {
    return to - from;
  }
}

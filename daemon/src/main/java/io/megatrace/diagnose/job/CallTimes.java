package io.megatrace.diagnose.job;

import io.megatrace.event.Event;
import io.megatrace.state.timing.KernelColumns;
import io.megatrace.state.timing.Samples;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Timing;

/** The times that are kept of one participant. A place counts its kept calls from 0. */
public final class CallTimes {
  /** A time that is not known. */
  public static final long NONE = Long.MIN_VALUE;

  private static final int ONE_OFF = 4;

  private final Participant participant;
  private final JobRank member;
  private final SequenceTiming timing;
  private int[] points;
  private Samples launches;

  CallTimes(Participant participant) {
    this.participant = participant;
    member = participant.member();
    timing = participant.timing();
  }

  /** For each place, the point among the rank's {@link KeptCalls}. */
  public int[] points() {
    if (points == null) {
      points = member.calls().pointsOf(participant);
    }
    return points;
  }

  /** How many calls are kept. */
  public int size() {
    return points().length;
  }

  /** A call's number in its sequence. */
  public long number(int place) {
    return member.calls().points().sequence(points()[place]);
  }

  /** When a call was made, on the shared clock. */
  public long time(int place) {
    return member.calls().time(points()[place]);
  }

  /** Whether it is sends or receives whose other end the recording does not name. */
  public boolean unpaired() {
    return !timing.key().way().everyone()
        && (participant.comm() == null || participant.comm().rank() == Event.UNKNOWN);
  }

  /** The first place with this sequence number or a later one; the size if there is none. */
  public int placeFrom(long number) {
    int low = 0;
    int high = size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (number(middle) < number) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** When this call was made, if it was kept. */
  public long exact(long number) {
    int place = placeFrom(number);
    return place < size() && number(place) == number ? time(place) : NONE;
  }

  /** The earliest that the call can have been made, given its {@link #placeFrom}, or NONE. */
  public long earliest(int place, long number) {
    if (place == size() || number(place) == number) {
      return place == size() ? NONE : time(place);
    }
    // Further apart than a burst allows, the calls in between were lost or forgotten.
    boolean inBurst =
        place > 0 && time(place) - time(place - 1) <= Timing.LONGEST_BURST + 2 * Timing.GAP;
    return inBurst ? time(place - 1) : NONE;
  }

  /** Its {@link SequenceTiming#launches}, unpacked once. */
  public Samples launches() {
    if (launches == null) {
      launches = timing.launches();
    }
    return launches;
  }

  /** When the kernel of a row of {@link SequenceTiming#kernels} started, on the shared clock. */
  public long kernelStart(int row) {
    return member.aligned(timing.kernels().get(row, KernelColumns.START) * Timing.MICRO);
  }

  /** For how many nanoseconds it ran. */
  public long kernelNanos(int row) {
    return timing.kernels().get(row, KernelColumns.DURATION) * Timing.MICRO;
  }

  /** When it ended. */
  public long kernelEnd(int row) {
    return kernelStart(row) + kernelNanos(row);
  }

  /** Whether it is sends or receives that are part of the job's routine. */
  public boolean exchangesRegularly() {
    return !timing.key().way().everyone() && timing.operations() >= ONE_OFF;
  }
}

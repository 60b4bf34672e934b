package io.megatrace.textlog;

import java.util.Arrays;

/**
 * Collectives of one {@link LoggedSequence} whose numbers are right relative to each other. It
 * keeps the newest of them, by which it is compared with other ranks' segments.
 */
final class Segment {
  final LoggedSequence track;
  final long firstIndex;

  /** Whether its numbers count from the communicator's first collective. */
  final boolean anchored;

  long lastIndex;
  long firstNumber;
  long firstTime;
  long calls;

  /** The communicator that it was placed in, or null. */
  InferredCommunicator comm;

  /** What to add to its numbers to get the communicator's. */
  long offset;

  private final int window;
  private long[] numbers = new long[4];
  private long[] times = new long[4];
  private long[] shapes = new long[4];
  private long digest;

  /** A segment that keeps {@code window} calls, a power of two. */
  Segment(LoggedSequence track, long firstIndex, boolean anchored, int window) {
    this.track = track;
    this.firstIndex = firstIndex;
    this.anchored = anchored;
    this.window = window;
  }

  void add(long index, long number, LogLine line) {
    if (calls == 0) {
      firstNumber = number;
      firstTime = line.time;
    } else if (calls == times.length && calls < window) {
      numbers = Arrays.copyOf(numbers, times.length * 2);
      shapes = Arrays.copyOf(shapes, times.length * 2);
      times = Arrays.copyOf(times, times.length * 2);
    }
    int slot = (int) (calls++ & times.length - 1);
    numbers[slot] = number;
    times[slot] = line.time;
    shapes[slot] = line.shape();
    digest += Mixer.of(number, shapes[slot]);
    lastIndex = index;
  }

  /** How many calls it keeps. The accessors count them from the oldest. */
  int size() {
    return (int) Math.min(calls, times.length);
  }

  long number(int i) {
    return numbers[slot(i)] + offset;
  }

  long time(int i) {
    return times[slot(i)];
  }

  long shape(int i) {
    return shapes[slot(i)];
  }

  long lastNumber() {
    return number(size() - 1);
  }

  long lastTime() {
    return time(size() - 1);
  }

  /** When it made its first kept call past this number, which must be below its last. */
  long timeAfter(long number) {
    int i = size() - 1;
    while (i > 0 && number(i - 1) > number) {
      i--;
    }
    return time(i);
  }

  /**
   * How long its rank went on logging after the first call that the leader made without it. Each
   * span is taken on one clock, so offsets do not matter.
   */
  long wentOnAfter(Segment leader) {
    long untilMissedCall = leader.timeAfter(lastNumber()) - leader.timeAfter(lastNumber() - 1);
    return track.owner.log.lastTime() - lastTime() - untilMissedCall;
  }

  int rank() {
    return track.owner.log.rank;
  }

  /** Whether it has every call from the communicator's first on. */
  boolean complete() {
    return anchored && calls == lastNumber() + 1;
  }

  /** A digest of all its calls before the {@code i}th that it keeps. */
  long digestBefore(int i) {
    long before = digest;
    for (int later = i; later < size(); later++) {
      before -= Mixer.of(numbers[slot(later)], shape(later));
    }
    return before;
  }

  private int slot(int i) {
    return (int) (calls - size() + i & times.length - 1);
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;

/** Something that happens again and again, and how evenly. Times are in microseconds. */
final class Beat {
  /** An interval is even if it is within this factor of the one before. */
  private static final int ALIKE = 2;

  private static final int FEWEST_EVEN = 2;

  /** Two of every three intervals are uneven in a burst of three, and a pause spoils only two. */
  private static final double EVEN_SHARE = 0.6;

  long count;
  long last;
  long interval;
  private long evenCount;
  private long evenTime;

  private long period;

  /**
   * How many elements its traffic had had at the first tick, at the last, and between the last two.
   */
  private long firstVolume;

  private long lastVolume;
  private long volumeARound;

  void tick(long time, long volume) {
    long newest = count == 0 ? 0 : Math.max(0, time - last);
    if (newest > 0 && newest <= ALIKE * interval && interval <= ALIKE * newest) {
      evenCount++;
      evenTime += newest;
      // The beats of one cycle tick in turn, so none may get far ahead of the others.
      period = period == 0 ? newest : (3 * period + Math.min(newest, ALIKE * period)) / 4;
    }
    firstVolume = count == 0 ? volume : firstVolume;
    volumeARound = count == 0 ? 0 : volume - lastVolume;
    lastVolume = volume;
    count++;
    last = time;
    interval = newest;
  }

  /** Whether most of its intervals were even. The first has none before it, so is not counted. */
  boolean steady() {
    return evenCount >= FEWEST_EVEN && evenCount >= EVEN_SHARE * (count - 2);
  }

  /** How many of its intervals were even. */
  long even() {
    return evenCount;
  }

  /** How much time its even intervals took. */
  long covered() {
    return evenTime;
  }

  /** The length of the recent ones. */
  long period() {
    return period;
  }

  /**
   * How many rounds' worth of data went by before its first call, which had so many elements.
   * DistributedDataParallel, for one, reduces its first step's gradients in other portions than all
   * later ones.
   */
  long roundsMissed(long elements) {
    return volumeARound <= 0 || elements <= 0 ? 0 : (firstVolume + elements / 2) / volumeARound;
  }

  void write(ByteSink out, long origin) {
    out.number(count);
    if (count > 0) {
      out.numbers(origin - last, interval, evenCount, evenTime, period);
      out.numbers(firstVolume, lastVolume - firstVolume, volumeARound);
    }
  }

  void read(ByteSource in, long origin) throws IOException {
    count = in.number();
    if (count > 0) {
      last = origin - in.number();
      interval = in.number();
      evenCount = in.number();
      evenTime = in.number();
      period = in.number();
      firstVolume = in.number();
      lastVolume = firstVolume + in.number();
      volumeARound = in.number();
    }
  }
}

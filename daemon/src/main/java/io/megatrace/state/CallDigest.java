package io.megatrace.state;

import java.io.IOException;
import java.util.Arrays;

/**
 * The calls of a lane that are too old to be kept, as running sums of their hashes.
 *
 * <p>The sums are kept at the current position and at one checkpoint for each power of two behind
 * it. Checkpoints depend on the position alone, so two ranks at different counts share those that
 * are further back than their distance. The sums between two checkpoints can be compared unless a
 * rank missed calls there, so a loss spoils only its own stretch.
 */
final class CallDigest {
  static final int POSITION = 0;
  static final int SUM = 1;
  static final int MISSING = 2;
  static final int TUNING_SUM = 3;
  static final int UNTUNED = 4;

  /** When the call before the position was made, in microseconds. */
  static final int TIME = 5;

  static final int WIDTH = 6;

  private static final int SPACING = 16;
  private static final int MAX_CHECKPOINTS = 64;

  /** The current point, and then the checkpoints, oldest first. */
  private long[] points = new long[WIDTH];

  private int checkpoints;

  /** Moves a point past one call. */
  static void add(long[] point, long count, long shape) {
    long position = point[POSITION]++;
    long tuning = Arguments.tuning(shape);
    point[SUM] = (int) (point[SUM] + mix(position, Arguments.essence(count, shape)));
    if (tuning == 0) {
      point[UNTUNED]++;
    } else {
      point[TUNING_SUM] = (int) (point[TUNING_SUM] + mix(position, tuning));
    }
  }

  private static long mix(long position, long value) {
    long hash = (value + position * 0xd1342543de82ef95L) * 0xbf58476d1ce4e5b9L;
    return (hash ^ hash >>> 31) * 0x94d049bb133111ebL >>> 32;
  }

  /** Folds in the call at the current position, keeping at most {@code limit} checkpoints. */
  void add(long count, long shape, long micros, int limit) {
    add(points, count, shape);
    points[TIME] = micros;
    if (points[POSITION] % SPACING == 0) {
      checkpoint(limit);
    }
  }

  /** Passes over calls that were not seen, and had been made by the given time. */
  void skip(long calls, long micros) {
    points[TIME] = micros;
    points[POSITION] += calls;
    points[MISSING] += calls;
  }

  long position() {
    return points[POSITION];
  }

  long missing() {
    return points[MISSING];
  }

  /** How many points there are: the checkpoints, and last the current position. */
  int size() {
    return checkpoints + 1;
  }

  long get(int point, int field) {
    return points[(point == checkpoints ? 0 : point + 1) * WIDTH + field];
  }

  void copy(int point, long[] target) {
    System.arraycopy(points, (point == checkpoints ? 0 : point + 1) * WIDTH, target, 0, WIDTH);
  }

  private void checkpoint(int limit) {
    int kept = 0;
    for (int i = 1; i <= checkpoints; i++) {
      long position = points[i * WIDTH];
      boolean due = (points[POSITION] - position) / 2 < Long.lowestOneBit(position);
      if (due && kept < limit - 1 && ++kept < i) {
        System.arraycopy(points, i * WIDTH, points, kept * WIDTH, WIDTH);
      }
    }
    checkpoints = kept + 1;
    if (points.length < (checkpoints + 1) * WIDTH) {
      points = Arrays.copyOf(points, (checkpoints + 1) * WIDTH);
    }
    System.arraycopy(points, 0, points, checkpoints * WIDTH, WIDTH);
  }

  void write(StateOutput out, long originMicros) {
    out.number(checkpoints);
    long[] previous = new long[WIDTH];
    previous[TIME] = originMicros;
    for (int point = 0; point < size(); point++) {
      long calls = get(point, POSITION) - previous[POSITION];
      out.number(calls);
      if (calls != 0) {
        out.word((int) get(point, SUM));
        out.number(get(point, MISSING) - previous[MISSING]);
        long tuned = calls - (get(point, UNTUNED) - previous[UNTUNED]);
        out.number(tuned);
        if (tuned != 0) {
          out.word((int) get(point, TUNING_SUM));
        }
        out.number(get(point, TIME) - previous[TIME]);
        copy(point, previous);
      }
    }
  }

  void read(StateInput in, long originMicros) throws IOException {
    checkpoints = in.size(MAX_CHECKPOINTS);
    points = new long[size() * WIDTH];
    long micros = originMicros;
    for (int point = 0; point < size(); point++) {
      long calls = in.number();
      if (calls < 0
          || points[POSITION] + calls > CallSequence.MAX_CALLS
          || points[POSITION] + calls < 0) {
        throw in.damaged("a checkpoint is out of order");
      }
      if (calls != 0) {
        points[POSITION] += calls;
        points[SUM] = in.word();
        points[MISSING] += in.number();
        long tuned = in.number();
        points[UNTUNED] += calls - tuned;
        if (tuned != 0) {
          points[TUNING_SUM] = in.word();
        }
        micros += in.number();
        points[TIME] = micros;
      }
      if (point < checkpoints) {
        System.arraycopy(points, 0, points, (point + 1) * WIDTH, WIDTH);
      }
    }
  }
}

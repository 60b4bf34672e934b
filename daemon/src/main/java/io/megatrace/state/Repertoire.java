package io.megatrace.state;

import java.io.IOException;
import java.util.Arrays;

/** Which arguments a sequence's calls have had, as one bit for each hash. */
final class Repertoire {
  private static final int WORDS = 8;
  private static final int BITS = WORDS * Long.SIZE;

  /** Fewer repeated calls than this are no routine. */
  private static final int LEAST_REPEATS = 8;

  private final long[] bits = new long[WORDS];

  /** How many calls it took to show all of them. */
  private long learntBy;

  void add(long index, long count, long shape) {
    int bit = bit(count, shape);
    if (!has(bit)) {
      bits[bit / Long.SIZE] |= 1L << bit;
      learntBy = index + 1;
    }
  }

  /** For calls that were never added. */
  void addEverything() {
    Arrays.fill(bits, -1);
  }

  /**
   * Whether no call was like this one, though the later half brought nothing new. Sizes that vary
   * with the data fill the bits, and then nothing is new for that reason alone.
   */
  boolean isBrokenBy(Arguments call, long calls) {
    return !has(bit(call.count(), call.shape()))
        && calls - learntBy >= Math.max(LEAST_REPEATS, calls / 2)
        && Arrays.stream(bits).map(Long::bitCount).sum() <= BITS / 2;
  }

  void write(StateOutput out) {
    out.numbers(bits);
    out.number(learntBy);
  }

  void read(StateInput in) throws IOException {
    for (int word = 0; word < WORDS; word++) {
      bits[word] = in.number();
    }
    learntBy = in.number();
  }

  private boolean has(int bit) {
    return (bits[bit / Long.SIZE] & 1L << bit) != 0;
  }

  private static int bit(long count, long shape) {
    long hash = Arguments.essence(count, shape) * 0xbf58476d1ce4e5b9L;
    return (int) (hash >>> Long.SIZE - Integer.numberOfTrailingZeros(BITS));
  }
}

package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;

/**
 * A stretch of time on one rank's clock, and the operation that it belongs to.
 *
 * @param lane a place in {@link Timing#lanes}
 */
public record Spell(int lane, long sequence, long from, long to) {
  /** Its length. */
  public long nanos() {
    return to - from;
  }

  /** Makes room among the longest {@code most} for one of this length, if it deserves any. */
  static <T> boolean makeRoom(List<T> kept, Function<T, Spell> spell, int most, long nanos) {
    if (kept.size() < most) {
      return true;
    }
    int shortest = 0;
    for (int i = 1; i < kept.size(); i++) {
      if (spell.apply(kept.get(i)).nanos() < spell.apply(kept.get(shortest)).nanos()) {
        shortest = i;
      }
    }
    if (spell.apply(kept.get(shortest)).nanos() >= nanos) {
      return false;
    }
    kept.remove(shortest);
    return true;
  }

  void write(ByteSink out) {
    out.numbers(lane, sequence, from, nanos());
  }

  static Spell read(ByteSource in, int lanes) throws IOException {
    int lane = in.upTo(lanes - 1);
    long sequence = in.number();
    long from = in.number();
    return new Spell(lane, sequence, from, from + in.number());
  }

  static void write(ByteSink out, List<Spell> spells) {
    out.number(spells.size());
    for (Spell spell : spells) {
      spell.write(out);
    }
  }

  static void read(ByteSource in, List<Spell> spells, int most, int lanes) throws IOException {
    for (int left = in.upTo(most); left > 0; left--) {
      spells.add(read(in, lanes));
    }
  }
}

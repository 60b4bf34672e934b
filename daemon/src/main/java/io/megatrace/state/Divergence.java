package io.megatrace.state;

import java.util.Arrays;
import java.util.Optional;

/**
 * Where two lanes that should hold the same calls first differ.
 *
 * @param from the first index that it may be
 * @param to the index after the last that it may be
 */
public record Divergence(long from, long to) {

  /** The first difference between two lanes, of those that can be proved. */
  public static Optional<Divergence> first(Lane a, Lane b) {
    if (!a.aligned() || !b.aligned()) {
      return Optional.empty();
    }
    long common = Math.min(a.calls(), b.calls());
    long kept = Math.max(a.oldest(), b.oldest());
    if (kept > 0 && a.sameDoors(b)) {
      Optional<Divergence> old = inDigests(a, b, Math.min(kept, common));
      if (old.isPresent()) {
        return old;
      }
    }
    for (long index = kept; index < common; index++) {
      if (Arguments.compare(a.count(index), a.shape(index), b.count(index), b.shape(index))
          != null) {
        return Optional.of(new Divergence(index, index + 1));
      }
    }
    return Optional.empty();
  }

  /** Whether it names one call. */
  public boolean exact() {
    return to - from == 1;
  }

  /** Whether the two may name the same call. */
  public boolean overlaps(Divergence other) {
    return from < other.to && other.from < to;
  }

  private static Optional<Divergence> inDigests(Lane a, Lane b, long end) {
    long[] atA = new long[Digest.WIDTH];
    long[] atB = new long[Digest.WIDTH];
    if (sums(a, end, atA)
        && sums(b, end, atB)
        && atA[Digest.SUM] == atB[Digest.SUM]
        && atA[Digest.TUNING_SUM] == atB[Digest.TUNING_SUM]) {
      return Optional.empty();
    }
    long[] fromA = new long[Digest.WIDTH];
    long[] fromB = new long[Digest.WIDTH];
    for (long position : positions(a.digest, b.digest)) {
      if (position <= end && sums(a, position, atA) && sums(b, position, atB)) {
        if (differ(fromA, atA, fromB, atB)) {
          return Optional.of(new Divergence(fromA[Digest.POSITION], position));
        }
        System.arraycopy(atA, 0, fromA, 0, Digest.WIDTH);
        System.arraycopy(atB, 0, fromB, 0, Digest.WIDTH);
      }
    }
    return Optional.empty();
  }

  private static long[] positions(Digest a, Digest b) {
    long[] positions = new long[a.size() + b.size()];
    for (int i = 0; i < positions.length; i++) {
      positions[i] =
          i < a.size() ? a.get(i, Digest.POSITION) : b.get(i - a.size(), Digest.POSITION);
    }
    Arrays.sort(positions);
    return positions;
  }

  /** Puts the lane's sums at a position into {@code point}, if it has them. */
  private static boolean sums(Lane lane, long position, long[] point) {
    Digest digest = lane.digest;
    if (position >= lane.oldest()) {
      digest.copy(digest.size() - 1, point);
      for (long index = lane.oldest(); index < position; index++) {
        Digest.add(point, lane.count(index), lane.shape(index));
      }
      return true;
    }
    for (int i = 0; i < digest.size(); i++) {
      if (digest.get(i, Digest.POSITION) == position) {
        digest.copy(i, point);
        return true;
      }
    }
    return false;
  }

  private static boolean differ(long[] fromA, long[] toA, long[] fromB, long[] toB) {
    if (toA[Digest.MISSING] != fromA[Digest.MISSING]
        || toB[Digest.MISSING] != fromB[Digest.MISSING]) {
      return false;
    }
    boolean tuned =
        toA[Digest.UNTUNED] == fromA[Digest.UNTUNED]
            && toB[Digest.UNTUNED] == fromB[Digest.UNTUNED];
    return grew(fromA, toA, Digest.SUM) != grew(fromB, toB, Digest.SUM)
        || tuned && grew(fromA, toA, Digest.TUNING_SUM) != grew(fromB, toB, Digest.TUNING_SUM);
  }

  private static int grew(long[] from, long[] to, int sum) {
    return (int) (to[sum] - from[sum]);
  }
}

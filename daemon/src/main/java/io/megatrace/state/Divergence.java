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
  public static Optional<Divergence> first(CallSequence a, CallSequence b) {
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

  private static Optional<Divergence> inDigests(CallSequence a, CallSequence b, long end) {
    long[] atA = new long[CallDigest.WIDTH];
    long[] atB = new long[CallDigest.WIDTH];
    if (sums(a, end, atA)
        && sums(b, end, atB)
        && atA[CallDigest.SUM] == atB[CallDigest.SUM]
        && atA[CallDigest.TUNING_SUM] == atB[CallDigest.TUNING_SUM]) {
      return Optional.empty();
    }
    long[] fromA = new long[CallDigest.WIDTH];
    long[] fromB = new long[CallDigest.WIDTH];
    for (long position : positions(a.digest, b.digest)) {
      if (position <= end && sums(a, position, atA) && sums(b, position, atB)) {
        if (differ(fromA, atA, fromB, atB)) {
          return Optional.of(new Divergence(fromA[CallDigest.POSITION], position));
        }
        System.arraycopy(atA, 0, fromA, 0, CallDigest.WIDTH);
        System.arraycopy(atB, 0, fromB, 0, CallDigest.WIDTH);
      }
    }
    return Optional.empty();
  }

  private static long[] positions(CallDigest a, CallDigest b) {
    long[] positions = new long[a.size() + b.size()];
    for (int i = 0; i < positions.length; i++) {
      positions[i] =
          i < a.size() ? a.get(i, CallDigest.POSITION) : b.get(i - a.size(), CallDigest.POSITION);
    }
    Arrays.sort(positions);
    return positions;
  }

  /** Puts the lane's sums at a position into {@code point}, if it has them. */
  private static boolean sums(CallSequence lane, long position, long[] point) {
    CallDigest digest = lane.digest;
    if (position >= lane.oldest()) {
      digest.copy(digest.size() - 1, point);
      for (long index = lane.oldest(); index < position; index++) {
        CallDigest.add(point, lane.count(index), lane.shape(index));
      }
      return true;
    }
    for (int i = 0; i < digest.size(); i++) {
      if (digest.get(i, CallDigest.POSITION) == position) {
        digest.copy(i, point);
        return true;
      }
    }
    return false;
  }

  private static boolean differ(long[] fromA, long[] toA, long[] fromB, long[] toB) {
    if (toA[CallDigest.MISSING] != fromA[CallDigest.MISSING]
        || toB[CallDigest.MISSING] != fromB[CallDigest.MISSING]) {
      return false;
    }
    boolean tuned =
        toA[CallDigest.UNTUNED] == fromA[CallDigest.UNTUNED]
            && toB[CallDigest.UNTUNED] == fromB[CallDigest.UNTUNED];
    return grew(fromA, toA, CallDigest.SUM) != grew(fromB, toB, CallDigest.SUM)
        || tuned
            && grew(fromA, toA, CallDigest.TUNING_SUM) != grew(fromB, toB, CallDigest.TUNING_SUM);
  }

  private static int grew(long[] from, long[] to, int sum) {
    return (int) (to[sum] - from[sum]);
  }
}

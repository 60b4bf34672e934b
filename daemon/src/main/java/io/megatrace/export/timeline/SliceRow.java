package io.megatrace.export.timeline;

import java.util.Arrays;

/**
 * One row of the timeline, which admits a slice only if every slice on it still nests.
 *
 * <p>Slices come roughly as they end, so children precede their parents. The lane remembers its
 * outermost slices as blocks: a newcomer must fall into a gap or swallow whole blocks. Old blocks
 * are fused to bound memory, which can only turn a slice away, never admit a bad one.
 */
final class SliceRow {
  private static final int MAX_BLOCKS = 4096;

  private final int maxDepth;
  private long[] starts = new long[4];
  private long[] ends = new long[4];
  private int[] depths = new int[4];
  private int size;

  SliceRow(int maxDepth) {
    this.maxDepth = maxDepth;
  }

  /** Takes the slice from {@code start} up to, and without, a later {@code end}, if it fits. */
  boolean admit(long start, long end) {
    int first = firstEndingAfter(start);
    int last = first;
    int depth = 1;
    for (; last < size && starts[last] < end; last++) {
      // A parent starts strictly first: an arrow binds to the innermost slice at its timestamp.
      if (starts[last] <= start || ends[last] > end || depths[last] >= maxDepth) {
        return false;
      }
      depth = Math.max(depth, depths[last] + 1);
    }
    replace(first, last, start, end, depth);
    if (size == MAX_BLOCKS) {
      fuseOldest(MAX_BLOCKS / 2);
    }
    return true;
  }

  private int firstEndingAfter(long time) {
    if (size == 0 || ends[size - 1] <= time) {
      return size;
    }
    int found = Arrays.binarySearch(ends, 0, size, time);
    return found >= 0 ? found + 1 : -found - 1;
  }

  private void fuseOldest(int count) {
    int depth = Arrays.stream(depths, 0, count).max().orElseThrow();
    replace(0, count, starts[0], ends[count - 1], depth);
  }

  /** Puts one block in the place of those from {@code first} up to {@code last}. */
  private void replace(int first, int last, long start, long end, int depth) {
    if (size == starts.length) {
      starts = Arrays.copyOf(starts, size * 2);
      ends = Arrays.copyOf(ends, size * 2);
      depths = Arrays.copyOf(depths, size * 2);
    }
    int later = size - last;
    System.arraycopy(starts, last, starts, first + 1, later);
    System.arraycopy(ends, last, ends, first + 1, later);
    System.arraycopy(depths, last, depths, first + 1, later);
    starts[first] = start;
    ends[first] = end;
    depths[first] = depth;
    size = first + 1 + later;
  }
}

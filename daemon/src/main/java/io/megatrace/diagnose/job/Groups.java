package io.megatrace.diagnose.job;

import java.util.Arrays;
import java.util.List;

/** Disjoint sets of indices, where each index also has a distance from its set's root. */
public final class Groups {
  private final int[] parent;
  private final int[] size;
  private final long[] distance;

  public Groups(int count) {
    parent = new int[count];
    size = new int[count];
    distance = new long[count];
    Arrays.setAll(parent, index -> index);
    Arrays.fill(size, 1);
  }

  public int root(int index) {
    int above = parent[index];
    if (above != index) {
      parent[index] = root(above);
      distance[index] += distance[above];
    }
    return parent[index];
  }

  long distance(int index) {
    root(index);
    return distance[index];
  }

  boolean together(int one, int other) {
    return root(one) == root(other);
  }

  public void join(int one, int other) {
    join(one, other, 0);
  }

  /** Puts the participants' ranks, by their indexes, into one set. */
  public void join(List<Participant> participants) {
    participants.forEach(each -> join(each.member().index(), participants.get(0).member().index()));
  }

  /** Unless they are together already, puts {@code one} this far beyond {@code other}. */
  public void join(int one, int other, long beyond) {
    int root = root(one);
    int otherRoot = root(other);
    if (root == otherRoot) {
      return;
    }
    if (size[root] > size[otherRoot]) {
      join(other, one, -beyond);
      return;
    }
    distance[root] = distance[other] + beyond - distance[one];
    parent[root] = otherRoot;
    size[otherRoot] += size[root];
  }
}

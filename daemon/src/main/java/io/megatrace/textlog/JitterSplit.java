package io.megatrace.textlog;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.IntSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Divides streams that make the same calls, such as the tensor-parallel groups of two pipeline
 * stages. Partners wait for each other, so their times vary together. Only a division into equal
 * parts is taken: parallel layouts are regular, and a slow rank must not be split off for being
 * slow.
 */
final class JitterSplit {
  /** How much steadier partners must be than others. */
  private static final double LEAST_CONTRAST = 8;

  private static final double NOISE_NANOS = 20_000;

  /** Partners are sought this many places away, which covers a stride of one node. */
  private static final int REACH = 16;

  private record Link(int from, int to, long jitter) {}

  private final List<Segment> members;
  private final int[] parents;

  private JitterSplit(List<Segment> members) {
    this.members = members;
    parents = new int[members.size()];
    Arrays.setAll(parents, i -> i);
  }

  /** The parts of these members, which are in order of rank. */
  static List<List<Segment>> of(List<Segment> members, int missingLogs) {
    List<List<Segment>> best = List.of(members);
    if (members.size() < 3) {
      return best;
    }
    List<Link> tree = new JitterSplit(members).spanningTree();
    JitterSplit joined = new JitterSplit(members);
    double bestContrast = LEAST_CONTRAST;
    for (int i = 0; i + 1 < tree.size(); i++) {
      joined.join(tree.get(i));
      double contrast = tree.get(i + 1).jitter / Math.max(NOISE_NANOS, tree.get(i).jitter);
      if (contrast >= bestContrast && regular(joined.parts(), missingLogs)) {
        best = joined.parts();
        bestContrast = contrast;
      }
    }
    return best;
  }

  /** The steadiest links that connect all members, steadiest first. */
  private List<Link> spanningTree() {
    List<Link> links = new ArrayList<>();
    for (int to = 1; to < members.size(); to++) {
      for (int from = Math.max(0, to - REACH); from < to; from++) {
        Overlap overlap = new Overlap(members.get(from), members.get(to), 0);
        links.add(new Link(from, to, overlap.size < 2 ? Long.MAX_VALUE : overlap.jitter));
      }
    }
    links.sort(Comparator.comparingLong(Link::jitter));
    List<Link> tree = new ArrayList<>();
    for (Link link : links) {
      if (join(link)) {
        tree.add(link);
      }
    }
    return tree;
  }

  private boolean join(Link link) {
    int from = root(link.from);
    int to = root(link.to);
    parents[to] = from;
    return from != to;
  }

  private int root(int member) {
    int root = member;
    while (parents[root] != root) {
      parents[root] = parents[parents[root]];
      root = parents[root];
    }
    return root;
  }

  private List<List<Segment>> parts() {
    Map<Integer, List<Segment>> byRoot = new LinkedHashMap<>();
    for (int i = 0; i < members.size(); i++) {
      byRoot.computeIfAbsent(root(i), root -> new ArrayList<>()).add(members.get(i));
    }
    return List.copyOf(byRoot.values());
  }

  private static boolean regular(List<List<Segment>> parts, int missingLogs) {
    IntSummaryStatistics sizes = parts.stream().mapToInt(List::size).summaryStatistics();
    return sizes.getMax() * sizes.getCount() - sizes.getSum() <= missingLogs;
  }
}

package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Finding.Hop;
import io.megatrace.diagnose.FindingKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Lays a finding's waits out in columns, the culprits last and other ranks by their distance from
 * them. Ranks are pooled until the picture has a few nodes at any job size, but a culprit is never
 * pooled with its victims.
 */
final class WaitDiagram {
  private static final int MAX_ROWS = 3;
  private static final int MAX_DISTANCE = 3;
  private static final int MAX_CYCLE = 4;
  private static final int LABEL_WIDTH = 14;

  private final Finding finding;
  private final List<Hop> waits;
  private final Set<Integer> culprits;

  /** Columns of nodes, each node a set of ranks, from the right of the picture to its left. */
  private final List<List<Set<Integer>>> columns = new ArrayList<>();

  private final Set<Integer> placed = new HashSet<>();

  WaitDiagram(Finding finding, List<Hop> waits) {
    this.finding = finding;
    this.waits = waits;
    this.culprits = new TreeSet<>(finding.culprits());
    placeCulprits();
    placeWaiters();
  }

  private void placeCulprits() {
    Set<Integer> ordered = new LinkedHashSet<>();
    waits.forEach(wait -> wait.ranks().stream().filter(culprits::contains).forEach(ordered::add));
    ordered.addAll(culprits);
    List<Set<Integer>> nodes = ordered.stream().map(Set::of).toList();
    if (finding.kind() == FindingKind.DEADLOCK) {
      pool(nodes, MAX_CYCLE).forEach(node -> columns.add(0, List.of(node)));
    } else if (!nodes.isEmpty()) {
      columns.add(nodes.size() > MAX_ROWS ? List.of(culprits) : nodes);
    }
    placed.addAll(culprits);
  }

  private void placeWaiters() {
    for (int distance = 1; distance <= MAX_DISTANCE; distance++) {
      boolean takesTheRest = distance == MAX_DISTANCE;
      List<Hop> near =
          waits.stream()
              .filter(wait -> takesTheRest || wait.on().stream().anyMatch(placed::contains))
              .toList();
      List<Set<Integer>> nodes = new ArrayList<>();
      for (Hop wait : near) {
        Set<Integer> node = new TreeSet<>();
        wait.ranks().stream().filter(placed::add).forEach(node::add);
        if (!node.isEmpty()) {
          nodes.add(node);
        }
      }
      if (!nodes.isEmpty()) {
        columns.add(pool(nodes, takesTheRest ? 1 : MAX_ROWS));
      }
    }
  }

  /** At most {@code limit} nodes, the last of which takes in the surplus. */
  private static List<Set<Integer>> pool(List<Set<Integer>> nodes, int limit) {
    if (nodes.size() <= limit) {
      return nodes;
    }
    List<Set<Integer>> pooled = new ArrayList<>(nodes.subList(0, limit - 1));
    Set<Integer> rest = new TreeSet<>();
    nodes.subList(limit - 1, nodes.size()).forEach(rest::addAll);
    pooled.add(rest);
    return pooled;
  }

  /** What the page's script draws, or an empty map if no arrow would join two nodes. */
  Map<String, Object> data() {
    List<List<Set<Integer>>> leftToRight = new ArrayList<>(columns);
    Collections.reverse(leftToRight);
    List<Object> nodes = new ArrayList<>();
    Map<Integer, Integer> nodeOfRank = new HashMap<>();
    List<Integer> columnOfNode = new ArrayList<>();
    for (int column = 0; column < leftToRight.size(); column++) {
      List<Set<Integer>> rows = leftToRight.get(column);
      for (int row = 0; row < rows.size(); row++) {
        rows.get(row).forEach(rank -> nodeOfRank.put(rank, nodes.size()));
        columnOfNode.add(column);
        nodes.add(node(rows.get(row), column, row, rows.size()));
      }
    }
    List<Object> edges = edges(nodeOfRank, columnOfNode);
    if (edges.isEmpty()) {
      return Map.of();
    }
    return Map.of(
        "nodes", nodes,
        "edges", edges,
        "columns", columns.size(),
        "rows", columns.stream().mapToInt(List::size).max().orElse(1),
        "slowdown", finding.kind().slowdown());
  }

  private Map<String, Object> node(Set<Integer> ranks, int column, int row, int rows) {
    String label = ReportWords.ranks(ranks, LABEL_WIDTH).replaceFirst(":.*", "");
    boolean culprit = culprits.containsAll(ranks);
    return Map.of("label", label, "culprit", culprit, "column", column, "row", row, "rows", rows);
  }

  /**
   * Every arrow between culprits, but of a victim's only those to the next column that it waits on.
   */
  private List<Object> edges(Map<Integer, Integer> nodeOfRank, List<Integer> columnOfNode) {
    Map<Integer, Set<Integer>> targets = new TreeMap<>();
    for (Hop wait : waits) {
      for (int from : nodesOf(wait.ranks(), nodeOfRank)) {
        targets
            .computeIfAbsent(from, node -> new TreeSet<>())
            .addAll(nodesOf(wait.on(), nodeOfRank));
      }
    }
    Set<Integer> accused = nodesOf(culprits, nodeOfRank);
    List<Object> edges = new ArrayList<>();
    targets.forEach(
        (from, all) -> {
          int next =
              all.stream()
                  .mapToInt(columnOfNode::get)
                  .filter(column -> column > columnOfNode.get(from))
                  .min()
                  .orElse(-1);
          for (int to : all) {
            if (accused.contains(from)
                ? to != from && accused.contains(to)
                : columnOfNode.get(to) == next) {
              edges.add(Map.of("from", from, "to", to));
            }
          }
        });
    return edges;
  }

  private static Set<Integer> nodesOf(Collection<Integer> ranks, Map<Integer, Integer> nodeOfRank) {
    Set<Integer> nodes = new TreeSet<>();
    ranks.stream().filter(nodeOfRank::containsKey).map(nodeOfRank::get).forEach(nodes::add);
    return nodes;
  }
}

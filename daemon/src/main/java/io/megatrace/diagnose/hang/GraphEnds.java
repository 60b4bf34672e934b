package io.megatrace.diagnose.hang;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Finds where chains of waits end: the strongly connected components that wait for nothing outside
 * themselves. It is Tarjan's algorithm, without recursion because a chain can be as long as a job.
 */
final class GraphEnds {
  private static final class Visit {
    final WaitNode node;
    final int order;
    final Iterator<? extends WaitNode> next;
    int low;
    boolean done;
    boolean leaves;

    Visit(WaitNode node, int order, boolean sureOnly) {
      this.node = node;
      this.order = order;
      low = order;
      next = node.next(sureOnly).iterator();
    }
  }

  private final boolean sureOnly;
  private final Map<WaitNode, Visit> visits = new HashMap<>();
  private final Deque<Visit> path = new ArrayDeque<>();
  private final Deque<Visit> unassigned = new ArrayDeque<>();
  private final List<List<WaitNode>> sinks = new ArrayList<>();

  private GraphEnds(boolean sureOnly) {
    this.sureOnly = sureOnly;
  }

  /** The ends that can be reached from the nodes, by all waits or only by the sure ones. */
  static List<List<WaitNode>> of(Collection<? extends WaitNode> starts, boolean sureOnly) {
    GraphEnds search = new GraphEnds(sureOnly);
    for (WaitNode start : starts) {
      if (!search.visits.containsKey(start)) {
        search.explore(start);
      }
    }
    return search.sinks;
  }

  private void explore(WaitNode start) {
    enter(start);
    while (!path.isEmpty()) {
      Visit visit = path.peek();
      if (visit.next.hasNext()) {
        WaitNode target = visit.next.next();
        Visit seen = visits.get(target);
        if (seen == null) {
          enter(target);
        } else {
          link(visit, seen);
        }
      } else {
        path.pop();
        if (visit.low == visit.order) {
          close(visit);
        }
        if (!path.isEmpty()) {
          link(path.peek(), visit);
        }
      }
    }
  }

  private void enter(WaitNode node) {
    Visit visit = new Visit(node, visits.size(), sureOnly);
    visits.put(node, visit);
    path.push(visit);
    unassigned.push(visit);
  }

  private static void link(Visit from, Visit to) {
    if (to.done) {
      from.leaves = true;
    } else {
      from.low = Math.min(from.low, to.low);
    }
  }

  private void close(Visit root) {
    List<WaitNode> component = new ArrayList<>(1);
    boolean leaves = false;
    while (!root.done) {
      Visit visit = unassigned.pop();
      visit.done = true;
      leaves |= visit.leaves;
      component.add(visit.node);
    }
    if (!leaves) {
      sinks.add(component);
    }
  }
}

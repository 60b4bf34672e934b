package io.megatrace.state;

import io.megatrace.event.RankInfo;
import java.util.HashMap;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;

/** A node gets a new name if its queue directory is made anew, and its old state stays behind. */
public final class Superseded {
  private record Key(long process, int seat, int rank) {
    static Key of(NodeState.Rank saved) {
      RankInfo info = saved.state().info();
      return new Key(info.process(), info.seat(), info.rank());
    }
  }

  private Superseded() {}

  /**
   * Leaves each rank in the newest node that has it, and removes the nodes that lose all theirs.
   */
  public static void drop(List<NodeState> nodes) {
    Map<Key, NodeState> newest = new HashMap<>();
    for (NodeState node : nodes) {
      for (NodeState.Rank rank : node.ranks()) {
        newest.merge(Key.of(rank), node, (a, b) -> b.heartbeat() > a.heartbeat() ? b : a);
      }
    }
    for (ListIterator<NodeState> each = nodes.listIterator(); each.hasNext(); ) {
      NodeState node = each.next();
      List<NodeState.Rank> own =
          node.ranks().stream().filter(rank -> newest.get(Key.of(rank)) == node).toList();
      if (own.isEmpty() && !node.ranks().isEmpty()) {
        each.remove();
      } else {
        each.set(node.with(own));
      }
    }
  }
}

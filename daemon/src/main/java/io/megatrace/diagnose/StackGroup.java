package io.megatrace.diagnose;

import io.megatrace.evidence.CallStack;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Some ranks that have the same stack.
 *
 * @param ranks ascending
 */
public record StackGroup(List<Integer> ranks, boolean culprits, CallStack stack) {
  /** Groups ranks, given in ascending order, by their stacks. The largest group comes first. */
  public static List<StackGroup> of(Map<Integer, CallStack> stacks, boolean culprits) {
    Map<CallStack, List<Integer>> ranks = new LinkedHashMap<>();
    stacks.forEach((rank, stack) -> ranks.computeIfAbsent(stack, s -> new ArrayList<>()).add(rank));
    return ranks.entrySet().stream()
        .map(group -> new StackGroup(List.copyOf(group.getValue()), culprits, group.getKey()))
        .sorted(Comparator.comparingInt(group -> -group.ranks().size()))
        .toList();
  }
}

package io.megatrace.view.stacks;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.Stacks;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.Collectors;

/** A job's stacks as text for a terminal, equal ones once. Whatever a job named stays text. */
public final class StacksText {

  /** Stacks that are shown as one; {@code note} follows the ranks. */
  private record Alike(int order, String note, CallStack stack, int inWorker) {}

  private StacksText() {}

  /** The ranks' main stacks, the rarest first, and then the other threads that run own code. */
  public static String of(SortedMap<Integer, Stacks> stacks) {
    Map<Alike, List<Integer>> groups = new LinkedHashMap<>();
    stacks.forEach(
        (rank, own) ->
            parts(own)
                .forEach(part -> groups.computeIfAbsent(part, p -> new ArrayList<>()).add(rank)));
    return groups.entrySet().stream()
        .sorted(
            Comparator.<Map.Entry<Alike, List<Integer>>>comparingInt(
                    group -> group.getKey().order())
                .thenComparingInt(group -> group.getValue().size()))
        .map(group -> block(group.getKey(), group.getValue()))
        .collect(Collectors.joining("\n"));
  }

  private static List<Alike> parts(Stacks stacks) {
    if (stacks.main().isEmpty()) {
      return List.of(new Alike(3, ": no stack, since " + stacks.missing(), CallStack.EMPTY, 0));
    }
    List<Alike> parts = new ArrayList<>();
    parts.add(new Alike(0, ": " + stacks.main().place(), stacks.main(), stacks.inWorker()));
    List<CodeLine> awaited = stacks.main().frames().stream().limit(stacks.inWorker()).toList();
    for (Stacks.Other other : stacks.others()) {
      if (other.stack().reachesOwnCode() && !other.stack().frames().equals(awaited)) {
        String note = other.child() ? ", in a child process" : ", in the thread " + other.name();
        parts.add(new Alike(other.child() ? 2 : 1, note, other.stack(), 0));
      }
    }
    return parts;
  }

  private static String block(Alike alike, List<Integer> ranks) {
    List<String> lines = new ArrayList<>();
    alike.stack().lines().forEach(line -> lines.add("    " + line));
    if (alike.inWorker() > 0 && alike.inWorker() < lines.size()) {
      lines.add(alike.inWorker(), "  in a worker process, which is waited for in");
    }
    lines.add(0, Text.ranks(ranks, Text.MOST_RANGES) + alike.note());
    return lines.stream().map(line -> Text.printable(line) + "\n").collect(Collectors.joining());
  }
}

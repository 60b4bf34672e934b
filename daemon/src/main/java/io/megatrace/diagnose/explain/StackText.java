package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.StackGroup;
import io.megatrace.evidence.CallStack;
import java.util.ArrayList;
import java.util.List;

/** A finding's stacks, cut down to what a user reads first. The lines are raw. */
final class StackText {
  private static final int MAX_GROUPS = 3;
  private static final int MAX_FRAMES = 6;

  private StackText() {}

  /** The largest groups of the culprits, and then those of the other ranks. */
  static List<String> of(List<StackGroup> groups) {
    List<String> lines = new ArrayList<>();
    int shown = 0;
    for (boolean culprits : List.of(true, false)) {
      for (StackGroup group :
          groups.stream().filter(one -> one.culprits() == culprits).limit(MAX_GROUPS).toList()) {
        lines.add(Words.ranks(group.ranks()));
        frames(group.stack()).forEach(frame -> lines.add("  " + frame));
        shown++;
      }
    }
    if (shown < groups.size()) {
      lines.add("and " + (groups.size() - shown) + " more, which --json lists");
    }
    return lines;
  }

  /** The user's own frames, the first with the library's function in which it waits. */
  private static List<String> frames(CallStack stack) {
    List<String> all = stack.lines();
    List<String> lines = new ArrayList<>();
    boolean anyOwn = stack.reachesOwnCode();
    for (int i = 0; i < all.size(); i++) {
      if (!anyOwn || stack.frames().get(i).own()) {
        lines.add(all.get(i) + (lines.isEmpty() && i > 0 ? ", inside " + all.get(0) : ""));
      }
    }
    if (lines.size() > MAX_FRAMES) {
      int more = lines.size() - MAX_FRAMES + 1;
      lines.subList(MAX_FRAMES - 1, lines.size()).clear();
      lines.add("and " + more + " frames further out");
    }
    return lines;
  }
}

package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.StackGroup;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A finding's stacks as one tree, outermost frame first, which forks where the ranks part. */
final class StackTree {
  private static final int MAX_GROUPS = 40;
  private static final int RANKS_WIDTH = 60;

  /** A longer run of a library's frames is folded away. */
  private static final int MAX_LIBRARY_RUN = 2;

  private final String frame;
  private final boolean own;
  private final Map<String, StackTree> callees = new LinkedHashMap<>();
  private final List<Integer> ranks = new ArrayList<>();
  private final List<Integer> endingHere = new ArrayList<>();
  private boolean onlyCulprits = true;

  private StackTree(String frame, boolean own) {
    this.frame = frame;
    this.own = own;
  }

  /** Draws that of the first finding that has stacks. */
  static void write(Html html, List<Finding> findings) {
    List<StackGroup> groups =
        findings.stream()
            .map(Finding::stacks)
            .filter(stacks -> !stacks.isEmpty())
            .findFirst()
            .orElse(List.of());
    if (groups.isEmpty()) {
      return;
    }
    StackTree root = new StackTree("", false);
    groups.stream().limit(MAX_GROUPS).forEach(root::add);
    html.section("stacks", "Where each rank was");
    html.lede("All stacks in one tree, from the outermost call down. It forks where ranks part.");
    root.drawCallees(html);
    if (groups.size() > MAX_GROUPS) {
      html.aside(
          Text.count(groups.size() - MAX_GROUPS, "more stack")
              + " are left out; megatrace diagnose --json lists all.");
    }
    html.close();
  }

  private void add(StackGroup group) {
    List<String> lines = group.stack().lines();
    StackTree node = this;
    for (int i = lines.size() - 1; i >= 0; i--) {
      boolean usersOwn = group.stack().frames().get(i).own();
      node = node.callees.computeIfAbsent(lines.get(i), line -> new StackTree(line, usersOwn));
      node.ranks.addAll(group.ranks());
      node.onlyCulprits &= group.culprits();
    }
    node.endingHere.addAll(group.ranks());
  }

  private void drawCallees(Html html) {
    html.open("div", "class", "forks");
    callees.values().forEach(callee -> callee.drawBranch(html));
    html.close();
  }

  /** From this frame down to the next fork. */
  private void drawBranch(Html html) {
    html.open("div", "class", onlyCulprits ? "branch fault" : "branch");
    html.element("b", ReportWords.ranks(ranks, RANKS_WIDTH));
    List<StackTree> library = new ArrayList<>();
    StackTree node = this;
    while (true) {
      boolean last = node.callees.size() != 1 || !node.endingHere.isEmpty();
      if (node.own || last) {
        drawLibrary(html, library);
        node.drawFrame(html);
      } else {
        library.add(node);
      }
      if (last) {
        break;
      }
      node = node.callees.values().iterator().next();
    }
    if (!node.callees.isEmpty()) {
      node.drawCallees(html);
    }
    html.close();
  }

  private static void drawLibrary(Html html, List<StackTree> frames) {
    boolean folded = frames.size() > MAX_LIBRARY_RUN;
    if (folded) {
      html.open("details").element("summary", frames.size() + " frames in libraries");
    }
    frames.forEach(node -> node.drawFrame(html));
    if (folded) {
      html.close();
    }
    frames.clear();
  }

  private void drawFrame(Html html) {
    html.element("code", frame, "class", own ? "own" : "");
  }
}

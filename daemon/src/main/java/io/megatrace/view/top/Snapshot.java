package io.megatrace.view.top;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.CommText;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.Lag;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.Stacks;
import io.megatrace.operation.Kernel;
import io.megatrace.source.States;
import io.megatrace.state.Gpu;
import io.megatrace.state.Launches;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.text.Text;
import io.megatrace.view.top.RankRow.Role;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/**
 * A job at one moment.
 *
 * @param title raw text
 * @param rows the worst first
 */
record Snapshot(String title, Verdict verdict, List<RankRow> rows) {
  /** A state is stale once it has missed this many heartbeats. */
  private static final int MISSED_BEATS = 3;

  private static final long LEAST_STALE_NANOS = 10_000_000_000L;

  /** Ages count to the node's own heartbeat; {@code wallClock} only tells if the run is live. */
  static Snapshot of(States states, Thresholds thresholds, long wallClock) {
    Verdict verdict = states.diagnose(thresholds);
    Map<Integer, Role> roles = roles(verdict.findings());
    Map<Integer, Long> behind = Lag.behind(states.nodes());
    Job job = Job.of(states.nodes(), thresholds);
    List<RankRow> rows = new ArrayList<>();
    for (NodeState node : states.nodes()) {
      for (NodeState.Rank rank : node.ranks()) {
        int number = rank.state().info().rank();
        Role role = roles.getOrDefault(number, Role.NONE);
        boolean silent = !node.left() && stale(node, states.now());
        rows.add(row(rank, job.labels(), node, role, silent, behind.getOrDefault(number, 0L)));
      }
    }
    int logged = rows.size();
    rows.forEach(row -> roles.remove(row.rank()));
    roles.forEach((rank, role) -> rows.add(withoutLog(rank, role)));
    rows.sort(RankRow.WORST_FIRST);
    return new Snapshot(title(states, logged, job.steps(), wallClock), verdict, rows);
  }

  /** The same verdict, with only these ranks' rows. */
  Snapshot only(IntPredicate ranks) {
    return new Snapshot(
        title, verdict, rows.stream().filter(row -> ranks.test(row.rank())).toList());
  }

  private static Map<Integer, Role> roles(List<Finding> findings) {
    Map<Integer, Role> roles = new HashMap<>();
    for (Finding finding : findings) {
      Role role = finding == findings.get(0) ? Role.ROOT_CULPRIT : Role.CULPRIT;
      finding.culprits().forEach(rank -> roles.putIfAbsent(rank, role));
    }
    for (Finding finding : findings) {
      Role role = finding.hang() ? Role.WAITING : Role.HELD_UP;
      finding.waiting().forEach(rank -> roles.putIfAbsent(rank, role));
    }
    return roles;
  }

  private static boolean stale(NodeState node, long now) {
    long patience = Math.max(LEAST_STALE_NANOS, MISSED_BEATS * node.windowMillis() * 1_000_000L);
    return now - node.heartbeat() > patience;
  }

  private static RankRow row(
      NodeState.Rank rank,
      CommLabels labels,
      NodeState node,
      Role role,
      boolean silent,
      long behind) {
    RankState state = rank.state();
    long now = node.heartbeat();
    String process =
        state
            .end()
            .map(end -> end.how() == RankEnd.How.KILLED ? "killed" : "exited")
            .orElse(silent ? "silent" : "");
    return new RankRow(
        state.info().rank(),
        role,
        state(role, process),
        state.info().host(),
        state.lastOperation().map(last -> describe(last, labels)).orElse(""),
        place(state),
        gpu(rank, labels),
        state.lastOperation().map(last -> Math.max(0, now - last.time())).orElse(-1L),
        state.callsPerSecond(now),
        state.operations() > 0 && state.bytes() == 0 ? Double.NaN : state.bytesPerSecond(now),
        behind,
        state.lostRecords());
  }

  private static String place(RankState state) {
    return state
        .readings()
        .between(Stacks.TOPIC, state.lastProgress(), Long.MAX_VALUE)
        .map(reading -> reading.value().main())
        .filter(stack -> !stack.isEmpty())
        .map(CallStack::place)
        .orElse("");
  }

  private static RankRow withoutLog(int rank, Role role) {
    return new RankRow(
        rank, role, state(role, "no log"), "", "", "", "", -1, Double.NaN, Double.NaN, 0, 0);
  }

  private static String state(Role role, String process) {
    String part =
        switch (role) {
          case ROOT_CULPRIT, CULPRIT -> "CULPRIT";
          case WAITING -> "waiting";
          case HELD_UP -> "held up";
          case NONE -> "";
        };
    if (part.isEmpty()) {
      return process.isEmpty() ? "ok" : process;
    }
    return process.isEmpty() ? part : part + ", " + process;
  }

  /** The oldest operation that the GPU is inside, or else the first that it has not reached. */
  private static String gpu(NodeState.Rank rank, CommLabels labels) {
    Launches launches = rank.state().launches();
    if (!rank.stillLooks(rank.state().end().map(RankEnd::time).orElse(rank.aliveAt()))) {
      return "";
    }
    return launches.heads().stream()
        .min(
            Comparator.comparing((Gpu.Head head) -> head.state() != Kernel.State.RUNNING)
                .thenComparingLong(Gpu.Head::called))
        .map(
            head ->
                (head.state() == Kernel.State.RUNNING ? "in " : "before ")
                    + describe(head.op(), labels))
        .orElse(launches.positions().isEmpty() ? "" : "busy");
  }

  private static String describe(Operation call, CommLabels labels) {
    String text = call.kind().label() + " #" + call.opCount();
    if (call.kind().pointToPoint() && call.peer() != Event.UNKNOWN) {
      text += (call.kind() == OpKind.RECV ? " from " : " to ") + CommText.peer(labels, call);
    }
    return text;
  }

  private static String title(States states, int ranks, Steps steps, long wallClock) {
    boolean live = states.nodes().stream().anyMatch(n -> !n.left() && !stale(n, wallClock));
    String run = states.nodes().isEmpty() ? "" : states.nodes().get(0).run();
    long seconds = Math.max(0, wallClock - states.now()) / 1_000_000_000L;
    String age = seconds == 0 ? "just now" : Text.duration(seconds * 1_000_000_000L) + " ago";
    String pace =
        steps.count() == 0
            ? ""
            : " | step %d, %s each".formatted(steps.newest(), Text.duration(steps.recentNanos()));
    return "%s | %s | run %s"
        .formatted(
            Text.count(ranks, "rank") + pace,
            (live ? "live, saved " : "not live, last saved ") + age,
            run);
  }
}

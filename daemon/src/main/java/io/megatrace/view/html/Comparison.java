package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.source.JudgedRun;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.view.html.LastCalls.Entry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Chooses whose calls to set side by side: a culprit, or two of a deadlock, and a close partner.
 */
final class Comparison {
  private static final int RECENT_CALLS = 64;

  private final JudgedRun run;
  private final Map<Integer, Recording.Stream> streams;
  private final Consumer<String> problems;
  private final Finding finding;
  private final List<LastCalls> columns = new ArrayList<>();

  /** {@code streams} are by rank, ascending. */
  Comparison(JudgedRun run, Map<Integer, Recording.Stream> streams, Consumer<String> problems) {
    this.run = run;
    this.streams = streams;
    this.problems = problems;
    this.finding = run.verdict().findings().stream().findFirst().orElse(null);
  }

  CallsSection section(long origin, CommLabels labels) throws IOException {
    for (int rank : leads()) {
      add(rank);
    }
    Optional<Integer> partner = columns.isEmpty() ? Optional.empty() : partner();
    if (partner.isPresent()) {
      add(partner.get());
    }
    return new CallsSection(finding, columns, origin, labels);
  }

  /** The culprits; failing those a waiting rank, and failing that any. */
  private List<Integer> leads() {
    if (finding != null) {
      List<Integer> culprits =
          recorded(finding.culprits(), finding.kind() == FindingKind.DEADLOCK ? 2 : 1);
      List<Integer> leads = culprits.isEmpty() ? recorded(finding.waiting(), 1) : culprits;
      if (!leads.isEmpty()) {
        return leads;
      }
    }
    return streams.keySet().stream().limit(1).toList();
  }

  private List<Integer> recorded(List<Integer> ranks, int limit) {
    return ranks.stream().filter(streams::containsKey).limit(limit).toList();
  }

  /** An innocent rank of the finding's communicator, that shares most of the lead's last calls. */
  private Optional<Integer> partner() {
    Set<Integer> accused = new HashSet<>();
    run.verdict().findings().forEach(each -> accused.addAll(each.culprits()));
    Set<Integer> waiting = finding == null ? Set.of() : new HashSet<>(finding.waiting());
    List<Entry> calls = columns.get(0).finish();
    List<Long> recent =
        calls.subList(Math.max(0, calls.size() - RECENT_CALLS), calls.size()).stream()
            .map(Entry::operation)
            .filter(call -> !call.kind().pointToPoint())
            .map(Operation::comm)
            .toList();
    return run.states().nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .map(NodeState.Rank::state)
        .filter(state -> streams.containsKey(rank(state)))
        .filter(state -> columns.stream().noneMatch(column -> column.rank() == rank(state)))
        .max(
            Comparator.comparing((RankState state) -> !accused.contains(rank(state)))
                .thenComparing(state -> finding != null && member(state, finding.comm()))
                .thenComparing(state -> waiting.contains(rank(state)))
                .thenComparingLong(state -> recent.stream().filter(c -> member(state, c)).count())
                .thenComparingInt(state -> -rank(state)))
        .map(Comparison::rank);
  }

  private static int rank(RankState state) {
    return state.info().rank();
  }

  private static boolean member(RankState state, long comm) {
    return state.commSize(comm) > 0;
  }

  private void add(int rank) throws IOException {
    LastCalls calls = new LastCalls(rank, run.offsets().of(rank), until());
    streams.get(rank).replay(calls, problems);
    columns.add(calls);
  }

  /**
   * A job goes on after a slowdown, and may after a mismatch, so its very last calls say nothing.
   */
  private long until() {
    if (finding != null && finding.kind() == FindingKind.MISMATCH) {
      return finding.since();
    }
    boolean slowdown = finding != null && finding.kind().slowdown();
    return slowdown ? finding.since() + finding.durationNanos() : Long.MAX_VALUE;
  }
}

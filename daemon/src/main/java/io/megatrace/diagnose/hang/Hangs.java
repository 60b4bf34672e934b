package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.History;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What is wrong with a job, slowdowns apart. docs/diagnose.md explains the rules.
 *
 * @param roots the hangs that no mismatch explains, the earliest first
 * @param idle the ranks that only wait for a server's next request
 * @param undecided missing calls that may be a hang, or only a server's next request
 * @param silence present if nothing hangs, yet the job has stood still
 */
public record Hangs(
    WaitGraph graph,
    List<MismatchFault> mismatches,
    List<RootCause> roots,
    List<JobRank> idle,
    List<RootCause> undecided,
    Optional<Silence> silence) {

  /** Judges a job, looking old mismatches up in its history. */
  public static Hangs find(Job job, History history) {
    WaitGraph graph = WaitGraph.of(job);
    Map<IdleServer.State, List<RootCause>> ends =
        HangRules.find(graph).stream()
            .collect(Collectors.groupingBy(root -> IdleServer.judge(root, graph)));
    List<RootCause> stuck = ends.getOrDefault(IdleServer.State.STUCK, List.of());
    List<RootCause> roots = new ArrayList<>(Faults.of(MinorityRules.apply(stuck, graph)));
    Cancellation.check();
    List<MismatchFault> mismatches = new ArrayList<>();
    for (Mismatch mismatch : Mismatches.find(job)) {
      MismatchFault fault = new MismatchFault(mismatch, history);
      fault.claim(roots, graph);
      mismatches.add(fault);
    }
    if (roots.isEmpty() && mismatches.isEmpty()) {
      NetworkErrors.find(graph).ifPresent(roots::add);
    }
    List<JobRank> idle =
        ends.getOrDefault(IdleServer.State.IDLE, List.of()).stream()
            .flatMap(root -> root.waits().stream())
            .map(Wait::member)
            .toList();
    boolean hung =
        !roots.isEmpty() || mismatches.stream().anyMatch(fault -> !fault.stuck().isEmpty());
    return new Hangs(
        graph,
        mismatches,
        roots,
        idle,
        hung ? List.of() : ends.getOrDefault(IdleServer.State.EITHER, List.of()),
        hung ? Optional.empty() : Silence.find(job));
  }
}

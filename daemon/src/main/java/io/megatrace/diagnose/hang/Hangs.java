package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.History;
import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Job;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * What is wrong with a job, slowdowns apart. docs/diagnose.md explains the rules.
 *
 * @param roots the hangs that no mismatch explains, the earliest first
 */
public record Hangs(
    WaitGraph graph,
    List<MismatchFault> mismatches,
    List<RootCause> roots,
    Optional<Silence> silence) {

  /** Judges a job, looking old mismatches up in its history. */
  public static Hangs find(Job job, History history) {
    WaitGraph graph = new WaitGraph(job);
    List<RootCause> roots = new ArrayList<>(Faults.of(HangRules.find(job, graph)));
    Cancellation.check();
    List<MismatchFault> mismatches = new ArrayList<>();
    for (Mismatch mismatch : Mismatches.find(job)) {
      MismatchFault fault = new MismatchFault(mismatch, history);
      fault.claim(roots, graph, job.timeouts());
      mismatches.add(fault);
    }
    boolean hung =
        !roots.isEmpty() || mismatches.stream().anyMatch(fault -> !fault.stuck().isEmpty());
    return new Hangs(graph, mismatches, roots, hung ? Optional.empty() : Silence.find(job));
  }
}

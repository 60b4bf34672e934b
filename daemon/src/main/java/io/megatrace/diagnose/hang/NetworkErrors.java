package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import java.util.List;
import java.util.Optional;

/** Judges a job in which NCCL lost a connection, and nothing else is wrong. */
final class NetworkErrors {
  private NetworkErrors() {}

  /** The fault, with the ranks that heard of it first as suspects. */
  static Optional<RootCause> find(WaitGraph graph) {
    List<Departure> errors =
        graph.departures().all().stream()
            .filter(gone -> gone.cutOff() && !gone.member().exitedCleanly())
            .toList();
    if (errors.isEmpty() || !isFinal(errors.get(0), graph)) {
      return Optional.empty();
    }
    List<JobRank> first =
        errors.stream()
            .filter(gone -> gone.aligned() - errors.get(0).aligned() < Criteria.SAME_MOMENT)
            .map(Departure::member)
            .toList();
    List<JobRank> members = errors.stream().map(Departure::member).toList();
    return Optional.of(RootCause.of(Rule.NETWORK_ERROR, members, List.of()).suspecting(first));
  }

  /** A rank that lives may yet recover, and a node that has not reported may tell of a death. */
  private static boolean isFinal(Departure error, WaitGraph graph) {
    JobRank member = error.member();
    if (member.until() - error.time() >= graph.timeouts().stall()) {
      return true;
    }
    return member.presence() == JobRank.Presence.ENDED
        && graph.job().members().stream()
            .allMatch(
                other ->
                    other.presence() == JobRank.Presence.ENDED
                        || other.aligned(other.until()) - error.aligned() >= Numbers.SECOND);
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Timeouts;
import java.util.List;

/** Adds to a graph that is being built the waits that follow from ranks having gone. */
final class Aftermath {
  private Aftermath() {}

  static void add(List<Departure> causes, WaitGraph graph, OperationWaits operations) {
    if (causes.isEmpty()) {
      return;
    }
    causes.forEach(graph::blame);
    causes.forEach(cause -> operations.strand(cause.member()));
    for (WaitPoint point : graph.points()) {
      if (point.type() == WaitPoint.Type.CREATION) {
        // A creation that all had joined still cannot end without one of them.
        causes.stream()
            .map(Departure::member)
            .filter(lost -> joined(lost, point))
            .forEach(point::expect);
      }
    }
    addFollowers(causes.get(0), graph);
  }

  private static boolean joined(JobRank member, WaitPoint creation) {
    return member.state().host().creations().stream()
        .anyMatch(begin -> begin.comm() == creation.comm());
  }

  /** Ranks that went after the first cause, without a wait of their own, went because of it. */
  private static void addFollowers(Departure first, WaitGraph graph) {
    Timeouts timeouts = graph.timeouts();
    WaitPoint after = new WaitPoint(graph, WaitPoint.Type.BEHIND, 0, new Awaited.Nothing());
    after.expect(first.member());
    for (Departure gone : graph.departures().all()) {
      JobRank member = gone.member();
      long gap = gone.aligned() - first.aligned();
      long awaited = graph.departures().awaited(gone);
      boolean later = gap >= -Criteria.SAME_MOMENT || gone.how() == Departure.How.REMOTE_ERROR;
      // One that was killed only long afterwards is judged as it was while it lived.
      boolean involved =
          gone.distressed()
              || !graph.awaitedAt(member).isEmpty()
                  && awaited - gap < timeouts.settled()
                  && (gone.how() != Departure.How.KILLED || awaited < timeouts.stall());
      if (!graph.blamed(member) && graph.waits(member).isEmpty() && later && involved) {
        graph.await(member, after, Wait.Strength.INFERRED, gone.time());
      }
    }
  }
}

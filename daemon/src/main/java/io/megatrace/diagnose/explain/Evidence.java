package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Return;
import io.megatrace.state.Annotations;
import io.megatrace.state.OpenCalls;
import io.megatrace.state.OpenTransfers;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The facts that back a finding, a sentence each. */
final class Evidence {
  private static final int MAX_TRANSFERS = 16;

  private Evidence() {}

  /** What one rank did last, and where it is now. */
  static List<String> about(JobRank member, WaitGraph graph) {
    List<String> facts = new ArrayList<>();
    String rank = "rank " + member.rank();
    annotation(member).ifPresent(facts::add);
    facts.add(
        member
            .state()
            .lastOperation()
            .map(
                op ->
                    rank
                        + "'s last call was "
                        + Words.call(op)
                        + " on "
                        + Words.comm(op.comm())
                        + ", "
                        + ago(member, op.time()))
            .orElse(
                member.state().lostOperations() > 0
                    ? rank + "'s calls are all too old to be in the recording"
                    : rank + " has made no call"));
    OpenCalls host = member.state().host();
    host.openCall()
        .ifPresent(
            call ->
                facts.add(
                    rank
                        + " entered "
                        + call.function()
                        + " "
                        + ago(member, call.since())
                        + " and did not return"));
    host.openGroupSince()
        .ifPresent(
            since ->
                facts.add(
                    rank
                        + " opened a group "
                        + ago(member, since)
                        + " and did not end it, so the group's calls were never launched"));
    host.failure()
        .ifPresent(
            failure ->
                facts.add(rank + " got " + failure(failure) + ", " + ago(member, failure.time())));
    member
        .gpuError()
        .ifPresent(
            error ->
                facts.add(
                    rank + " got " + GpuWords.error(error) + ", " + ago(member, error.time())));
    member
        .state()
        .end()
        .filter(end -> graph.cause(member) == null || graph.cause(member).time() < end.time())
        .ifPresent(end -> facts.add(rank + " " + ended(end) + " later"));
    if (member.late()) {
      facts.add(rank + " made the call only after the others had given up");
    }
    return facts;
  }

  static String failure(OpenCalls.Failure failure) {
    return Return.name(failure.result()) + " from " + failure.function() + said(failure);
  }

  /** NCCL's own text, in brackets after a blank; or nothing. */
  static String said(OpenCalls.Failure failure) {
    return failure.text().isEmpty() ? "" : " (NCCL said: " + failure.text() + ")";
  }

  static String ended(RankEnd end) {
    if (end.how() == RankEnd.How.KILLED) {
      return "was killed or crashed";
    }
    return end.status() < 0 ? "exited" : "exited with status " + end.status();
  }

  private static String ago(JobRank member, long time) {
    return Text.duration(member.until() - time)
        + (member.presence() == JobRank.Presence.ALIVE ? " ago" : " before it was last seen");
  }

  /** For example {@code rank 2 has been in `dataloader` since step 1041}. */
  static Optional<String> annotation(JobRank member) {
    Annotations marks = member.state().annotations();
    Optional<Annotations.Open> inner =
        marks.open().stream().filter(mark -> !mark.step()).reduce((outer, next) -> next);
    String verb = member.presence() == JobRank.Presence.ALIVE ? " has been in " : " was in ";
    String rank = "rank " + member.rank();
    if (inner.isPresent()) {
      String when =
          marks
              .step()
              .map(step -> " since step " + step)
              .orElse(" for " + Text.duration(member.until() - inner.get().since()));
      return Optional.of(rank + verb + "`" + inner.get().name() + "`" + when);
    }
    return marks
        .step()
        .map(step -> rank + (marks.open().isEmpty() ? " last ended step " : verb + "step ") + step);
  }

  /** The links that a stalled transfer is stuck on, as far as they are recorded. */
  static List<String> brokenLinks(RootCause root) {
    return root.points().stream()
        .filter(
            point ->
                root.kind() == FindingKind.NETWORK_STALL && point.type() == WaitPoint.Type.TRANSFER)
        .limit(MAX_TRANSFERS)
        .flatMap(point -> brokenLinks(point.sequence()).stream())
        .distinct()
        .toList();
  }

  /**
   * The links that data went into and never came out of. In a ring every receiver starves in the
   * end, but only at the broken link does the sender still wait for the network too.
   */
  private static List<String> brokenLinks(MatchedSequence sequence) {
    Map<Integer, JobRank> byRank = new HashMap<>();
    sequence
        .participants()
        .forEach(participant -> byRank.put(participant.comm().rank(), participant.member()));
    List<String> links = new ArrayList<>();
    boolean steps = true;
    for (Participant participant : sequence.participants()) {
      OpenTransfers transfers = participant.member().state().transfers();
      OpenTransfers.Link inward =
          new OpenTransfers.Link(sequence.comm(), participant.comm().rank(), false);
      for (OpenTransfers.Link link : transfers.waiting()) {
        JobRank peer =
            link.comm() == sequence.comm() && link.send() ? byRank.get(link.peer()) : null;
        if (peer != null && peer.state().transfers().waiting().contains(inward)) {
          links.add("from " + place(participant.member()) + " to " + place(peer));
          steps &= transfers.steps();
        }
      }
    }
    boolean singledOut = steps || links.size() == 1 && sequence.participants().size() > 1;
    return singledOut ? links : List.of();
  }

  private static String place(JobRank member) {
    String host = member.state().info().host();
    return "rank " + member.rank() + (host.isEmpty() ? "" : " (" + host + ")");
  }
}

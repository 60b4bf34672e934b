package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.diagnose.job.Timeouts;

/**
 * Tells a pipeline that serves requests, and has none, from one that is stuck. Its later stages
 * wait in a receive for as long as its first has nothing to send.
 */
final class IdleServer {
  private IdleServer() {}

  /** Whether the missing call is only the next request. */
  static boolean explains(RootCause root, WaitGraph graph) {
    if (root.rule() != Rule.NEVER_CALLED && root.rule() != Rule.MAY_BE_HELD) {
      return false;
    }
    JobRank stage = root.members().iterator().next();
    return !stage.inCall()
        && stage.state().host().openGroupSince().isEmpty()
        && graph.accusing(stage).stream().allMatch(point -> awaitsRequest(point, stage));
  }

  private static boolean awaitsRequest(WaitPoint point, JobRank stage) {
    Participant sends = point.side(stage).orElse(null);
    return sends != null
        && Requests.sentBy(sends)
        && !inMidRequest(sends, (Awaited.Indexed) point.awaited());
  }

  /** Whether a small header has come, and the receiver waits for the data that it announced. */
  private static boolean inMidRequest(Participant sends, Awaited.Indexed awaited) {
    return Requests.bytes(sends, sends.made() - 1) <= Timeouts.SMALL_BYTES
        && Requests.bytes(awaited.participant(), awaited.index()) > Timeouts.SMALL_BYTES;
  }
}

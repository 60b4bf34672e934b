package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;

/**
 * Tells a job that serves requests, and has none, from one that is stuck. Its later stages wait in
 * a receive for as long as its first has nothing to send.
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
        && graph.accusing(stage).stream()
            .allMatch(point -> awaitsRequest(point, stage) || awaitsDriver(point, stage));
  }

  /**
   * Workers wait for their driver's next small broadcast. So do those of a training job whose data
   * loader is stuck, unless the driver has kept them there before, for long and at no steady pace.
   */
  private static boolean awaitsDriver(WaitPoint point, JobRank driver) {
    Participant own = point.side(driver).orElse(null);
    if (own == null || own.state() == null || !(point.awaited() instanceof Awaited.Indexed call)) {
      return false;
    }
    Arguments awaited = call.participant().arguments(call.index()).orElse(null);
    if (awaited == null
        || !awaited.broadcastsFrom(own.comm().rank())
        || awaited.bytes() > Criteria.SMALL_BYTES) {
      return false;
    }
    CallSequence calls = own.state();
    LongSummaryStatistics rests =
        LongStream.range(calls.oldest() + 1, own.made())
            .filter(index -> calls.arguments(index).orElseThrow().compare(awaited) == null)
            .map(index -> calls.madeBy(index) - calls.madeBy(index - 1))
            .filter(gap -> gap >= Numbers.SECOND)
            .summaryStatistics();
    return rests.getCount() >= Criteria.STEPS_OF_A_HABIT
        && rests.getMax() >= Criteria.PAUSE_OVER_GAP * rests.getMin();
  }

  private static boolean awaitsRequest(WaitPoint point, JobRank stage) {
    Participant sends = point.side(stage).orElse(null);
    return sends != null
        && Requests.sentBy(sends)
        && !inMidRequest(sends, (Awaited.Indexed) point.awaited());
  }

  /** Whether a small header has come, and the receiver waits for the data that it announced. */
  private static boolean inMidRequest(Participant sends, Awaited.Indexed awaited) {
    return Requests.bytes(sends, sends.made() - 1) <= Criteria.SMALL_BYTES
        && Requests.bytes(awaited.participant(), awaited.index()) > Criteria.SMALL_BYTES;
  }
}

package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import java.util.stream.LongStream;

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
        && stage.state().annotations().step().isEmpty()
        && graph.accusing(stage).stream().allMatch(point -> awaitsRequest(point, stage));
  }

  private static boolean awaitsRequest(WaitPoint point, JobRank stage) {
    Participant sends = point.side(stage).orElse(null);
    return sends != null
        && CallSequence.sends(sends.key())
        && sends.made() >= Timeouts.STEPS_OF_A_HABIT
        && isSource(sends)
        && !inMidRequest(sends, (Awaited.Indexed) point.awaited())
        && !reducesWith(sends, point.waiters().get(0));
  }

  /** A later stage gets as much as it sends, and in training so does the first, as gradients. */
  private static boolean isSource(Participant sends) {
    long received =
        sends.member().participants().stream()
            .filter(side -> !side.sequence().collective() && !CallSequence.sends(side.key()))
            .mapToLong(IdleServer::largest)
            .max()
            .orElse(0);
    return largest(sends) >= Timeouts.REQUEST_OVER_REPLY * received;
  }

  /** Whether a small header has come, and the receiver waits for the data that it announced. */
  private static boolean inMidRequest(Participant sends, Awaited.Indexed awaited) {
    return bytes(sends, sends.made() - 1) <= Timeouts.SMALL_BYTES
        && bytes(awaited.participant(), awaited.index()) > Timeouts.SMALL_BYTES;
  }

  /** Stages that sum something between their messages are training. */
  private static boolean reducesWith(Participant sends, JobRank receiver) {
    long since = sends.state().madeBy(sends.state().oldest());
    return sends.member().participants().stream()
        .filter(side -> side.sequence().collective() && side.lastCall() >= since)
        .filter(side -> side.arguments(side.made() - 1).filter(Arguments::reduces).isPresent())
        .anyMatch(
            side ->
                receiver.participants().stream()
                    .anyMatch(its -> its.sequence() == side.sequence()));
  }

  private static long largest(Participant side) {
    long oldest = side.state() == null ? 0 : side.state().oldest();
    return LongStream.range(oldest, side.made()).map(index -> bytes(side, index)).max().orElse(0);
  }

  private static long bytes(Participant side, long index) {
    return side.arguments(index).map(Arguments::bytes).orElse(0L);
  }
}

package io.megatrace.diagnose.job;

import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import java.util.stream.LongStream;

/** Recognises the first stage of a pipeline that serves requests. It may be idle for any time. */
public final class Requests {
  private Requests() {}

  /** Whether the rank is such a stage. */
  public static boolean awaitedBy(JobRank member) {
    return member.participants().stream().anyMatch(Requests::sentBy);
  }

  /** Whether these are the sends with which such a stage hands its requests on. */
  public static boolean sentBy(Participant sends) {
    return CallSequence.sends(sends.key())
        && sends.made() >= Criteria.STEPS_OF_A_HABIT
        && sends.member().state().annotations().step().isEmpty()
        && isSource(sends)
        && sends.sequence().participants().stream()
            .noneMatch(other -> other != sends && reducesWith(sends, other.member()));
  }

  /** A later stage gets as much as it sends, and in training so does the first, as gradients. */
  private static boolean isSource(Participant sends) {
    long received =
        sends.member().participants().stream()
            .filter(side -> !side.sequence().collective() && !CallSequence.sends(side.key()))
            .mapToLong(Requests::largest)
            .max()
            .orElse(0);
    return largest(sends) >= Criteria.REQUEST_OVER_REPLY * received;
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

  /** The size of a call, or 0 if it is not among the newest. */
  public static long bytes(Participant side, long index) {
    return side.arguments(index).map(Arguments::bytes).orElse(0L);
  }
}

package io.megatrace.diagnose.job;

import io.megatrace.event.OpKind;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Traffic;
import java.util.Comparator;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Tells ranks that serve requests, and may be idle for any time, from those that train. */
public final class Requests {
  private Requests() {}

  /** Whether the rank is the first stage of a pipeline that serves them. */
  public static boolean awaitedBy(JobRank member) {
    return member.participants().stream().anyMatch(Requests::sentBy);
  }

  /** Whether these are the sends with which such a stage hands its requests on. */
  public static boolean sentBy(Participant sends) {
    return handsOn(sends) && isSource(sends);
  }

  /**
   * Whether they may be, though the replies are large: gradients are exactly as large as inputs.
   */
  public static boolean mayBeSentBy(Participant sends) {
    return handsOn(sends)
        && largest(sends) != received(sends.member())
        && sends.member().timing().lanes().stream()
            .filter(lane -> !lane.key().way().everyone())
            .min(Comparator.comparingLong(SequenceTiming::firstTime))
            .filter(first -> first.key().way() == SequenceTiming.Way.SEND)
            .isPresent();
  }

  private static boolean handsOn(Participant sends) {
    return CallSequence.sends(sends.key())
        && sends.made() >= Criteria.STEPS_OF_A_HABIT
        && sends.member().state().annotations().step().isEmpty()
        && sends.sequence().participants().stream()
            .noneMatch(other -> other != sends && reducesWith(sends, other.member()));
  }

  /** Whether the rank hands on what may be requests, in either way. */
  public static boolean mayServe(JobRank member) {
    return awaitedBy(member) || member.participants().stream().anyMatch(Requests::mayBeBroadcastBy);
  }

  /** Whether the rank may be a {@link Driver} with no request, on this side. */
  public static boolean mayBeBroadcastBy(Participant side) {
    Driver driver = new Driver(side);
    return driver.isHabit()
        && !trains(side.member())
        && (driver.restsUnevenly() || !driver.reducesGradients());
  }

  /** Whether it marks steps, shards gradients, gets them back, or reduces in two directions. */
  public static boolean trains(JobRank member) {
    return member.timing().steps().annotated()
        || reductions(member).anyMatch(one -> one.kind() == OpKind.REDUCE_SCATTER)
        || reductions(member).map(Traffic::comm).distinct().count() > 1
        || received(member) > Criteria.SMALL_BYTES
            && member.participants().stream().noneMatch(Requests::sentBy);
  }

  /** The largest of the rank's newest receives, or 0. */
  public static long received(JobRank member) {
    return member.participants().stream()
        .filter(side -> !side.sequence().collective() && !CallSequence.sends(side.key()))
        .mapToLong(Requests::largest)
        .max()
        .orElse(0);
  }

  static Stream<Traffic> reductions(JobRank member) {
    return member.timing().steps().traffic().stream()
        .filter(one -> one.reducesTensors() && one.calls() >= Criteria.STEPS_OF_A_HABIT);
  }

  /** A later stage gets as much as it sends, and in training so does the first, as gradients. */
  public static boolean isSource(Participant sends) {
    return largest(sends) >= Criteria.REQUEST_OVER_REPLY * received(sends.member());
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

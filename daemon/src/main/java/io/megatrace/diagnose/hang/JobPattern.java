package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.CallTimes;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Compares the call that ranks wait in with what the job has done so far. */
final class JobPattern {
  private JobPattern() {}

  /** Whether ranks wait here in a collective so small that it can only be there to meet. */
  static boolean barrier(WaitPoint point) {
    return collective(point)
        && call(point).filter(call -> call.bytes() <= Criteria.BARRIER_BYTES).isPresent();
  }

  /** Whether ranks wait here for others to make a collective. */
  static boolean collective(WaitPoint point) {
    return point.type() == WaitPoint.Type.CALL
        && point.sequence() != null
        && point.sequence().collective();
  }

  /**
   * Whether the rank used to make several such calls, always as many, before each of those that end
   * its step, and this is one more.
   */
  static boolean oneMoreBefore(WaitPoint point, WaitPoint endOfStep) {
    if (!(point.awaited() instanceof Awaited.Indexed call)) {
      return false;
    }
    Participant side = call.participant();
    Participant ends = endOfStep.side(side.member()).orElse(null);
    if (ends == null || !side.member().timed().containsAll(List.of(side, ends))) {
      return false;
    }
    long[] starts =
        IntStream.range(0, ends.times().size())
            .map(
                end ->
                    Numbers.first(
                        side.times().size(), at -> side.times().time(at) > ends.times().time(end)))
            .filter(place -> place < side.times().size())
            .mapToLong(side.times()::number)
            .distinct()
            .toArray();
    int last = starts.length - 1;
    if (last < Criteria.STEPS_OF_A_HABIT) {
      return false;
    }
    long calls = call.index() + side.state().skipped() - starts[last];
    return calls > 1
        && IntStream.range(last - Criteria.STEPS_OF_A_HABIT, last)
            .allMatch(step -> starts[step + 1] - starts[step] == calls);
  }

  /**
   * Whether it moves real data, in a way that a job with a steady routine never has. A small call
   * proves nothing: the first barrier or metric is new too, and one rank may reach it early.
   */
  static boolean isNew(WaitPoint point) {
    CallSequence usual =
        point.missing().stream()
            .findFirst()
            .flatMap(point::side)
            .map(Participant::state)
            .orElse(null);
    return usual != null
        && call(point)
            .filter(call -> call.bytes() > Criteria.SMALL_BYTES && usual.breaksRoutine(call))
            .isPresent();
  }

  /**
   * Whether the rank used to pause after a fixed number of calls, and this time went straight on.
   * Had the others been stuck in that pause, as in loading data, it would still have made its own.
   */
  static boolean pastEndOfStep(WaitPoint point) {
    if (!(point.awaited() instanceof Awaited.Indexed call)) {
      return false;
    }
    Participant side = call.participant();
    if (!side.member().timed().contains(side)) {
      return false;
    }
    CallTimes times = side.times();
    long number = call.index() + side.state().skipped();
    int end = times.placeFrom(number);
    long longest = 0;
    for (int place = end; place > 0 && place < times.size(); place--) {
      long step = number - times.number(place);
      if (gap(times, place) > longest && step > 0 && pausedEvery(step, number, times)) {
        return true;
      }
      longest = Math.max(longest, gap(times, place));
    }
    return false;
  }

  /**
   * Whether the last steps each began after a pause, and no other gap up to this call is as long.
   */
  private static boolean pausedEvery(long step, long number, CallTimes times) {
    long pause = Long.MAX_VALUE;
    long other = 0;
    int pauses = 0;
    for (int place = times.placeFrom(number);
        place > 0 && pauses < Criteria.STEPS_OF_A_HABIT;
        place--) {
      long back = number - times.number(place);
      if (back == (pauses + 1) * step && times.number(place - 1) + 1 == times.number(place)) {
        pause = Math.min(pause, gap(times, place));
        pauses++;
      } else {
        other = Math.max(other, gap(times, place));
      }
    }
    return pauses == Criteria.STEPS_OF_A_HABIT && pause >= Criteria.PAUSE_OVER_GAP * other;
  }

  private static long gap(CallTimes times, int place) {
    return times.time(place) - times.time(place - 1);
  }

  static Optional<Arguments> call(WaitPoint point) {
    return point.awaited() instanceof Awaited.Indexed call
        ? call.participant().arguments(call.index())
        : Optional.empty();
  }
}

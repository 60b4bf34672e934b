package io.megatrace.diagnose.job;

import io.megatrace.event.OpKind;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import io.megatrace.state.timing.Traffic;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A rank that others wait for in its small broadcasts. A server hands on its requests that way, and
 * a training job its batches or a flag, so only the rest of its habits can tell the two apart.
 *
 * @param side its side of the broadcasts
 */
public record Driver(Participant side) {
  /** Whether the call is such a broadcast. */
  public boolean announces(Arguments call) {
    return call.broadcastsFrom(side.comm().rank()) && call.bytes() <= Criteria.SMALL_BYTES;
  }

  /** Whether it makes them again and again. If none is among the newest, the first rank does. */
  public boolean isHabit() {
    return side.state() != null
        && side.sequence().collective()
        && traffic()
            .filter(one -> one.kind() == OpKind.BROADCAST)
            .filter(one -> one.calls() >= Criteria.STEPS_OF_A_HABIT)
            .anyMatch(
                one ->
                    newest().noneMatch(index -> call(index).kind() == OpKind.BROADCAST)
                        ? side.comm().rank() == 0
                            && one.elements() * Integer.BYTES <= one.calls() * Criteria.SMALL_BYTES
                        : announcements().length > 0);
  }

  /** Whether it has lately rested before them, for long and at no steady pace. */
  public boolean restsUnevenly() {
    LongSummaryStatistics rests =
        LongStream.of(announcements())
            .filter(index -> index > side.state().oldest())
            .map(index -> side.state().madeBy(index) - side.state().madeBy(index - 1))
            .filter(gap -> gap >= Criteria.IDLE_SPELL)
            .summaryStatistics();
    return rests.getCount() >= Criteria.STEPS_OF_A_HABIT
        && rests.getMax() >= Criteria.PAUSE_OVER_GAP * rests.getMin();
  }

  /** Whether its steps reduce as much at once as gradients are. */
  public boolean reducesGradients() {
    return side.member().timing().steps().count() > 0
        && reductions().anyMatch(one -> one.elements() >= Criteria.BUCKET_ELEMENTS * one.calls());
  }

  /**
   * Whether it reduces in step with this rank, whereas a server's workers are there before each
   * request. Small reductions may be those of one long request, so then no call may be forgotten.
   */
  public boolean keepsPaceWith(Participant worker) {
    LongSummaryStatistics behind =
        side.lags(worker).filter(lag -> lag >= Criteria.NOISE).summaryStatistics();
    LongSummaryStatistics ahead =
        worker.lags(side).filter(lag -> lag >= Criteria.NOISE).summaryStatistics();
    if (reducesGradients()) {
      return behind.getCount() < Criteria.UNLIKE * ahead.getCount() + Criteria.STEPS_OF_A_HABIT;
    }
    return reductions().findAny().isPresent()
        && !side.member().calls().truncated()
        && behind.getSum() <= Criteria.UNLIKE * ahead.getSum();
  }

  /**
   * Whether its first call after this time may have been one, to judge by where its newest ones
   * lie.
   */
  public boolean mayHaveAnnounced(long time) {
    long[] recent = announcements();
    CallTimes times = side.times();
    int place = Numbers.first(times.size(), each -> times.time(each) >= time);
    if (recent.length < Criteria.STEPS_OF_A_HABIT || place == times.size()) {
      return true;
    }
    long period = recent[1] - recent[0];
    long index = times.number(place) - side.state().skipped();
    return (index - recent[0]) % period == 0
        || recent[recent.length - 1] - recent[0] != period * (recent.length - 1);
  }

  private long[] announcements() {
    return newest().filter(index -> announces(call(index))).toArray();
  }

  private LongStream newest() {
    CallSequence calls = side.state();
    return calls == null ? LongStream.empty() : LongStream.range(calls.oldest(), calls.calls());
  }

  private Arguments call(long index) {
    return side.state().arguments(index).orElseThrow();
  }

  private Stream<Traffic> reductions() {
    return Requests.reductions(side.member());
  }

  private Stream<Traffic> traffic() {
    return side.member().timing().steps().traffic().stream()
        .filter(one -> one.comm() == side.sequence().comm());
  }
}

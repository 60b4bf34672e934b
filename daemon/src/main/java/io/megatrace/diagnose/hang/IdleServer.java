package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Driver;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Requests;
import io.megatrace.diagnose.job.Whereabouts;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Tells a job that serves requests, and has none, from one that is stuck. Its workers wait in a
 * broadcast, and its later stages in a receive, for as long as its first rank has nothing for them.
 */
final class IdleServer {
  /** What a missing call is taken for, the most harmless first. */
  enum State {
    IDLE,
    EITHER,
    STUCK
  }

  private IdleServer() {}

  static State judge(RootCause root, WaitGraph graph) {
    if (root.rule() != Rule.NEVER_CALLED && root.rule() != Rule.MAY_BE_HELD) {
      return State.STUCK;
    }
    JobRank first = root.members().iterator().next();
    if (first.inCall() || first.state().host().openGroupSince().isPresent()) {
      return State.STUCK;
    }
    State byCalls =
        graph.accusing(first).stream()
            .map(point -> point.side(first).map(side -> at(point, side)).orElse(State.STUCK))
            .max(Comparator.naturalOrder())
            .orElse(State.STUCK);
    return byCalls == State.STUCK
        ? byCalls
        : byStacks(first, root).orElseGet(() -> byWaits(byCalls, root, graph));
  }

  private static Optional<State> byStacks(JobRank first, RootCause root) {
    Optional<Whereabouts> own = Whereabouts.of(first);
    if (own.filter(Whereabouts::serves).isPresent()) {
      return Optional.of(own.get().listens() ? State.IDLE : State.STUCK);
    }
    return Stream.concat(own.stream(), Whereabouts.of(root.waits().get(0).member()).stream())
            .anyMatch(Whereabouts::trains)
        ? Optional.of(State.STUCK)
        : Optional.empty();
  }

  /** Between requests no rank is in the midst of a reduction, and none gives up. */
  private static State byWaits(State byCalls, RootCause root, WaitGraph graph) {
    boolean atWork =
        byCalls == State.EITHER
            && WaitGraph.points(graph.upstream(root).stream().toList()).stream()
                .filter(WaitPoint::surelyHolds)
                .anyMatch(
                    point ->
                        JobPattern.call(point).filter(Arguments::reduces).isPresent()
                            || point.waiters().stream()
                                .anyMatch(any -> any.abortedAt().isPresent()));
    return atWork ? State.STUCK : byCalls;
  }

  private static State at(WaitPoint point, Participant side) {
    if (!(point.awaited() instanceof Awaited.Indexed call)) {
      return State.STUCK;
    }
    if (!side.sequence().collective()) {
      return inReceive(side, call);
    }
    Driver driver = new Driver(side);
    if (point.missing().size() > 1
        || JobPattern.call(point).filter(driver::announces).isEmpty()
        || Requests.trains(side.member())) {
      return State.STUCK;
    }
    if (driver.restsUnevenly()) {
      return State.IDLE;
    }
    return driver.isHabit() && driver.keepsPaceWith(call.participant())
        ? State.STUCK
        : State.EITHER;
  }

  /** With nothing coming back, it may also be a job that runs forward through its own data. */
  private static State inReceive(Participant sends, Awaited.Indexed call) {
    if (!Requests.sentBy(sends)) {
      return mayAwaitRequest(sends, call) ? State.EITHER : State.STUCK;
    }
    if (inMidRequest(sends, call)) {
      return State.STUCK;
    }
    return Requests.received(sends.member()) > 0 ? State.IDLE : State.EITHER;
  }

  /** A new server shows in a small reply or a header, and one with large replies in a header. */
  private static boolean mayAwaitRequest(Participant sends, Awaited.Indexed call) {
    boolean young =
        CallSequence.sends(sends.key())
            && sends.made() < Criteria.STEPS_OF_A_HABIT
            && !Requests.trains(sends.member());
    boolean header = Requests.bytes(call.participant(), call.index()) <= Criteria.BARRIER_BYTES;
    boolean answered =
        sends.made() > 0 && Requests.received(sends.member()) > 0 && Requests.isSource(sends);
    return young && answered || header && (young || Requests.mayBeSentBy(sends));
  }

  /** Whether a small header has come, and the receiver waits for the data that it announced. */
  private static boolean inMidRequest(Participant sends, Awaited.Indexed awaited) {
    return Requests.bytes(sends, sends.made() - 1) <= Criteria.SMALL_BYTES
        && Requests.bytes(awaited.participant(), awaited.index()) > Criteria.SMALL_BYTES;
  }
}

package io.megatrace.diagnose.job;

import io.megatrace.event.Event;
import io.megatrace.state.CallSequence;
import io.megatrace.state.CommState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A communicator, put together from the states of those members that have a log. */
public final class JobCommunicator {
  /** One member's part in it. */
  public record Seat(JobRank member, CommState state) {}

  private final long id;
  private final List<Seat> seats = new ArrayList<>();
  private int size = Event.UNKNOWN;

  JobCommunicator(long id) {
    this.id = id;
  }

  /** Equal on all members. */
  public long id() {
    return id;
  }

  /** The members that have a state of it, by rank. */
  public List<Seat> seats() {
    return seats;
  }

  /** How many members it has, or {@link Event#UNKNOWN}. */
  public int size() {
    return size;
  }

  void add(Seat seat) {
    seats.add(seat);
    size = Math.max(size, seat.state().size());
  }

  /** How many members have no state of it. */
  public int unseated() {
    return Math.max(0, size - seats.size());
  }

  public boolean any(CommState.Trait trait) {
    return seats.stream().anyMatch(seat -> seat.state().has(trait));
  }

  /** Its sequences: one for the collectives, and one for each sender and receiver. */
  List<MatchedSequence> sequences() {
    List<MatchedSequence> sequences = new ArrayList<>(1);
    if (seats.size() < 2 && size < 2) {
      return sequences;
    }
    boolean preloadOnly = any(CommState.Trait.COMPOSITE);
    Map<Integer, Seat> byRank = null;
    List<Integer> collectives = new ArrayList<>(1);
    for (Seat seat : seats) {
      for (CallSequence lane : seat.state().lanes()) {
        if (!CallSequence.collective(lane.key())) {
          byRank = byRank == null ? byRank() : byRank;
          pair(seat, lane.key(), byRank.get(CallSequence.peer(lane.key())), preloadOnly, sequences);
        } else if (!collectives.contains(lane.key())) {
          collectives.add(lane.key());
        }
      }
    }
    for (int key : collectives) {
      MatchedSequence sequence = new MatchedSequence(id, size);
      seats.forEach(seat -> sequence.add(seat, key, comparable(seat, key, preloadOnly)));
      sequences.add(sequence);
    }
    return sequences;
  }

  private void pair(
      Seat seat, int key, Seat peer, boolean preloadOnly, List<MatchedSequence> sequences) {
    int opposite = CallSequence.opposite(key, seat.state().rank());
    boolean paired = peer != null && seat.state().rank() != Event.UNKNOWN;
    if (paired && !CallSequence.sends(key) && peer.state().lane(opposite) != null) {
      return;
    }
    MatchedSequence sequence = new MatchedSequence(id, 2);
    sequence.add(seat, key, comparable(seat, key, preloadOnly));
    if (paired) {
      sequence.add(peer, opposite, comparable(peer, opposite, preloadOnly));
    }
    sequences.add(sequence);
  }

  /** A member with no call at all may have had its first one withheld. */
  private boolean lanesArePreloaded(CommState own) {
    return own.lanes().isEmpty()
        ? seats.stream()
            .limit(Criteria.PARTNERS_ASKED)
            .noneMatch(any -> any.state().bypassesPreload())
        : !own.bypassesPreload();
  }

  private Map<Integer, Seat> byRank() {
    Map<Integer, Seat> byRank = new HashMap<>();
    seats.forEach(seat -> byRank.put(seat.state().rank(), seat));
    return byRank;
  }

  /** Whether a member sees, and counts, the same calls on a sequence as the others. */
  private boolean comparable(Seat seat, int key, boolean preloadOnly) {
    CommState state = seat.state();
    if (seat.member().eventsWithheld() && !lanesArePreloaded(state)) {
      return false;
    }
    if (!CallSequence.collective(key) && state.has(CommState.Trait.UNPAIRED)) {
      return false;
    }
    if (preloadOnly
        && !state.lanes().isEmpty()
        && state.lanes().stream().noneMatch(CallSequence::preloaded)) {
      return false;
    }
    // Without kernel reports, NCCL announces a replay only to ranks that use the network in it.
    boolean everyReplay = state.nodes() == Event.UNKNOWN || state.nodes() >= size;
    boolean plugin = seat.member().state().info().mask() != 0;
    // Where NCCL announces none, the library counts the graph's launches.
    boolean counted = seat.member().state().launches().seen() && (!plugin || state.nodes() == 1);
    return !CallSequence.replays(key)
        || seat.member().state().gpu().seen()
        || counted
        || plugin && everyReplay;
  }
}

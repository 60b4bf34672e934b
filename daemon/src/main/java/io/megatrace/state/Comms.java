package io.megatrace.state;

import io.megatrace.event.Operation;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;

/** A rank's communicators and their lanes, kept within bounds. */
final class Comms {
  static final int MAX_LIVE = 512;
  static final int MAX_ENDED = 32;
  static final int MAX_PEER_LANES = 8192;
  static final int MAX_LANES = MAX_PEER_LANES + 2;

  private static final int COLLECTIVE_DEPTH = 32;

  /** A pipeline has a few peers and keeps much of each; an all-to-all has many and keeps little. */
  private static final int DEEP_PEER_LANES = 16;

  private static final int DEEP = 16;
  private static final int SHALLOW = 2;

  private final LongTable<CommState> table = new LongTable<>();
  private int peerLanes;
  private long forgotten;

  List<CommState> all() {
    return table.values();
  }

  /** How many were dropped while still in use. */
  long forgotten() {
    return forgotten;
  }

  /** The communicator with this id, or null. */
  CommState get(long id) {
    return table.get(id);
  }

  /** The communicator with this id, made up if its creation was not seen. */
  CommState getOrAdd(long id) {
    CommState comm = table.get(id);
    return comm == null ? add(new CommState(id, 0)) : comm;
  }

  /** The communicator that a creation is about. An id can come again once its owner has ended. */
  CommState create(long id) {
    CommState old = table.get(id);
    if (old != null && !old.ended()) {
      return old;
    }
    if (old != null) {
      remove(old);
    }
    return add(new CommState(id, old == null ? 0 : old.generation() + 1));
  }

  /** The lane of an operation, or null if it needs no partner or cannot be paired with one. */
  CallSequence lane(CommState comm, Operation op) {
    boolean peer = op.kind().pointToPoint();
    if (comm.size() == 1 || peer && (op.peer() < 0 || op.peer() == comm.rank())) {
      return null;
    }
    return lane(comm, CallSequence.key(op));
  }

  /** The lane with this key, made if need be; null if there are too many. */
  CallSequence lane(CommState comm, int key) {
    boolean peer = !CallSequence.collective(key);
    CallSequence lane = comm.lanes.get(key);
    if (lane != null) {
      return lane;
    }
    if (peer && peerLanes == MAX_PEER_LANES) {
      comm.mark(CommState.Trait.UNPAIRED);
      return null;
    }
    int depth = peer ? (peerLanes++ < DEEP_PEER_LANES ? DEEP : SHALLOW) : COLLECTIVE_DEPTH;
    lane = new CallSequence(key, depth);
    comm.lanes.add(key, lane);
    return lane;
  }

  private CommState add(CommState comm) {
    long ended = all().stream().filter(CommState::ended).count();
    for (; ended > MAX_ENDED; ended--) {
      remove(stalest(true));
    }
    if (table.size() - ended >= MAX_LIVE) {
      remove(stalest(false));
      forgotten++;
    }
    table.add(comm.id(), comm);
    return comm;
  }

  private CommState stalest(boolean ended) {
    return all().stream()
        .filter(comm -> comm.ended() == ended)
        .min(Comparator.comparingLong(CommState::lastUsed))
        .orElseThrow();
  }

  private void remove(CommState comm) {
    table.remove(comm);
    peerLanes -= peerLanes(comm);
  }

  private static int peerLanes(CommState comm) {
    int count = 0;
    for (CallSequence lane : comm.lanes()) {
      count += CallSequence.collective(lane.key()) ? 0 : 1;
    }
    return count;
  }

  void write(StateOutput out, long origin) {
    out.number(forgotten);
    out.number(table.size());
    all().forEach(comm -> comm.write(out, origin));
  }

  void read(StateInput in, long origin) throws IOException {
    forgotten = in.number();
    for (int left = in.size(MAX_LIVE + MAX_ENDED); left > 0; left--) {
      CommState comm = CommState.read(in, origin);
      table.add(comm.id(), comm);
      peerLanes += peerLanes(comm);
    }
  }
}

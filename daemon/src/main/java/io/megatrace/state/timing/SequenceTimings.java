package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.state.timing.SequenceTiming.Way;
import io.megatrace.state.timing.Timing.Membership;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A rank's communicators and lanes, and which lane each operation is on. */
final class SequenceTimings {
  /** Until a lane has been unused for this long, it does not give its place to a new one. */
  private static final long RETIRED_AFTER = 60_000_000_000L;

  final List<SequenceTiming> all = new ArrayList<>();
  final Map<Long, Membership> comms = new LinkedHashMap<>();

  /** For a replay that begins in mid-run, when the lanes had their first calls. */
  final Map<SequenceTiming.Key, Long> began = new HashMap<>(0);

  /** How many operations found no place. */
  long turnedAway;

  private final Timing.Bounds bounds;
  private final Consumer<SequenceTiming> retired;

  SequenceTimings(Timing.Bounds bounds, Consumer<SequenceTiming> retired) {
    this.bounds = bounds;
    this.retired = retired;
  }

  void accept(CommReady ready) {
    Membership known = comms.get(ready.comm());
    long created =
        known != null && known.created() != 0 ? known.created() : ready.shared() ? ready.time() : 0;
    if (known == null && comms.size() >= 2 * bounds.lanes()) {
      comms.keySet().stream()
          .filter(comm -> all.stream().noneMatch(lane -> lane.comm == comm))
          .findFirst()
          .ifPresent(comms::remove);
    }
    comms.put(ready.comm(), new Membership(ready.size(), ready.rank(), ready.nodes(), created));
  }

  void end(long comm) {
    all.stream().filter(lane -> lane.comm == comm).forEach(lane -> lane.ended = true);
  }

  /** The operation's lane, or null if it has none yet. */
  SequenceTiming find(Operation op) {
    boolean replay = op.is(Operation.REPLAY);
    if (!op.kind().pointToPoint()) {
      return find(op.comm(), SequenceTiming.code(Way.COLLECTIVE, Event.UNKNOWN, replay));
    }
    if (!exchanges(op.comm())) {
      return find(op.comm(), SequenceTiming.code(direction(op), op.peer(), replay));
    }
    return op.kind() == OpKind.RECV
        ? null
        : find(op.comm(), SequenceTiming.code(Way.EXCHANGE, op.peer(), replay));
  }

  private SequenceTiming find(long comm, int code) {
    for (int i = 0; i < all.size(); i++) {
      SequenceTiming lane = all.get(i);
      if (lane.comm == comm && lane.code == code) {
        return lane;
      }
    }
    return null;
  }

  /** A new lane for the operation, or null if there is no room or an exchange stands for it. */
  SequenceTiming open(Operation op) {
    Way way = op.kind().pointToPoint() ? direction(op) : Way.COLLECTIVE;
    if (way != Way.COLLECTIVE && exchanges(op.comm())) {
      if (way == Way.RECEIVE || !toItself(op)) {
        return null;
      }
    }
    boolean exchange = way == Way.SEND && toItself(op);
    int index = all.size() < bounds.lanes() ? all.size() : retire(op, exchange);
    if (index < 0) {
      // What is sent once may be the start of an all-to-all, which needs no lane of its own.
      turnedAway += way == Way.COLLECTIVE || op.sequence() > 0 ? 1 : 0;
      return null;
    }
    int peer = way == Way.COLLECTIVE ? Event.UNKNOWN : op.peer();
    return open(
        new SequenceTiming.Key(
            op.comm(), exchange ? Way.EXCHANGE : way, peer, op.is(Operation.REPLAY)),
        index,
        op);
  }

  /** A new lane in this place. */
  SequenceTiming open(SequenceTiming.Key key, int index, Operation op) {
    SequenceTiming lane = new SequenceTiming(key, bounds.density());
    lane.index = index;
    lane.firstTime = began.getOrDefault(key, op.time());
    lane.guessed = op.is(Operation.GUESSED_COMM);
    if (index == all.size()) {
      all.add(lane);
    } else {
      retired.accept(all.set(index, lane));
    }
    return lane;
  }

  /** The place of the lane that is worth least, or -1 if all are in use. */
  private int retire(Operation op, boolean exchange) {
    SequenceTiming stalest = all.get(0);
    for (int i = 0; i < all.size(); i++) {
      SequenceTiming lane = all.get(i);
      // The first all-to-all opens a lane for each peer that comes before the rank itself.
      boolean leftOver = lane.operations == 1 && !lane.key().way().everyone();
      if (leftOver && (exchange || !op.kind().pointToPoint())) {
        return i;
      }
      stalest =
          (lane.ended != stalest.ended ? lane.ended : lane.lastTime < stalest.lastTime)
              ? lane
              : stalest;
    }
    return stalest.ended || op.time() - stalest.lastTime >= RETIRED_AFTER ? stalest.index : -1;
  }

  boolean sendsToItself(long comm) {
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).comm == comm && all.get(i).sendsToItself) {
        return true;
      }
    }
    return false;
  }

  private boolean exchanges(long comm) {
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).comm == comm && all.get(i).key().way() == Way.EXCHANGE) {
        return true;
      }
    }
    return false;
  }

  private boolean toItself(Operation op) {
    Membership comm = comms.get(op.comm());
    return comm != null && op.peer() != Event.UNKNOWN && comm.rank() == op.peer();
  }

  private static Way direction(Operation op) {
    return op.kind() == OpKind.RECV ? Way.RECEIVE : Way.SEND;
  }

  void write(ByteSink out) {
    out.numbers(turnedAway, comms.size());
    for (Map.Entry<Long, Membership> entry : comms.entrySet()) {
      out.bigEndian(entry.getKey());
      Membership comm = entry.getValue();
      out.numbers(comm.size(), comm.rank(), comm.nodes(), comm.created());
    }
    out.number(all.size());
    for (SequenceTiming lane : all) {
      lane.write(out);
    }
  }

  void read(ByteSource in, long version) throws IOException {
    turnedAway = in.number();
    for (int left = in.upTo(2 * bounds.lanes()); left > 0; left--) {
      comms.put(
          in.bigEndian(),
          new Membership((int) in.number(), (int) in.number(), (int) in.number(), in.number()));
    }
    for (int left = in.upTo(bounds.lanes()); left > 0; left--) {
      SequenceTiming lane = SequenceTiming.read(in, bounds.density(), version);
      lane.index = all.size();
      all.add(lane);
    }
  }
}

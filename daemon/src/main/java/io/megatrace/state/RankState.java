package io.megatrace.state;

import io.megatrace.event.CommReady;
import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One rank's events, folded into a bounded form. It is not thread-safe. */
public final class RankState implements Consumer<Event> {
  private static final int MAX_COMMS = 256;

  private final Timing timing;
  private final Map<Long, Integer> sizes = new HashMap<>();
  private RankInfo info;
  private RankEnd end;
  private Operation last;
  private long operations;
  private long bytes;
  private long lostRecords;
  private long lostOperations;

  /** The state of a rank that has done nothing yet. */
  public RankState() {
    this(new Timing());
  }

  /** The same, with arrival times kept in {@code timing}. */
  public RankState(Timing timing) {
    this.timing = timing;
  }

  /** Folds in the rank's next event. */
  @Override
  public void accept(Event event) {
    timing.accept(event);
    if (event instanceof Operation op && !op.captured()) {
      last = op;
      operations++;
      bytes += op.count() * DataTypes.size(op.dataType());
    } else if (event instanceof RankInfo latest) {
      info = latest;
    } else if (event instanceof RankEnd gone) {
      end = gone;
    } else if (event instanceof CommReady ready && sizes.size() < MAX_COMMS) {
      sizes.put(ready.comm(), ready.size());
    } else if (event instanceof Loss loss) {
      lostRecords += loss.records();
      lostOperations += loss.operations();
    }
  }

  /** Who it is; null before the first event. */
  public RankInfo info() {
    return info;
  }

  /** How the process ended, if it has. */
  public Optional<RankEnd> end() {
    return Optional.ofNullable(end);
  }

  /** The newest operation that was not a capture. */
  public Optional<Operation> lastOperation() {
    return Optional.ofNullable(last);
  }

  /** When it last made a call or its GPU last moved on; at first, when it began to record. */
  public long lastProgress() {
    return last == null ? info.time() : last.time();
  }

  /** How many operations were seen. */
  public long operations() {
    return operations;
  }

  /** The sum of their counts times their element sizes. */
  public long bytes() {
    return bytes;
  }

  /** How many records were lost. */
  public long lostRecords() {
    return lostRecords;
  }

  /** How many of those were operations. */
  public long lostOperations() {
    return lostOperations;
  }

  /** How many ranks one of its communicators has, or {@link Event#UNKNOWN}. */
  public int commSize(long comm) {
    return sizes.getOrDefault(comm, Event.UNKNOWN);
  }

  /** Its arrival times. */
  public Timing timing() {
    return timing;
  }

  void write(StateOutput out) throws IOException {
    timing.write(out.data());
    EventCodec.write(out, info);
    EventCodec.write(out, end);
    EventCodec.write(out, last);
    out.number(operations);
    out.number(bytes);
    out.number(lostRecords);
    out.number(lostOperations);
    out.number(sizes.size());
    sizes.forEach(
        (comm, size) -> {
          out.bits(comm);
          out.number(size);
        });
  }

  static RankState read(StateInput in) throws IOException {
    RankState state = new RankState(Timing.read(in.data()));
    state.info = EventCodec.readInfo(in);
    state.end = EventCodec.readEnd(in);
    state.last = EventCodec.readOperation(in);
    state.operations = in.number();
    state.bytes = in.number();
    state.lostRecords = in.number();
    state.lostOperations = in.number();
    for (int left = in.size(MAX_COMMS); left > 0; left--) {
      state.sizes.put(in.bits(), in.integer());
    }
    return state;
  }
}

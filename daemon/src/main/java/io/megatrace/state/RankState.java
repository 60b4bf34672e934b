package io.megatrace.state;

import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.evidence.Readings;
import io.megatrace.record.Column;
import io.megatrace.record.DetailKind;
import io.megatrace.record.EventBatch;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * One rank's events, folded into a bounded form: all that a diagnosis needs, however long the job
 * has run. Times are on the clock of the rank's host. It is not thread-safe.
 */
public final class RankState implements Consumer<Event> {
  /** Up to about this many communicators each have their own table of newest calls. */
  private static final int SHELVED_COMMS = 32;

  final Comms comms = new Comms();
  private final Timing timing;
  private final Gpu gpu;
  private final Launches launches;
  private final OpenCalls host = new OpenCalls();
  private final OpenTransfers transfers = new OpenTransfers();
  private final Annotations annotations = new Annotations();
  private final Totals totals = new Totals();
  private volatile Readings readings = Readings.NONE;
  private RankInfo info;
  private volatile RankInfo renumbered;
  private RankEnd end;
  private Operation last;
  private long groupTime;
  private long lastCall;
  private long lastSuccess;
  private long lostRecords;
  private long lostOperations;

  /** How many losses may have hidden a rank's newest calls. */
  private long losses;

  private long lossesAtLastCall;

  /** The state of a rank that has done nothing yet. */
  public RankState() {
    this(new Timing());
  }

  /** The same, with arrival times kept in {@code timing}. */
  public RankState(Timing timing) {
    this.timing = timing;
    gpu = new Gpu(comms, timing);
    launches = new Launches(comms, timing);
  }

  /** Folds in the rank's next event. */
  @Override
  public void accept(Event event) {
    if (event instanceof SpanStop stop) {
      stopped(stop.id(), stop.time());
    } else if (event instanceof Operation op) {
      enqueued(op);
    } else {
      timing.accept(event);
      gpu.accept(event);
      launches.accept(event);
      fold(event);
    }
  }

  /** Folds in the rank's next events. */
  public void fold(EventBatch batch) {
    for (int row = 0; row < batch.size(); row++) {
      switch (batch.type(row)) {
        case EventBatch.OPERATION -> enqueued(batch.operation(row));
        case EventBatch.SPAN_START -> started(batch, row);
        case EventBatch.SPAN_STOP ->
            stopped(batch.get(row, Column.ID), batch.get(row, Column.TIME));
        default -> accept(batch.event(row));
      }
    }
  }

  /** Folds all but times and kernels, which a search for an old call has no use for. */
  void fold(Event event) {
    if (event instanceof Return done) {
      lastSuccess = host.leave(done, comms, lastSuccess) ? done.time() : lastSuccess;
    } else if (event instanceof SpanStart span) {
      started(span);
    } else if (event instanceof SpanStop stop) {
      stopped(stop.id(), stop.time());
    } else if (event instanceof SpanState state) {
      transfers.state(state);
    } else if (event instanceof Call call) {
      host.enter(call, comms);
    } else if (event instanceof Operation op) {
      called(op);
    } else if (event instanceof MarkBegin mark) {
      annotations.begin(mark);
    } else if (event instanceof MarkMeta meta) {
      annotations.meta(meta);
    } else if (event instanceof MarkEnd mark) {
      annotations.end(mark.id());
    } else {
      foldRare(event);
    }
  }

  private void foldRare(Event event) {
    if (event instanceof RankInfo latest) {
      info = latest;
      renumbered = null;
      lastCall = Math.max(lastCall, latest.time());
    } else if (event instanceof RankEnd gone) {
      end = gone;
    } else if (event instanceof CommBegin begin) {
      begun(begin);
    } else if (event instanceof CommReady ready) {
      comms.create(ready.comm()).ready(ready);
      host.created(ready.comm());
      lastCall = Math.max(lastCall, ready.time());
    } else if (event instanceof CommEnd ended && comms.get(ended.comm()) != null) {
      comms.get(ended.comm()).finish(ended);
    } else if (event instanceof AsyncError error) {
      host.failed(error, lastSuccess);
    } else if (event instanceof Loss loss) {
      lost(loss);
    }
  }

  private void stopped(long span, long time) {
    timing.stopped(span, time);
    gpu.stopped(span, time);
    host.stop(span);
    transfers.stop(span, time);
  }

  private void enqueued(Operation op) {
    timing.accept(op);
    long index = called(op);
    gpu.called(op, index, groupTime);
    launches.called(op, index, groupTime);
  }

  /** Returns the operation's index in its lane, or -1. */
  private long called(Operation op) {
    CommState comm = comms.getOrAdd(op.comm());
    comm.use(op);
    host.created(op.comm());
    lastCall = Math.max(lastCall, op.time());
    if (op.captured()) {
      host.enter(op, null);
      return -1;
    }
    if (last == null || op.group() == 0 || op.group() != last.group()) {
      groupTime = op.time();
    }
    last = op;
    totals.add(op);
    CallSequence lane = comms.lane(comm, op);
    host.enter(op, lane);
    lossesAtLastCall = losses;
    if (op.is(Operation.RECOVERED)) {
      comm.lostCalls(losses);
    }
    return lane == null ? -1 : lane.add(op, groupTime, losses);
  }

  /** The spans that every call brings say little, and are not worth an object each. */
  private void started(EventBatch batch, int row) {
    long comm = batch.get(row, Column.COMM);
    long operation = batch.get(row, Column.OPERATION_ID);
    if (batch.starts(row, SpanType.GROUP_API)) {
      int thread = batch.integer(row, Column.THREAD);
      host.enterGroup(thread, batch.get(row, Column.ID), batch.get(row, Column.TIME), comm);
    } else if (!gpu.asked() && batch.get(row, Column.DETAIL_KIND) == DetailKind.COLL.ordinal()) {
      tune(comm, operation, batch.plan(row).algorithm(), batch.plan(row).protocol());
    } else if (!repeatsOperation(batch, row)) {
      accept(batch.event(row));
    }
  }

  private boolean repeatsOperation(EventBatch batch, int row) {
    return batch.starts(row, SpanType.COLL_API)
        || batch.starts(row, SpanType.P2P_API) && batch.get(row, Column.OPERATION_ID) != 0
        || batch.starts(row, SpanType.P2P) && !gpu.asked();
  }

  private void started(SpanStart span) {
    if (span.detail() instanceof SpanDetail.Coll coll) {
      tune(span.comm(), span.operation(), coll.algorithm(), coll.protocol());
    } else if (span.type() == SpanType.GROUP_API) {
      host.enterGroup(span.thread(), span.id(), span.time(), span.comm());
    } else if (span.type() == SpanType.P2P_API) {
      if (span.operation() == 0 && span.detail() instanceof SpanDetail.Api api && !api.captured()) {
        host.unaddressed(span, api);
        lastCall = Math.max(lastCall, span.time());
      }
    } else {
      transfers.start(span);
    }
  }

  private void tune(long commId, long operation, String algorithm, String protocol) {
    CommState comm = comms.get(commId);
    CallSequence lane = comm == null ? null : comm.lane(CallSequence.COLLECTIVES);
    if (lane != null && operation != 0) {
      lane.tune(operation, algorithm, protocol);
    }
  }

  private void begun(CommBegin begin) {
    if (begin.comm() != 0) {
      comms.create(begin.comm()).begin(begin);
    }
    CommState parent = comms.get(begin.parent());
    if (parent != null) {
      parent.split(begin.ordinal());
    }
    host.begin(begin);
    lastCall = Math.max(lastCall, begin.time());
  }

  private void lost(Loss loss) {
    lostRecords += loss.records();
    lostOperations += loss.operations();
    boolean callsIntact = !loss.mayHideCalls();
    losses += callsIntact ? 0 : 1;
    // A full ring leaves each communicator's newest calls, so one with none recovered lost none.
    if (!callsIntact && (loss.cause() != Loss.Cause.RING_FULL || comms().size() > SHELVED_COMMS)) {
      comms().forEach(comm -> comm.lostCalls(losses));
    }
    host.forget();
    transfers.forget();
    annotations.forget();
  }

  /**
   * Takes a count of one {@link CallSequence}, from a source that may know it without the calls. It
   * comes after the rank's last event, and says that no newer call was lost.
   *
   * @param time by when the last was called
   */
  public void count(long comm, int key, long called, long finished, long time) {
    CommState state = comms.getOrAdd(comm);
    CallSequence sequence = state.size() == 1 ? null : comms.lane(state, key);
    if (sequence != null) {
      sequence.count(called, finished, time, losses);
    }
    lossesAtLastCall = losses;
  }

  /** Who it is; null before the first event. */
  public RankInfo info() {
    RankInfo other = renumbered;
    return other == null ? info : other;
  }

  /** The same, with the number that it has in its own log. */
  public RankInfo recordedInfo() {
    return info;
  }

  /** Sets the number under which it is judged and shown. That is never saved. */
  public void renumber(int rank, int worldSize) {
    boolean own = rank == info.rank() && worldSize == info.worldSize();
    renumbered = own ? null : info.withRank(rank, worldSize);
  }

  /** How the process ended, if it has. */
  public Optional<RankEnd> end() {
    return Optional.ofNullable(end);
  }

  /** The newest operation that was not a capture. */
  public Optional<Operation> lastOperation() {
    return Optional.ofNullable(last);
  }

  /** When it last called an operation, or began or ended the creation of a communicator. */
  public long lastCall() {
    return lastCall;
  }

  /** When it last made a call or its GPU last moved on; at first, when it began to record. */
  public long lastProgress() {
    return Math.max(lastCall, Math.max(gpuMovedAt(), transfers.lastMoved()));
  }

  /** When its GPU was last seen to begin or end an operation, or 0. */
  public long gpuMovedAt() {
    return Math.max(gpu.lastReport(), launches.movedAt());
  }

  /** When an operation last returned without an error, or 0. */
  public long lastSuccess() {
    return lastSuccess;
  }

  /** How many operations were seen. */
  public long operations() {
    return totals.calls();
  }

  /** The sum of their counts times their element sizes. */
  public long bytes() {
    return totals.bytes();
  }

  /** Operations a second over the last few seconds before {@code now}. */
  public double callsPerSecond(long now) {
    return totals.callsPerSecond(now);
  }

  /** Bytes a second over the last few seconds before {@code now}. */
  public double bytesPerSecond(long now) {
    return totals.bytesPerSecond(now);
  }

  /** How many records were lost. */
  public long lostRecords() {
    return lostRecords;
  }

  /** How many of those were operations. */
  public long lostOperations() {
    return lostOperations;
  }

  /** Whether a loss may hide the newest calls of a lane; null stands for one with no call seen. */
  public boolean mayLack(CommState comm, CallSequence lane) {
    return lossesAtLastCall < losses || comm.mayLack(lane);
  }

  /** Its communicators: those in use, and the last few that ended. */
  public List<CommState> comms() {
    return comms.all();
  }

  /** How many communicators were dropped while still in use, because there were too many. */
  public long forgottenComms() {
    return comms.forgotten();
  }

  /** How many ranks one of its communicators has, or {@link Event#UNKNOWN}. */
  public int commSize(long comm) {
    CommState state = comms.get(comm);
    return state == null ? Event.UNKNOWN : state.size();
  }

  /** Where its threads are. */
  public OpenCalls host() {
    return host;
  }

  /** Where its GPU is, by the marks on its streams. */
  public Launches launches() {
    return launches;
  }

  /** Where its GPU is, by NCCL's reports on its kernels. */
  public Gpu gpu() {
    return gpu;
  }

  /** Where its network transfers are. */
  public OpenTransfers transfers() {
    return transfers;
  }

  /** Where the application says that it is. */
  public Annotations annotations() {
    return annotations;
  }

  /** Its arrival times. */
  public Timing timing() {
    return timing;
  }

  /** What was seen of it from outside. This comes from no event. */
  public Readings readings() {
    return readings;
  }

  /** Replaces its readings. Other threads may be reading the state meanwhile. */
  public void keep(Readings latest) {
    readings = latest;
  }

  void write(StateOutput out) throws IOException {
    timing.write(out);
    EventCodec.write(out, info);
    EventCodec.write(out, end);
    out.flag(last != null);
    if (last != null) {
      EventCodec.write(out, last, null);
    }
    out.number(lastCall);
    out.number(groupTime - lastCall);
    out.number(lastSuccess - lastCall);
    out.number(lostRecords);
    out.number(lostOperations);
    out.number(losses);
    out.number(lossesAtLastCall);
    totals.write(out);
    comms.write(out, lastCall);
    host.write(out, lastCall);
    gpu.write(out);
    transfers.write(out);
    annotations.write(out, lastCall);
    launches.write(out);
  }

  static RankState read(StateInput in, long lookedAt) throws IOException {
    RankState state = new RankState(Timing.read(in));
    state.info = EventCodec.readInfo(in);
    state.timing.accept(state.info);
    state.end = EventCodec.readEnd(in);
    state.last = in.flag() ? EventCodec.readOperation(in, null) : null;
    state.lastCall = in.number();
    state.groupTime = state.lastCall + in.number();
    state.lastSuccess = state.lastCall + in.number();
    state.lostRecords = in.number();
    state.lostOperations = in.number();
    state.losses = in.number();
    state.lossesAtLastCall = in.number();
    state.totals.read(in);
    state.comms.read(in, state.lastCall);
    state.host.read(in, state.lastCall);
    state.gpu.read(in);
    state.transfers.read(in);
    state.annotations.read(in, state.lastCall);
    if (in.version() >= 2) {
      state.launches.read(in, lookedAt);
    }
    return state;
  }
}

package io.megatrace.simulate;

import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.simulate.Action.Launch;
import io.megatrace.simulate.Action.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;

/**
 * Turns what a rank does into the events that the library records, through both doors. Spans that
 * only enclose others (Group, GroupApi and the API spans) are left out.
 */
final class Recorder {
  private static final int THREAD = 100;
  private static final int PROXY_THREAD = 101;
  private static final int INVALID_ARGUMENT = 4;
  private static final int SEND_WAIT = 9;
  private static final int IN_PROGRESS = 19;

  /** In the place of a peer, it counts a communicator's replays apart from its calls. */
  private static final int REPLAYS = -2;

  /** One operation on its way from the call to the end of its kernel. */
  static final class Entry {
    Op op;
    long id;
    long sequence;
    long span;
    long kernel;
    long send;
    long receive;
    long started;
    MarkWatcher.Marked marked;
  }

  private record Counter(long comm, OpKind kind, int peer) {}

  private final JobSpec job;
  private final int rank;
  private final Comm world;
  private final Scheduler scheduler;
  private final Consumer<Event> sink;
  private final long clock;
  private final long gpuClock;
  private final MarkWatcher watcher;
  private final int lossFrom;
  private final int lossTo;
  private final Map<Counter, Long> counters = new HashMap<>();

  /** The times of the last kernel on each communicator that has had an all-to-all. */
  private final Map<Comm, long[]> staleTimers = new HashMap<>();

  private long nextId = 1;
  private long groupEnd;
  private boolean introduced;
  private boolean losing;
  private boolean ended;
  private long lostRecords;
  private long lostOperations;

  Recorder(JobSpec job, int rank, Comm world, Scheduler scheduler, Consumer<Event> sink) {
    this.job = job;
    this.rank = rank;
    this.world = world;
    this.scheduler = scheduler;
    this.sink = sink;
    clock = job.clockOffset(rank);
    watcher = new MarkWatcher(job, rank, scheduler, this::emit);
    SplittableRandom random = job.random("recorder", rank);
    gpuClock = clock + random.nextLong(20_000, 400_000);
    // Losses end before the middle of the run, where hangs are planted.
    lossFrom = random.nextDouble() < job.lossChance ? random.nextInt(1, job.steps / 4 + 2) : -2;
    lossTo = lossFrom + random.nextInt(1, job.steps / 8 + 2);
  }

  void beginStep(int step) {
    if (losing && (step == lossTo || step == job.steps)) {
      losing = false;
      emit(new Loss(now(), lostRecords, lostOperations, Loss.Cause.RING_FULL));
    }
    losing |= lossFrom > 0 && step == lossFrom && step < job.steps;
  }

  long beginInit(Comm comm) {
    if (!introduced) {
      introduced = true;
      introduce();
    }
    long call = nextId++;
    List<Long> arguments =
        List.of(0x7000L, (long) comm.size(), comm.id(), (long) comm.indexOf(rank));
    emit(new Call(now(), call, THREAD, "ncclCommInitRank", "pihi", arguments, 0));
    emit(
        new CommBegin(
            now(), call, comm.id(), CommBegin.How.INIT, 0, 0, comm.size(), comm.indexOf(rank)));
    return call;
  }

  private void introduce() {
    int host = job.host(rank);
    emit(
        new RankInfo(
            now(),
            job.random("process", rank).nextLong(),
            0,
            rank,
            job.ranks(),
            true,
            world.id(),
            "node" + host,
            "10.0." + host / 256 + "." + host % 256,
            4000 + rank,
            String.format("0000:%02x:00.0", 0x18 + rank % job.ranksPerHost),
            String.format("GPU-%08x", rank),
            job.detail.mask));
    if (marks()) {
      emit(new GpuStatus(now(), GpuStatus.Sight.SEEN, 0));
    }
  }

  private boolean marks() {
    return job.detail != JobSpec.Detail.CALLS;
  }

  /** Nothing more will happen, and the job is looked at then. */
  void standStill(long until) {
    watcher.standStill(until);
  }

  void endInit(Comm comm, long call) {
    emit(
        new CommReady(
            now(),
            comm.id(),
            comm.size(),
            comm.indexOf(rank),
            comm.hosts(),
            comm.id(),
            handle(comm),
            "",
            true));
    emit(new Return(now(), call, 0));
  }

  void destroy(Comm comm) {
    watcher.poll();
    long call = nextId++;
    emit(new Call(now(), call, THREAD, "ncclCommDestroy", "c", List.of(handle(comm)), comm.id()));
    emit(new CommEnd(now(), comm.id(), CommEnd.How.DESTROY));
    emit(new CommEnd(now(), comm.id(), CommEnd.How.FREED));
    emit(new Return(now(), call, 0));
  }

  void end(RankEnd.How how, int status) {
    if (introduced) {
      emit(new RankEnd(now(), how, status));
    }
    ended = true;
  }

  void refuse(Comm comm, Op op) {
    emit(new Return(now(), operation(comm, op, false, 0, false).id, INVALID_ARGUMENT));
  }

  /** The calls up to the one that launches. */
  List<Entry> enter(Launch launch) {
    if (launch.collective()) {
      return List.of(
          operation(launch.comm(), launch.ops().get(0), launch.side(), 0, launch.comm().graphed()));
    }
    long group = nextId++;
    emit(new Call(now(), group, THREAD, Call.GROUP_START, "", List.of(), 0));
    emit(new Return(now(), group, 0));
    List<Entry> entries = new ArrayList<>();
    for (Op op : launch.ops()) {
      Entry entry = operation(launch.comm(), op, false, group, false);
      emit(new Return(now(), entry.id, 0));
      entries.add(entry);
    }
    groupEnd = nextId++;
    emit(new Call(now(), groupEnd, THREAD, Call.GROUP_END, "", List.of(), 0));
    return entries;
  }

  private Entry operation(Comm comm, Op op, boolean side, long group, boolean replay) {
    Entry entry = new Entry();
    entry.op = op;
    entry.id = nextId++;
    entry.sequence =
        count(comm, op.kind().pointToPoint() ? op.kind() : null, replay ? REPLAYS : op.peer());
    emit(
        new Operation(
            now(),
            entry.id,
            THREAD,
            comm.id(),
            op.kind(),
            entry.sequence,
            entry.sequence,
            op.count(),
            op.dataType(),
            op.reduction(),
            peer(comm, op),
            side ? 0x5500 : 0,
            0x7f00_0000L,
            0x7f80_0000L,
            group,
            Operation.PRELOAD | (replay ? Operation.REPLAY : 0)));
    return entry;
  }

  /** The launching call returns. */
  void enqueued(Launch launch, List<Entry> entries) {
    Comm comm = launch.comm();
    for (Entry entry : comm.graphed() ? List.<Entry>of() : entries) {
      Op op = entry.op;
      boolean pair = op.kind().pointToPoint() || op.kind() == OpKind.ALL_TO_ALL;
      entry.span = nextId++;
      emit(
          new SpanStart(
              now(),
              entry.span,
              0,
              THREAD,
              pair ? SpanType.P2P : SpanType.COLL,
              comm.id(),
              entry.id,
              detail(comm, op)));
      emit(new SpanStop(now(), entry.span));
      if (op.kind() == OpKind.ALL_TO_ALL) {
        staleTimers.putIfAbsent(comm, new long[2]);
      }
      long[] stale = staleTimers.get(comm);
      if (stale != null && stale[0] != 0) {
        startKernel(comm, entry, stale[0]);
        stopKernel(entry, stale[1]);
      }
    }
    if (marks()) {
      entries.get(0).marked =
          watcher.launched(comm, entries.get(0).id, entries.get(entries.size() - 1).id);
    }
    if (!comm.graphed()) {
      emit(new Return(now(), launch.collective() ? entries.get(0).id : groupEnd, 0));
    }
  }

  /** The GPU has begun the graph that an operation is part of. */
  void graphStarted(Entry entry) {
    watcher.reached(entry.marked);
  }

  private SpanDetail detail(Comm comm, Op op) {
    if (op.kind() == OpKind.ALL_TO_ALL) {
      return new SpanDetail.P2p(
          OpKind.SEND,
          0x7f00_0000L,
          op.count(),
          op.dataType(),
          comm.indexOf(comm.neighbour(rank, 1)),
          1);
    }
    if (op.kind().pointToPoint()) {
      return new SpanDetail.P2p(
          op.kind(), 0x7f00_0000L, op.count(), op.dataType(), peer(comm, op), 1);
    }
    boolean inBytes = op.kind() == OpKind.ALL_GATHER;
    return new SpanDetail.Coll(
        op.kind(),
        count(comm, op.kind(), -1),
        0x7f00_0000L,
        0x7f80_0000L,
        inBytes ? op.bytes() : op.count(),
        inBytes ? 0 : op.dataType(),
        0,
        1,
        16,
        "RING",
        op.bytes() < 1 << 16 ? "LL" : "SIMPLE");
  }

  void kernelStarted(Comm comm, Entry entry) {
    if (entry.marked != null) {
      watcher.reached(entry.marked);
    }
    entry.started = scheduler.now() + gpuClock;
    if (entry.kernel == 0) {
      startKernel(comm, entry, entry.started);
    }
    OpKind kind = entry.op.kind();
    if (kind != OpKind.RECV) {
      entry.send =
          startProxy(
              comm, entry, kind == OpKind.SEND ? entry.op.peer() : comm.neighbour(rank, 1), true);
    }
    if (kind != OpKind.SEND) {
      entry.receive =
          startProxy(
              comm, entry, kind == OpKind.RECV ? entry.op.peer() : comm.neighbour(rank, -1), false);
    }
  }

  /** The operation's bytes have moved; one step stands for all that the proxy sent. */
  void transferred(Comm comm, Entry entry, double nanosAByte) {
    if (entry.send != 0) {
      long bytes = Math.min(Fabric.volume(comm, entry.op), 512 << 10);
      long posted = now() - 5_000 - (long) (bytes * nanosAByte);
      long step = nextId++;
      emit(
          new SpanStart(
              posted,
              step,
              entry.send,
              PROXY_THREAD,
              SpanType.PROXY_STEP,
              comm.id(),
              0,
              new SpanDetail.ProxyStep(0)));
      emit(new SpanState(posted, step, SEND_WAIT, bytes));
      emit(new SpanStop(now(), step));
      emit(new SpanStop(now(), entry.send));
    }
    if (entry.receive != 0) {
      emit(new SpanStop(now(), entry.receive));
    }
  }

  void kernelEnded(Comm comm, Entry entry) {
    if (entry.marked != null) {
      watcher.ended(entry.marked);
    }
    long timer = scheduler.now() + gpuClock;
    if (entry.kernel > 0) {
      stopKernel(entry, timer);
    }
    staleTimers.computeIfPresent(comm, (key, old) -> new long[] {entry.started, timer});
  }

  private void startKernel(Comm comm, Entry entry, long timer) {
    if (job.detail.kernels()) {
      entry.kernel = nextId++;
      emit(
          new SpanStart(
              now(),
              entry.kernel,
              entry.span,
              PROXY_THREAD,
              SpanType.KERNEL_CH,
              comm.id(),
              entry.id,
              new SpanDetail.KernelCh(0, timer)));
    }
  }

  private void stopKernel(Entry entry, long timer) {
    if (entry.kernel > 0) {
      emit(new SpanState(now(), entry.kernel, SpanState.KERNEL_CH_STOP, timer));
      emit(new SpanStop(now(), entry.kernel));
      entry.kernel = -1;
    }
  }

  private long startProxy(Comm comm, Entry entry, int peer, boolean send) {
    if (job.detail != JobSpec.Detail.NETWORK || job.host(peer) == job.host(rank)) {
      return 0;
    }
    long id = nextId++;
    SpanDetail detail =
        new SpanDetail.ProxyOp(4000 + rank, 0, comm.indexOf(peer), 1, 512 << 10, send);
    emit(
        new SpanStart(
            now(), id, entry.span, PROXY_THREAD, SpanType.PROXY_OP, comm.id(), entry.id, detail));
    emit(new SpanState(now(), id, IN_PROGRESS, 0));
    return id;
  }

  private long count(Comm comm, OpKind kind, int peer) {
    return counters.merge(new Counter(comm.id(), kind, peer), 1L, Long::sum) - 1;
  }

  private static int peer(Comm comm, Op op) {
    return op.peer() < 0 ? Event.UNKNOWN : comm.indexOf(op.peer());
  }

  private static long handle(Comm comm) {
    return 0x5600_0000_0000L | comm.id() & 0xffff_fff0L;
  }

  private long now() {
    return scheduler.now() + clock;
  }

  private void emit(Event event) {
    if (losing) {
      lostRecords++;
      lostOperations += event instanceof Operation ? 1 : 0;
    } else if (!ended) {
      sink.accept(event);
    }
  }
}

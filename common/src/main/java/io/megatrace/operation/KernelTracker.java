package io.megatrace.operation;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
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
import io.megatrace.operation.OpenOperation.PartCounts;
import io.megatrace.operation.Task.Part;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Follows one rank's operations through the GPU, by NCCL's KernelCh reports.
 *
 * <p>Give it every event. While an operation is open, {@link #kernel} says how far it has got. When
 * nothing more can be learnt of it, the listener hears of it once and the tracker forgets it. If
 * the rank does not record kernels, the tracker holds no operation and the listener hears nothing.
 * {@link Channel} and {@link Counting} explain the stale reports, and docs/gpu-time.md all the
 * rules.
 */
public final class KernelTracker {
  /** The most operations, tasks and channel parts held. Past it, some become unknown. */
  static final int CAPACITY = 1 << 16;

  static final int MAX_COMMUNICATORS = 4096;

  private static final int MAX_UNCONFIRMED = 1024;

  /** A stuck operation is among the oldest, so that many are the last to be given up. */
  private static final int KEPT_OLDEST = 256;

  /** The proxy reports a kernel's channels well within this time of each other. */
  private static final long QUIET = 1_000_000_000L;

  private static final long PROOF_WAIT = 30 * QUIET;

  /** A kernel this long cannot seem to have been watched from start to end by chance. */
  private static final long WATCHABLE = 200_000;

  /** Hears the last word on each operation. */
  @FunctionalInterface
  public interface Listener {
    /** The kernel is unfinished if the communicator or the process ended first. */
    void settled(long operation, long comm, Kernel kernel);
  }

  final LongMap<OpenOperation> operations = new LongMap<>();
  final LongMap<TrackedCommunicator> communicators = new LongMap<>();
  final LongMap<Task> tasks = new LongMap<>();
  final LongMap<Part> reports = new LongMap<>();
  final GpuClock clock = new GpuClock();
  boolean enabled;
  boolean reporting;
  Counting counting = Counting.UNRECORDED;

  /** Whether a broadcast has had a Coll span. Then all have: it is a setting of the process. */
  boolean reportsBroadcasts;

  boolean lossSeen;
  long sweptAt;

  /** An upper bound of what is held, made exact by each sweep. */
  int held;

  private final TaskLauncher launcher = new TaskLauncher(this);
  private Listener listener;

  /** Takes the rank's next event, and tells {@code listener} of the operations that it settles. */
  public void accept(Event event, Listener listener) {
    this.listener = listener;
    if (event instanceof RankInfo info) {
      identified(info);
    } else if (event instanceof CommReady ready) {
      ready(ready);
    } else if (event instanceof CommEnd end) {
      end(end);
    } else if (enabled) {
      follow(event);
      sweepIfDue(event.time());
    }
  }

  /** Takes a {@link SpanStop} without its object. */
  public void stopped(long span, long time, Listener listener) {
    if (enabled) {
      this.listener = listener;
      ended(span, time, 0);
      sweepIfDue(time);
    }
  }

  private void sweepIfDue(long now) {
    if (held > CAPACITY || Math.abs(now - sweptAt) > QUIET) {
      sweep(now);
    }
  }

  /** Settles every open operation as it stands, for a stream that has no {@link RankEnd}. */
  public void finish(Listener listener) {
    this.listener = listener;
    settleIf(operation -> true);
  }

  /** How far an open operation has got; {@link Kernel#UNKNOWN} for any other id. */
  public Kernel kernel(long operation) {
    OpenOperation open = operations.get(operation);
    return open == null ? Kernel.UNKNOWN : kernel(open, tally(open));
  }

  /** Whether the operation has yet to be settled. */
  public boolean isOpen(long operation) {
    return enabled && operations.containsKey(operation);
  }

  /** Whether the rank asked NCCL for kernel reports. */
  public boolean enabled() {
    return enabled;
  }

  /** Whether any report has come. NCCL before 2.26 makes none, so all its work looks queued. */
  public boolean reporting() {
    return reporting;
  }

  /** Whether some kernel of the communicator has begun and not ended, even if not known which. */
  public boolean busy(long comm) {
    for (Part part : reports.values()) {
      OpenOperation open = operations.get(part.task.operation);
      if (open != null && open.comm == comm && !open.doubtful) {
        return true;
      }
    }
    return false;
  }

  /** Saves all that it knows. */
  public void write(DataOutput out) throws IOException {
    TrackerCodec.write(this, out);
  }

  /** A tracker that goes on exactly as the saved one would have. */
  public static KernelTracker read(DataInput in) throws IOException {
    return TrackerCodec.read(in);
  }

  private void follow(Event event) {
    if (event instanceof SpanStart span) {
      if (span.detail() instanceof SpanDetail.KernelCh report) {
        started(span, report);
      } else if (span.detail() instanceof SpanDetail.Coll coll) {
        launcher.launchColl(span, coll);
      } else if (span.detail() instanceof SpanDetail.P2p p2p) {
        launcher.launchP2p(span, p2p);
      }
    } else if (event instanceof SpanStop stop) {
      ended(stop.id(), stop.time(), 0);
    } else if (event instanceof SpanState state) {
      if (state.state() == SpanState.KERNEL_CH_STOP) {
        ended(state.id(), state.time(), state.value());
      }
    } else if (event instanceof Operation operation) {
      called(operation);
    } else if (event instanceof Return result && result.failed()) {
      failed(result.id());
    } else if (event instanceof Loss loss) {
      lost(loss);
    } else if (event instanceof RankEnd) {
      settleIf(operation -> true);
    }
  }

  private void identified(RankInfo info) {
    enabled |= info.records(SpanType.KERNEL_CH);
    if (Counting.of(info) != Counting.UNRECORDED) {
      counting = Counting.of(info);
    }
    if (counting == Counting.WITHHELD) {
      // The change is noticed late, so what is open may have been launched after it.
      operations.values().forEach(open -> settle(open, Kernel.UNKNOWN));
    }
  }

  private void ready(CommReady ready) {
    TrackedCommunicator comm = communicator(ready.comm());
    comm.size = ready.size();
    comm.rank = ready.rank();
    comm.nodes = ready.nodes();
  }

  private void end(CommEnd end) {
    // An abort makes stuck kernels return, and they report an end like any other.
    boolean cutShort = end.how() == CommEnd.How.ABORT || end.how() == CommEnd.How.REVOKE;
    if (cutShort || end.how() == CommEnd.How.FREED) {
      settleIf(operation -> operation.comm == end.comm());
    }
    if (end.how() == CommEnd.How.FREED || !enabled && end.how() != CommEnd.How.FINALIZE) {
      communicators.remove(end.comm());
    }
  }

  TrackedCommunicator communicator(long id) {
    TrackedCommunicator comm = communicators.get(id);
    if (comm == null) {
      if (communicators.size() >= MAX_COMMUNICATORS) {
        long oldest = communicators.keys()[0];
        settleIf(operation -> operation.comm == oldest);
        communicators.remove(oldest);
        lossSeen = true;
      }
      comm = new TrackedCommunicator();
      communicators.put(id, comm);
    }
    return comm;
  }

  private void called(Operation call) {
    TrackedCommunicator comm = communicator(call.comm());
    boolean replay = call.is(Operation.REPLAY);
    if (replay) {
      comm.suspect |= !comm.capturing;
    } else {
      comm.capturing = call.captured();
    }
    boolean noKernel = !call.kind().pointToPoint() && (comm.size == 1 || call.count() == 0);
    if (call.kind() == OpKind.BROADCAST && !noKernel && !reportsBroadcasts) {
      comm.broadcast(call, counting);
    }
    if (call.captured() || operations.containsKey(call.id())) {
      return;
    }
    if (noKernel || call.is(Operation.RECOVERED) || counting == Counting.WITHHELD) {
      listener.settled(call.id(), call.comm(), Kernel.UNKNOWN);
      return;
    }
    // An all-to-all sends to the rank itself, whether or not that send's span is seen.
    comm.suspect |= call.kind() == OpKind.ALL_TO_ALL;
    int mostTasks = comm.mostTasks(call);
    operations.put(
        call.id(),
        new OpenOperation(call.id(), call.comm(), call.time(), call.group(), replay, mostTasks));
    held++;
  }

  private void failed(long id) {
    OpenOperation open = operations.get(id);
    if (open != null && open.tasks.isEmpty()) {
      settle(open, Kernel.UNKNOWN);
    }
  }

  private void lost(Loss loss) {
    lossSeen = true;
    if (counting == Counting.FROM_2_31 && !reportsBroadcasts && loss.mayHideCalls()) {
      communicators.values().forEach(TrackedCommunicator::misleadFromHere);
    }
    operations.values().forEach(operation -> operation.doubtful = true);
    communicators.values().forEach(TrackedCommunicator::blindShiftedChannels);
  }

  private void started(SpanStart span, SpanDetail.KernelCh report) {
    reporting = true;
    TrackedCommunicator comm = communicators.get(span.comm());
    if (comm == null
        || report.channel() < 0
        || report.channel() >= TrackedCommunicator.MAX_CHANNELS) {
      return;
    }
    long timer = report.timer();
    if (timer != 0) {
      clock.sample(span.time(), timer);
    }
    Channel channel = comm.channel(report.channel());
    Task named = tasks.get(span.parent());
    if (counting == Counting.UNRECORDED && named != null && named.toSelf) {
      // Only these releases report a send to self, and they do before the work that follows it.
      counting = Counting.FROM_2_31;
      communicators.values().forEach(TrackedCommunicator::unshift);
    }
    if (named == null || named.parts.size() >= TrackedCommunicator.MAX_CHANNELS) {
      if (channel.shiftedFrom != Channel.NEVER) {
        channel.blind();
      }
    } else if (span.parent() == named.span) {
      held++;
      Part part =
          named.symmetric
              ? named.addPart(report.channel())
              : comm.described(
                  comm.addPart(named, report.channel(), tasks), timer, clock, lossSeen);
      begin(part, span, timer);
      if (timer != 0 && !named.symmetric) {
        channel.lastTimer = timer;
        channel.launchedAtLastTimer = comm.launched;
      }
      // An unproved shift errs only towards earlier work, so this much has begun either way.
      if (!part.lost && !comm.misleadsOn(named) && part.task.launch > comm.begun) {
        comm.begun = part.task.launch;
        confirm(comm);
      }
    }
  }

  private void begin(Part part, SpanStart span, long timer) {
    part.startTimer = timer;
    part.startSeen = span.time();
    if (!part.task.closed) {
      part.report = span.id();
      reports.put(span.id(), part);
    }
  }

  private void ended(long report, long time, long timer) {
    Part part = reports.remove(report);
    if (part == null) {
      return;
    }
    part.report = 0;
    part.endSeen = time;
    part.endTimer = timer;
    if (timer != 0) {
      clock.sample(time, timer);
      checkEnd(part);
    }
    heard(part.task.operation, time);
    if (part.task.twinOperation != 0) {
      heard(part.task.twinOperation, time);
    }
  }

  /** Work that ended before it was called for is stale, unless a clock was set meanwhile. */
  private void checkEnd(Part part) {
    if (part.lost || !clock.precedes(part.endTimer, part.task.calledAt)) {
      return;
    }
    long nanos = part.endTimer - part.startTimer;
    if (nanos > WATCHABLE && part.endSeen - part.startSeen > nanos / 2) {
      clock.reset(part.endSeen, part.endTimer);
    } else {
      part.lost = true;
    }
  }

  private void heard(long id, long time) {
    OpenOperation open = operations.get(id);
    if (open == null) {
      return;
    }
    open.heardAt = time;
    if (--open.awaited > 0 || open.tasks.size() < open.mostTasks || trySettle(open)) {
      return;
    }
    TrackedCommunicator comm = communicators.get(open.comm);
    comm.unconfirmed.add(id);
    if (comm.unconfirmed.size() > MAX_UNCONFIRMED) {
      comm.unconfirmed.remove();
    }
  }

  /** Looks again at what waited for a later kernel. The sweep takes whatever this leaves. */
  private void confirm(TrackedCommunicator comm) {
    while (!comm.unconfirmed.isEmpty()) {
      OpenOperation open = operations.get(comm.unconfirmed.remove());
      if (open != null) {
        trySettle(open);
      }
    }
  }

  private boolean trySettle(OpenOperation open) {
    PartCounts tally = tally(open);
    int outstanding = tally.missing + tally.perhapsMissing + tally.running + tally.behind;
    if (outstanding + tally.unproved > 0 || tally.provisional || open.reportOpen()) {
      return false;
    }
    settle(open, kernel(open, tally));
    return true;
  }

  /** Settles what no single event could, and keeps within the capacity. */
  private void sweep(long now) {
    sweptAt = now;
    settleIf(open -> now - open.heardAt > QUIET && exhausted(open, now));
    tasks.removeIf(task -> task.closed);
    if (recount() > CAPACITY * 3 / 4) {
      List<OpenOperation> all = operations.values();
      for (int i = 0; i < all.size() && held > CAPACITY / 2; i++) {
        OpenOperation open = all.get((i + KEPT_OLDEST) % all.size());
        held -= open.weight();
        settle(open, Kernel.UNKNOWN);
      }
      recount();
    }
  }

  private int recount() {
    held = operations.values().stream().mapToInt(OpenOperation::weight).sum();
    return held;
  }

  /** Whether a quiet operation will not be heard of again. */
  private boolean exhausted(OpenOperation open, long now) {
    if (open.doubtful) {
      return true;
    }
    if (open.tasks.isEmpty()) {
      return communicators.get(open.comm).newestCall - open.calledAt > QUIET;
    }
    PartCounts tally = tally(open);
    return tally.missing + tally.running + tally.behind == 0
        && (tally.unproved == 0 || now - open.heardAt > PROOF_WAIT)
        && !open.reportOpen()
        && (tally.perhapsMissing == 0 || !heldUp(open));
  }

  private PartCounts tally(OpenOperation open) {
    return open.tally(communicators.get(open.comm));
  }

  private Kernel kernel(OpenOperation open, PartCounts tally) {
    return open.kernel(tally, clock, tally.perhapsMissing > 0 && heldUp(open));
  }

  /** Whether work launched before the operation is still running, and may hold its channels. */
  private boolean heldUp(OpenOperation open) {
    long newest = open.tasks.get(open.tasks.size() - 1).order;
    for (Part part : reports.values()) {
      OpenOperation other = operations.get(part.task.operation);
      if (other != null && other.comm == open.comm && part.task.order <= newest) {
        return true;
      }
    }
    return false;
  }

  private void settleIf(Predicate<OpenOperation> due) {
    // All are judged before any is forgotten, because one may be what holds up another.
    Map<OpenOperation, Kernel> judged = new LinkedHashMap<>();
    for (OpenOperation open : operations.values()) {
      if (due.test(open)) {
        judged.put(open, kernel(open, tally(open)));
      }
    }
    judged.forEach(this::settle);
  }

  void settle(OpenOperation open, Kernel kernel) {
    operations.remove(open.id);
    for (Task task : open.tasks) {
      long other = task.operation == open.id ? task.twinOperation : task.operation;
      if (other == 0 || !operations.containsKey(other)) {
        close(task);
      }
    }
    listener.settled(open.id, open.comm, kernel);
  }

  private void close(Task task) {
    task.closed = true;
    tasks.remove(task.span);
    if (task.twinSpan != 0) {
      tasks.remove(task.twinSpan);
    }
    for (Part part : task.parts) {
      if (part.report != 0) {
        if (reports.get(part.report) == part) {
          reports.remove(part.report);
        }
        part.report = 0;
      }
    }
  }
}

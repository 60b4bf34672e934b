package io.megatrace.diagnose;

import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkMeta;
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
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Topic;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A small job written by hand, event by event. Each rank has a host of its own unless asked, and
 * the hosts' clocks are minutes apart, so no test passes by comparing raw times.
 */
public final class Scene {
  public static final int CALLS = 6;
  public static final int GPU = 70;

  /** Beside the bits of NCCL's mask: the library marks the streams. */
  public static final int MARKS = 1 << 30;

  public static final int PROGRESS = CALLS | MARKS;
  public static final int FLOAT32 = 7;
  public static final int SUM = 0;
  private static final long MILLISECOND = 1_000_000;
  private static final int THREAD = 1;

  /** A communicator: its id and its members' ranks in the job, in order. */
  public record Comm(long id, List<Integer> members) {}

  public final Comm world;
  private final List<Rank> ranks = new ArrayList<>();
  private final int mask;
  private long now = 1_800_000_000_000_000_000L;
  private long nextComm = 0xa0;

  /** A job whose ranks have not begun to create {@link #world}. */
  public Scene(int size, int mask) {
    this(size, mask, 1);
  }

  /** The same, with ranks that share hosts. */
  public Scene(int size, int mask, int ranksPerHost) {
    this.mask = mask;
    IntStream.range(0, size).forEach(rank -> ranks.add(new Rank(rank, size, rank / ranksPerHost)));
    world = plan(IntStream.range(0, size).toArray());
  }

  /** A job that has its world, and has run three all-reduces on it. */
  public static Scene started(int size, int mask) {
    Scene scene = new Scene(size, mask);
    scene.create(scene.world);
    return scene.steps(scene.world, 3);
  }

  public Rank rank(int rank) {
    return ranks.get(rank);
  }

  /** A communicator that nobody has joined yet. */
  public Comm plan(int... members) {
    return new Comm(nextComm++, Arrays.stream(members).boxed().toList());
  }

  /** A communicator that exists. */
  public Comm comm(int... members) {
    return create(plan(members));
  }

  public Comm create(Comm comm) {
    comm.members().forEach(rank -> rank(rank).join(comm));
    comm.members().forEach(rank -> rank(rank).ready(comm));
    return comm;
  }

  /** Runs all-reduces that end. */
  public Scene steps(Comm comm, int count) {
    for (int i = 0; i < count; i++) {
      comm.members().forEach(rank -> rank(rank).allReduce(comm, 1024).start());
      comm.members().forEach(rank -> rank(rank).finish());
    }
    return this;
  }

  public Scene each(Consumer<Rank> action, int... which) {
    Arrays.stream(which).forEach(rank -> action.accept(rank(rank)));
    return this;
  }

  public Scene all(Consumer<Rank> action) {
    ranks.forEach(action);
    return this;
  }

  /** Lets time pass, of whose repeated reports on the GPUs only the first and last matter. */
  public Scene pass(double seconds) {
    long end = now + (long) (seconds * 1e9);
    if (seconds >= 0.2) {
      now += 100 * MILLISECOND;
      ranks.forEach(Rank::look);
      now = end - 10 * MILLISECOND;
      ranks.forEach(Rank::look);
    }
    now = Math.max(now, end);
    return this;
  }

  /** Kills those that are left, as a scheduler does. */
  public Scene killAll() {
    return all(rank -> rank.end(RankEnd.How.KILLED, Event.UNKNOWN));
  }

  public long now() {
    return now;
  }

  /** Each rank's events, for writing a log directory. */
  public Map<Integer, List<Event>> events() {
    Map<Integer, List<Event>> events = new TreeMap<>();
    ranks.stream().filter(rank -> rank.logged).forEach(rank -> events.put(rank.rank, rank.events));
    return events;
  }

  /** The nodes' states, after a trip through their stored form. */
  public List<NodeState> nodes() {
    return ranks.stream().filter(rank -> rank.logged).map(Rank::saved).toList();
  }

  public Verdict verdict() {
    return verdict(History.NONE);
  }

  public Verdict verdict(History history) {
    List<NodeState> nodes = nodes();
    long newest = nodes.stream().mapToLong(NodeState::heartbeat).max().orElseThrow();
    return Diagnosis.diagnose(nodes, newest, Thresholds.DEFAULT, history);
  }

  public History history() {
    return (info, excerpt) -> rank(info.rank()).events.forEach(excerpt);
  }

  /** The verdict in short. */
  public String answer() {
    return Answers.ofHangs(verdict());
  }

  /** The verdict's only finding in short, with its rule. */
  public String ruling() {
    return finding().rule() + " " + finding().culprits();
  }

  /** The verdict's only finding. */
  public Finding finding() {
    List<Finding> findings = verdict().findings();
    if (findings.size() != 1) {
      throw new AssertionError("one finding was expected:\n" + FindingText.of(verdict()));
    }
    return findings.get(0);
  }

  private record Launched(Operation op, long span) {}

  /** One rank's host and GPU. */
  public final class Rank {
    private final int rank;
    private final List<Event> events = new ArrayList<>();
    private final Map<List<Object>, Long> counters = new HashMap<>();
    private final Deque<Launched> queued = new ArrayDeque<>();
    private final Deque<Long> running = new ArrayDeque<>();
    private final long skew;
    private long nextId = 1;
    private long openCall;
    private long group;
    private long silentSince;
    private Readings readings = Readings.NONE;
    private boolean left;
    private boolean ended;
    private boolean logged = true;
    private boolean losing;
    private int flags = Operation.PRELOAD;
    private String algorithm = "RING/LL";
    private Launched last;
    private final SceneMarks marks = new SceneMarks(this::time, this::emit);
    private boolean looking = (mask & MARKS) != 0;

    private Rank(int rank, int size, int node) {
      this.rank = rank;
      skew = (node * 7 % 5 - 2) * 100_000 * MILLISECOND;
      String host = "node" + node;
      emit(
          new RankInfo(
              time(),
              1000 + rank,
              0,
              rank,
              size,
              true,
              0,
              host,
              "",
              4000 + rank,
              "0000:18:00.0",
              "GPU-" + rank,
              mask & ~MARKS));
      if ((mask & MARKS) != 0) {
        emit(new GpuStatus(time(), GpuStatus.Sight.SEEN, 0));
      }
    }

    public int number() {
      return rank;
    }

    /** From now on only the plugin sees it. */
    public Rank pluginOnly() {
      flags = 0;
      return this;
    }

    public Rank flags(int value) {
      flags = value;
      return this;
    }

    public Rank algorithm(String value) {
      algorithm = value;
      return this;
    }

    /** Enters the creation of a communicator. */
    public Rank join(Comm comm) {
      enter("ncclCommInitRank");
      return emit(
          new CommBegin(
              time(),
              openCall,
              comm.id(),
              CommBegin.How.INIT,
              0,
              0,
              comm.members().size(),
              place(comm, rank)));
    }

    public Rank ready(Comm comm) {
      int size = comm.members().size();
      emit(new CommReady(time(), comm.id(), size, place(comm, rank), size, 0, 0, "", true));
      return leave(0);
    }

    public Rank enter(String function) {
      return enter(function, 0);
    }

    public Rank enter(String function, long comm) {
      openCall = nextId++;
      return emit(new Call(time(), openCall, THREAD, function, "", List.of(), comm));
    }

    /** Returns from the call that it is in. */
    public Rank leave(int result) {
      return emit(new Return(time(), openCall, result));
    }

    public Rank groupStart() {
      enter(Call.GROUP_START).leave(0);
      group = openCall;
      return this;
    }

    public Rank groupEnd() {
      group = 0;
      return enter(Call.GROUP_END).leave(0);
    }

    public Rank allReduce(Comm comm, long count) {
      return call(comm, OpKind.ALL_REDUCE, count, FLOAT32, SUM, Event.UNKNOWN);
    }

    public Rank send(Comm comm, long count, int to) {
      return call(comm, OpKind.SEND, count, FLOAT32, Event.UNKNOWN, place(comm, to));
    }

    public Rank receive(Comm comm, long count, int from) {
      return call(comm, OpKind.RECV, count, FLOAT32, Event.UNKNOWN, place(comm, from));
    }

    /** Makes a call that enqueues its operation and returns. */
    public Rank call(Comm comm, OpKind kind, long count, int type, int reduction, int peer) {
      Operation op = block(comm, kind, count, type, reduction, peer);
      if (count > 0 && !op.captured()) {
        String[] tuning = algorithm.split("/");
        SpanDetail detail =
            kind.pointToPoint()
                ? new SpanDetail.P2p(kind, 0, count, type, peer, 1)
                : new SpanDetail.Coll(kind, 0, 0, 0, count, type, 0, 1, 16, tuning[0], tuning[1]);
        last =
            new Launched(
                op, span(kind.pointToPoint() ? SpanType.P2P : SpanType.COLL, 0, op, detail));
        queued.add(last);
        if (looking) {
          marks.launched(op);
        }
      }
      return op.is(Operation.PRELOAD) ? leave(0) : this;
    }

    /** Enters an all-reduce and stays in it, until {@link #leave}. */
    public Rank blockInAllReduce(Comm comm) {
      block(comm, OpKind.ALL_REDUCE, 1024, FLOAT32, SUM, Event.UNKNOWN);
      return this;
    }

    private Operation block(Comm comm, OpKind kind, long count, int type, int reduction, int peer) {
      boolean replay = (flags & Operation.REPLAY) != 0;
      List<Object> key =
          kind.pointToPoint() ? List.of(comm, replay, kind, peer) : List.of(comm, replay);
      long sequence =
          (flags & Operation.CAPTURED) != 0 ? 0 : counters.merge(key, 1L, Long::sum) - 1;
      int seenReduction = (flags & Operation.PRELOAD) == 0 ? Event.UNKNOWN : reduction;
      openCall = nextId++;
      Operation op =
          new Operation(
              time(),
              openCall,
              THREAD,
              comm.id(),
              kind,
              sequence,
              sequence,
              count,
              type,
              seenReduction,
              peer,
              0,
              0,
              0,
              group,
              flags);
      emit(op);
      return op;
    }

    /** Enters a send or a receive that only the plugin sees, and blocks before it has a peer. */
    public Rank connect(Comm comm, OpKind kind) {
      long parent = nextId++;
      emit(
          new SpanStart(
              time(),
              parent,
              0,
              THREAD,
              SpanType.GROUP_API,
              comm.id(),
              0,
              new SpanDetail.GroupApi(false, 1)));
      return emit(
          new SpanStart(
              time(),
              nextId++,
              parent,
              THREAD,
              SpanType.P2P_API,
              comm.id(),
              0,
              new SpanDetail.Api(kind, 1024, FLOAT32, 0, 0, false)));
    }

    /** Its GPU begins the oldest kernel that is queued. */
    public Rank start() {
      Launched next = queued.remove();
      if (looking) {
        marks.reached(next.op());
      }
      if ((mask & ~MARKS) != CALLS) {
        running.add(
            span(SpanType.KERNEL_CH, next.span(), next.op(), new SpanDetail.KernelCh(0, time())));
      }
      return this;
    }

    /** Its GPU ends the kernels that are running. */
    public Rank finish() {
      if (looking) {
        marks.done();
      }
      for (Long span = running.poll(); span != null; span = running.poll()) {
        emit(new SpanState(time(), span, SpanState.KERNEL_CH_STOP, time()));
        emit(new SpanStop(time(), span));
      }
      return this;
    }

    /** The marks show its GPU ending those of one communicator only. */
    public Rank finish(Comm comm) {
      marks.done(comm.id());
      return this;
    }

    /** Its next launches have marks with these flags; {@link GpuProgress#TAIL} stands for none. */
    public Rank marking(int value) {
      marks.flags(value);
      return this;
    }

    /** Its stream reaches the oldest launch that is queued, whose kernel does not start. */
    public Rank reach() {
      marks.reached(queued.remove().op());
      return this;
    }

    /** The library asks the driver no more, as when the process is stopped. */
    public Rank stopLooking() {
      looking = false;
      return this;
    }

    /** The library loses sight of its GPU. */
    public Rank loseGpu(GpuStatus.Sight why, int error) {
      return stopLooking().emit(new GpuStatus(time(), why, error));
    }

    private void look() {
      if (looking) {
        marks.look();
      }
    }

    /** Its proxy has a step of the last operation in this state. */
    public Rank transfer(int peer, boolean send, int state) {
      long op =
          span(
              SpanType.PROXY_OP,
              last.span(),
              last.op(),
              new SpanDetail.ProxyOp(1, 0, peer, 4, 1024, send));
      long step = span(SpanType.PROXY_STEP, op, last.op(), new SpanDetail.ProxyStep(0));
      return emit(new SpanState(time(), step, state, 0));
    }

    private long span(SpanType type, long parent, Operation op, SpanDetail detail) {
      long id = nextId++;
      emit(new SpanStart(time(), id, parent, THREAD, type, op.comm(), op.id(), detail));
      return id;
    }

    /** Opens a record, with the metadata {@code n} unless that is empty. */
    public Rank mark(String name, String n) {
      long id = nextId++;
      emit(new MarkBegin(time(), id, 0, THREAD, MarkBegin.Kind.RECORD, name, 0, Event.UNKNOWN));
      return n.isEmpty() ? this : emit(new MarkMeta(time(), id, "n", n));
    }

    /** Its daemon learns these facts of its NCCL. */
    public Rank learn(int traits, int withheld) {
      return emit(((RankInfo) events.get(0)).withNccl(23203, 7, traits, withheld));
    }

    public Rank asyncError(Comm comm, int result, String text) {
      return emit(new AsyncError(time(), comm.id(), result, text));
    }

    public Rank close(Comm comm, CommEnd.How how) {
      return emit(new CommEnd(time(), comm.id(), how));
    }

    public Rank exit(int status) {
      return end(RankEnd.How.EXITED, status);
    }

    public Rank kill() {
      return end(RankEnd.How.KILLED, Event.UNKNOWN);
    }

    private Rank end(RankEnd.How how, int status) {
      emit(new RankEnd(time(), how, status));
      ended = true;
      return this;
    }

    /** Its ring is full from now on. */
    public Rank overflow() {
      losing = true;
      return this;
    }

    /** Its ring has room again. */
    public Rank recover(long operations) {
      losing = false;
      return emit(new Loss(time(), 3 * operations, operations, Loss.Cause.RING_FULL));
    }

    /** Its daemon saves nothing more, having left in order or not. */
    public Rank fallSilent(boolean inOrder) {
      silentSince = time();
      left = inOrder;
      return this;
    }

    /** Its daemon reads it now. */
    public <T extends Record> Rank read(Topic<T> topic, T value) {
      long quietSince = events.get(events.size() - 1).time();
      readings = readings.with(topic, new Reading<>(value, time(), quietSince));
      return this;
    }

    /** The time on its host. */
    public long clock() {
      return now + skew;
    }

    public Rank loseLog() {
      logged = false;
      return this;
    }

    private long time() {
      now += 1000;
      return now + skew;
    }

    private Rank emit(Event event) {
      if (!losing && !ended && silentSince == 0) {
        events.add(event);
      }
      return this;
    }

    private NodeState saved() {
      RankState state = new RankState();
      events.forEach(state);
      state.keep(readings);
      long heartbeat = silentSince == 0 ? now + skew : silentSince;
      String host = state.info().host();
      NodeState node =
          new NodeState(
              "run",
              host,
              host,
              heartbeat,
              3000,
              left,
              List.of(new NodeState.Rank(state, heartbeat)));
      try {
        return StateCodec.decode(StateCodec.encode(node));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private static int place(Comm comm, int rank) {
    return comm.members().indexOf(rank);
  }
}

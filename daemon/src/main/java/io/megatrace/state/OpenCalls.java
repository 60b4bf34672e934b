package io.megatrace.state;

import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.CommBegin;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Where a rank's threads are within NCCL: in which call, group or creation of a communicator. */
public final class OpenCalls {
  private static final int MAX_THREADS = 16;
  private static final int MAX_CREATIONS = 64;
  private static final CommBegin.How[] CREATIONS = CommBegin.How.values();
  private static final String[] FUNCTIONS = functions();

  /** A call that fails sooner than this was refused; a later failure ends a wait for others. */
  private static final long REFUSAL = 2_000_000_000L;

  /**
   * A call that has not returned.
   *
   * @param comm the communicator that it is about, or 0
   */
  public record OpenCall(String function, long comm, long since) {
    /** Whether it ends a communicator in order, for which it waits. */
    public boolean tearsDown() {
      return OpenCalls.tearsDown(function);
    }
  }

  /** Sends and receives that the plugin alone saw called, but not yet with their peers. */
  public record Unaddressed(long comm, int sends, int receives, long since) {}

  /**
   * An operation, a group or a creation that NCCL refused, or an {@link AsyncError}.
   *
   * @param comm the communicator that it was about, or 0
   * @param text what NCCL said of it, or empty
   */
  public record Failure(long time, String function, int result, long comm, String text) {
    /** Whether NCCL met it in the background, and not in a call. */
    public boolean async() {
      return function.equals(AsyncError.FUNCTION);
    }

    /** Whether another rank or the network may be at fault, as for most that its proxy meets. */
    public boolean remote() {
      return switch (result) {
        case Return.REMOTE_ERROR -> true;
        case Return.SYSTEM_ERROR, Return.INTERNAL_ERROR, Return.TIMEOUT -> async();
        default -> false;
      };
    }
  }

  /** One thread's place. Its fields change in place, because they change with every call. */
  private static final class Caller {
    int thread;
    long id;
    long since;
    long comm;
    String function = "";

    /** The lane of the operation that it is in, or -1. */
    int lane = -1;

    boolean matters;
    int groupDepth;
    long groupSince;
  }

  private final List<Caller> callers = new ArrayList<>(2);
  private final List<CommBegin> creations = new ArrayList<>(0);
  private boolean creationsFailed;
  private Failure failure;
  private long unaddressedComm;
  private int unaddressedSends;
  private int unaddressedReceives;
  private long unaddressedSince;

  OpenCalls() {}

  private static String[] functions() {
    String[] names = new String[OpKind.values().length];
    for (OpKind kind : OpKind.values()) {
      names[kind.ordinal()] = "nccl" + kind.label();
    }
    return names;
  }

  /** The oldest call that can wait for other ranks and has not returned. */
  public Optional<OpenCall> openCall() {
    Caller oldest = null;
    for (Caller caller : callers) {
      if (caller.id != 0 && caller.matters && (oldest == null || caller.since < oldest.since)) {
        oldest = caller;
      }
    }
    return oldest == null
        ? Optional.empty()
        : Optional.of(new OpenCall(oldest.function, oldest.comm, oldest.since));
  }

  /** When a group was opened that has not been closed, so that its calls are only noted. */
  public Optional<Long> openGroupSince() {
    for (Caller caller : callers) {
      if (caller.groupDepth > 0) {
        return Optional.of(caller.groupSince);
      }
    }
    return Optional.empty();
  }

  /** The creations that have not ended well, oldest first. */
  public List<CommBegin> creations() {
    return Collections.unmodifiableList(creations);
  }

  /** The sends and receives of a group that is still connecting to its peers. */
  public Optional<Unaddressed> unaddressed() {
    return unaddressedSends + unaddressedReceives == 0
        ? Optional.empty()
        : Optional.of(
            new Unaddressed(
                unaddressedComm, unaddressedSends, unaddressedReceives, unaddressedSince));
  }

  /** The first failure of the newest run of failures. */
  public Optional<Failure> failure() {
    return Optional.ofNullable(failure);
  }

  void enter(Operation op, CallSequence lane) {
    Caller caller = caller(op.thread());
    if (op.is(Operation.PRELOAD) && !op.is(Operation.RECOVERED) && !op.is(Operation.REPLAY)) {
      open(caller, op.id(), op.time(), FUNCTIONS[op.kind().ordinal()], true);
      caller.lane = lane == null ? -1 : lane.key();
    }
    caller.comm = op.comm();
    unaddressedSends = 0;
    unaddressedReceives = 0;
  }

  void enter(Call call, Comms comms) {
    Caller caller = caller(call.thread());
    String function = call.function();
    if (function.equals(Call.GROUP_START)) {
      caller.groupSince = caller.groupDepth++ == 0 ? call.time() : caller.groupSince;
    } else if (function.equals(Call.GROUP_END) || function.equals("ncclGroupSimulateEnd")) {
      caller.groupDepth = Math.max(0, caller.groupDepth - 1);
      // A meeting that was called in a group takes place at the group's end.
      boolean meets = Call.meets(caller.function) && caller.since >= caller.groupSince;
      open(caller, call.id(), call.time(), meets ? caller.function : function, true);
    } else {
      open(caller, call.id(), call.time(), function, tearsDown(function) || Call.meets(function));
      caller.comm = call.comm();
      countMeeting(caller, 1, comms);
    }
  }

  private static void countMeeting(Caller caller, int change, Comms comms) {
    if (Call.meets(caller.function) && comms.get(caller.comm) != null) {
      comms.get(caller.comm).countMeetings(change);
    }
  }

  void failed(AsyncError error, long lastSuccess) {
    String text = error.text().strip();
    failed(
        new Failure(error.time(), AsyncError.FUNCTION, error.result(), error.comm(), text),
        lastSuccess);
  }

  private void failed(Failure newest, long lastSuccess) {
    if (failure == null || failure.time() < lastSuccess) {
      failure = newest;
    }
  }

  private static boolean tearsDown(String function) {
    return function.equals("ncclCommDestroy") || function.equals("ncclCommFinalize");
  }

  /** With the plugin alone, a GroupApi span lasts as long as the call that launches the group. */
  void enterGroup(int thread, long span, long time, long comm) {
    Caller caller = caller(thread);
    if (idle(caller)) {
      open(caller, span, time, "an NCCL call", true);
      caller.comm = comm;
    }
  }

  void unaddressed(SpanStart span, SpanDetail.Api api) {
    if (unaddressedSends + unaddressedReceives == 0) {
      unaddressedComm = span.comm();
      unaddressedSince = span.time();
    }
    unaddressedSends += api.kind() == OpKind.RECV ? 0 : 1;
    unaddressedReceives += api.kind() == OpKind.RECV ? 1 : 0;
  }

  void begin(CommBegin begin) {
    moveOn();
    if (creations.size() == MAX_CREATIONS) {
      creations.remove(0);
    }
    creations.add(begin);
    Caller caller = inCall(begin.call());
    if (caller != null) {
      caller.matters = true;
      caller.comm = begin.comm() == 0 ? begin.parent() : begin.comm();
    }
  }

  void created(long comm) {
    if (!creations.isEmpty()) {
      moveOn();
      creations.removeIf(begin -> begin.comm() == comm);
    }
  }

  void stop(long span) {
    Caller caller = inCall(span);
    if (caller != null) {
      caller.id = 0;
      unaddressedSends = 0;
      unaddressedReceives = 0;
    }
  }

  /**
   * Ends a call, and takes what NCCL refused out of the lanes.
   *
   * @param lastSuccess when an operation last returned well
   * @return whether the call was an operation that returned well
   */
  boolean leave(Return done, Comms comms, long lastSuccess) {
    Caller caller = inCall(done.id());
    if (caller == null) {
      return false;
    }
    caller.id = 0;
    if (!creations.isEmpty()) {
      endCreations(caller, done);
    }
    if (!done.failed() || !caller.matters) {
      return caller.lane >= 0;
    }
    failed(new Failure(done.time(), caller.function, done.result(), caller.comm, ""), lastSuccess);
    if (done.result() != Return.REMOTE_ERROR && done.time() - caller.since < REFUSAL) {
      retract(caller, done.id(), comms);
      countMeeting(caller, -1, comms);
    }
    return false;
  }

  private void endCreations(Caller caller, Return done) {
    boolean group = caller.function.equals(Call.GROUP_END);
    if (done.failed()) {
      creationsFailed |= group || creations.stream().anyMatch(begin -> begin.call() == done.id());
    } else if (caller.groupDepth == 0) {
      // A rank that only takes part in a split gets no communicator to announce the end.
      creations.removeIf(begin -> begin.comm() == 0 && (group || begin.call() == done.id()));
    }
  }

  /** A failed creation still shows who had joined, until the rank tries something else. */
  private void moveOn() {
    if (creationsFailed) {
      creations.clear();
      creationsFailed = false;
    }
  }

  private static void retract(Caller caller, long id, Comms comms) {
    CommState comm = comms.get(caller.comm);
    if (caller.lane >= 0 && comm != null && comm.lane(caller.lane) != null) {
      comm.lane(caller.lane).retract(id);
    } else if (caller.function.equals(Call.GROUP_END) && caller.groupSince != 0) {
      comms.all().forEach(each -> each.lanes().forEach(l -> l.retractSince(caller.groupSince)));
    }
  }

  /** After a loss, a missing return or end of a group proves nothing. */
  void forget() {
    callers.clear();
    creations.clear();
    unaddressedSends = 0;
    unaddressedReceives = 0;
  }

  private static void open(Caller caller, long id, long time, String function, boolean matters) {
    caller.id = id;
    caller.since = time;
    caller.function = function;
    caller.matters = matters;
    caller.lane = -1;
  }

  private Caller inCall(long id) {
    for (int i = 0; id != 0 && i < callers.size(); i++) {
      if (callers.get(i).id == id) {
        return callers.get(i);
      }
    }
    return null;
  }

  private Caller caller(int thread) {
    for (int i = 0; i < callers.size(); i++) {
      if (callers.get(i).thread == thread) {
        return callers.get(i);
      }
    }
    callers.removeIf(OpenCalls::idle);
    if (callers.size() == MAX_THREADS) {
      callers.remove(MAX_THREADS - 1);
    }
    Caller caller = new Caller();
    caller.thread = thread;
    callers.add(caller);
    return caller;
  }

  private static boolean idle(Caller caller) {
    return caller.id == 0 && caller.groupDepth == 0;
  }

  void write(StateOutput out, long origin) {
    out.number(callers.size());
    for (Caller caller : callers) {
      out.number(caller.thread);
      out.number(caller.id);
      out.number(caller.since - origin);
      out.bits(caller.comm);
      out.text(caller.function);
      out.number(caller.lane);
      out.flag(caller.matters);
      out.number(caller.groupDepth);
      out.number(caller.groupSince);
    }
    out.number(creations.size());
    creations.forEach(begin -> write(out, begin));
    out.flag(creationsFailed);
    out.flag(failure != null);
    if (failure != null) {
      out.number(failure.time());
      out.text(failure.function());
      out.number(failure.result());
      out.bits(failure.comm());
      out.text(failure.text());
    }
    out.number(unaddressedSends);
    out.number(unaddressedReceives);
    if (unaddressedSends + unaddressedReceives != 0) {
      out.bits(unaddressedComm);
      out.number(unaddressedSince);
    }
  }

  private static void write(StateOutput out, CommBegin begin) {
    out.number(begin.time());
    out.number(begin.call());
    out.bits(begin.comm());
    out.constant(begin.how());
    out.bits(begin.parent());
    out.number(begin.ordinal());
    out.number(begin.size());
    out.number(begin.rank());
  }

  void read(StateInput in, long origin) throws IOException {
    for (int left = in.size(MAX_THREADS); left > 0; left--) {
      Caller caller = new Caller();
      caller.thread = in.integer();
      caller.id = in.number();
      caller.since = origin + in.number();
      caller.comm = in.bits();
      caller.function = in.text();
      caller.lane = in.integer();
      caller.matters = in.flag();
      caller.groupDepth = in.integer();
      caller.groupSince = in.number();
      callers.add(caller);
    }
    for (int left = in.size(MAX_CREATIONS); left > 0; left--) {
      creations.add(
          new CommBegin(
              in.number(),
              in.number(),
              in.bits(),
              in.constant(CREATIONS),
              in.bits(),
              in.integer(),
              in.integer(),
              in.integer()));
    }
    creationsFailed = in.flag();
    if (in.flag()) {
      failure =
          new Failure(
              in.number(), in.text(), in.integer(), in.bits(), in.version() < 2 ? "" : in.text());
    }
    unaddressedSends = in.integer();
    unaddressedReceives = in.integer();
    if (unaddressedSends + unaddressedReceives != 0) {
      unaddressedComm = in.bits();
      unaddressedSince = in.number();
    }
  }
}

package io.megatrace.operation;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.util.ArrayList;
import java.util.List;

/** Builds the events of rank 0 of one communicator. A launch's span has its operation's id + 1. */
final class Script {
  static final long COMM = 77;
  static final long EPOCH = 1_800_000_000_000_000_000L;
  static final long MS = 1_000_000;
  static final int GPU_MASK = 70;
  static final int FLOAT32 = 7;

  final List<Event> events = new ArrayList<>();
  long now = EPOCH;
  private long nextId = 10;

  final RankInfo rank;

  Script(int mask, int size) {
    this(mask, size, 0);
  }

  Script(int mask, int size, int profilerInterface) {
    rank =
        new RankInfo(now, 1, 0, 0, size, true, COMM, "host", "", 1, "", "", mask)
            .withNccl(0, profilerInterface, 0, 0);
    events.add(rank);
    events.add(new CommReady(now, COMM, size, 0, size, COMM, 0, "", true));
  }

  long call(OpKind kind, long count, int peer, long group, int flags) {
    long id = nextId += 2;
    events.add(
        new Operation(
            now, id, 1, COMM, kind, 0, 0, count, FLOAT32, 0, peer, 0, 0, 0, group, flags));
    return id;
  }

  long launchColl(long operation, int channels) {
    return launchColl(operation, OpKind.ALL_REDUCE, channels, "LL");
  }

  long launchColl(long operation, OpKind kind, int channels, String protocol) {
    span(
        operation + 1,
        operation,
        SpanType.COLL,
        new SpanDetail.Coll(kind, 0, 0, 0, 4096, FLOAT32, 0, channels, 8, "RING", protocol));
    return operation;
  }

  long allReduce(int channels) {
    return launchColl(call(OpKind.ALL_REDUCE, 4096, Event.UNKNOWN, 0, 0), channels);
  }

  /** Launches one send or receive of an operation, and gives its span. */
  long launchP2p(long operation, OpKind kind, int peer, int channels) {
    long span = (nextId += 2) + 1;
    span(
        span,
        operation,
        SpanType.P2P,
        new SpanDetail.P2p(kind, 0, 1 << 20, FLOAT32, peer, channels));
    return span;
  }

  private void span(long id, long operation, SpanType type, SpanDetail detail) {
    events.add(new SpanStart(now, id, 0, 1, type, COMM, operation, detail));
    events.add(new SpanStop(now, id));
  }

  long start(long span, int channel, long timer) {
    long id = nextId += 2;
    SpanDetail detail = new SpanDetail.KernelCh(channel, timer);
    events.add(new SpanStart(now, id, span, 2, SpanType.KERNEL_CH, COMM, 0, detail));
    return id;
  }

  void stop(long report, long timer) {
    if (timer != 0) {
      events.add(new SpanState(now, report, SpanState.KERNEL_CH_STOP, timer));
    }
    events.add(new SpanStop(now, report));
  }

  /** A report that the proxy watches from start to end, on a GPU whose clock is the host's. */
  void run(long span, int channel, long nanos) {
    long report = start(span, channel, now += 10_000);
    stop(report, now += nanos);
  }
}

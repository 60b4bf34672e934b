package io.megatrace.export;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.util.ArrayList;
import java.util.List;

/** Small streams with distinctive values, for tests of the outputs. */
public final class SampleStreams {
  public static final long T0 = 1_800_000_000_000_000_000L;
  public static final long US = 1000;
  public static final long COMM = 0xa4368e6d2264aa2bL;
  public static final String COMM_DECIMAL = "11832801670342158891";
  public static final int EVERYTHING = 4095;
  public static final String HOSTILE = "=1+1;@x \"<b>\",\n\033[2J\u202e";

  private SampleStreams() {}

  /** A rank of host {@code node} with pid 4242. */
  public static RankInfo info(int rank, int mask) {
    return new RankInfo(T0, rank + 1, 0, rank, 4, true, COMM, "node", "", 4242, "", "", mask);
  }

  /** A communicator of four, in which the rank is number 1. */
  public static CommReady comm(String name) {
    return new CommReady(T0, COMM, 4, 1, 2, COMM, 0xc0ffee, name, true);
  }

  /** A call with floats, from buffer 0xa0 to 0xb0 on stream 0x5. */
  public static Operation call(long time, long id, OpKind kind, long count, int peer, int flags) {
    return new Operation(
        time, id, 1, COMM, kind, id / 10, id / 10, count, 7, 0, peer, 5, 0xa0, 0xb0, 0, flags);
  }

  /** A span of the communicator. */
  public static SpanStart span(
      long time, long id, long parent, SpanType type, long operation, SpanDetail detail) {
    return new SpanStart(time, id, parent, 1, type, COMM, operation, detail);
  }

  /** A rank that makes one all-reduce of 4 MB: 6 us in the call and 2 ms on the GPU. */
  public static List<Event> rank(int rank, String commName) {
    List<Event> events = new ArrayList<>(List.of(info(rank, EVERYTHING), comm(commName)));
    events.addAll(allReduce(T0 + 1000 * US, 10, 1_000_000, 2000 * US));
    events.add(new CommEnd(T0 + 9000 * US, COMM, CommEnd.How.DESTROY));
    events.add(new CommEnd(T0 + 9100 * US, COMM, CommEnd.How.FREED));
    return events;
  }

  /** An all-reduce with every kind of span. It uses ten ids. */
  public static List<Event> allReduce(long t, long id, long count, long gpuNanos) {
    OpKind kind = OpKind.ALL_REDUCE;
    long timer = t - T0 + 10 * US;
    long end = t + 10 * US + gpuNanos;
    SpanDetail api = new SpanDetail.Api(kind, count, 7, 0, 5, false);
    SpanDetail coll =
        new SpanDetail.Coll(kind, id / 10, 0xa0, 0xb0, count, 7, 0, 1, 16, "RING", "SIMPLE");
    SpanDetail proxy = new SpanDetail.ProxyOp(4242, 0, 2, 4, 65536, true);
    return List.of(
        call(t, id, kind, count, Event.UNKNOWN, Operation.PRELOAD),
        span(t, id + 1, 0, SpanType.GROUP_API, 0, new SpanDetail.GroupApi(false, 1)),
        span(t + US, id + 2, id + 1, SpanType.COLL_API, id, api),
        new SpanStop(t + 2 * US, id + 2),
        span(t + 3 * US, id + 3, id + 2, SpanType.COLL, id, coll),
        new SpanStop(t + 4 * US, id + 3),
        new SpanStop(t + 5 * US, id + 1),
        new Return(t + 6 * US, id, 0),
        span(
            t + 10 * US, id + 4, id + 3, SpanType.KERNEL_CH, id, new SpanDetail.KernelCh(0, timer)),
        span(t + 11 * US, id + 5, id + 3, SpanType.PROXY_OP, id, proxy),
        span(t + 12 * US, id + 6, id + 5, SpanType.PROXY_STEP, 0, new SpanDetail.ProxyStep(3)),
        new SpanState(t + 13 * US, id + 6, 9, 65536),
        new SpanStop(t + 14 * US, id + 6),
        new SpanStop(t + 15 * US, id + 5),
        new SpanState(end, id + 4, SpanState.KERNEL_CH_STOP, timer + gpuNanos),
        new SpanStop(end, id + 4));
  }
}

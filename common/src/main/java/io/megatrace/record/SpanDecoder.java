package io.megatrace.record;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.SpanType;
import java.util.Arrays;

/**
 * Decodes the starts of spans. It mirrors {@code events.c}, {@code quick.h}, {@code brief.h} and
 * {@code versions.c}.
 */
final class SpanDecoder {
  private static final SpanType[] TYPES = SpanType.values();
  private static final OpKind[] KINDS = OpKind.values();

  /** By NCCL's numbers; the last stands for all others. */
  private static final String[] ALGORITHMS = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT", "Unknown"
  };

  private static final String[] PROTOCOLS = {"LL", "LL128", "SIMPLE", "SYMMETRIC", "Unknown"};
  private static final DetailKind.Plan[] PLANS =
      Arrays.stream(ALGORITHMS)
          .flatMap(
              algorithm ->
                  Arrays.stream(PROTOCOLS)
                      .map(protocol -> new DetailKind.Plan(algorithm, protocol)))
          .toArray(DetailKind.Plan[]::new);

  private static final int INT8 = 0;
  private static final int UNKNOWN_NAME = 255;

  /** The long form's own fields start here: some longs, then some ints. */
  private static final int FIELDS = 52;

  /** Their length, by type. */
  private static final int[] FIELD_BYTES = {0, 40, 24, 24, 4, 0, 12, 8, 4, 20, 20, 8, 28, 8, 16};

  private final OperationDecoder call;

  /** The short and brief forms repeat the last operation that {@code call} decoded. */
  SpanDecoder(OperationDecoder call) {
    this.call = call;
  }

  void groupApi(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    raw.require(36);
    batch.addSpan(time, raw.id(), 0, thread, SpanType.GROUP_API, raw.longAt(24), 0);
    batch.detail(DetailKind.GROUP_API).put(raw.shortAt(34) != 0).put(raw.shortAt(32));
  }

  /** That of a lone call. */
  void briefGroupApi(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    call.requireOne();
    batch.addSpan(time, raw.id(), 0, thread, SpanType.GROUP_API, call.comm, 0);
    batch.detail(DetailKind.GROUP_API).put(false).put(1);
  }

  void collApi(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    addChild(raw, time, thread, SpanType.COLL_API, batch);
    batch.detail(DetailKind.API).put(call.kind).put(call.count).put(call.dataType);
    batch.put(call.root).put(call.stream).put(false);
  }

  /** Its number and plan, and then its count and its buffers if they are not the call's. */
  void coll(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    int at = raw.isBrief() ? RawRecord.BRIEF_BODY : 32;
    raw.require(at + 8);
    long count = raw.bodyEnd() >= at + 16 ? raw.longAt(at + 8) : call.count;
    boolean buffers = !raw.isBrief() && raw.bodyEnd() >= at + 32;
    addChild(raw, time, thread, SpanType.COLL, batch);
    batch.detail(DetailKind.COLL).put(call.kind).put(Integer.toUnsignedLong(raw.intAt(at)));
    batch.put(buffers ? raw.longAt(at + 16) : call.sendBuffer);
    batch.put(buffers ? raw.longAt(at + 24) : call.recvBuffer);
    // NCCL counts an AllGather or a Broadcast in bytes, and only then differs from the call.
    batch.put(count).put(count == call.count ? call.dataType : INT8).put(call.root);
    putPlan(raw.intAt(at + 4), batch);
  }

  private void addChild(RawRecord raw, long time, int thread, SpanType type, EventBatch batch)
      throws MalformedRecordException {
    call.requireOne();
    if (!raw.isBrief()) {
      raw.require(32);
    }
    long parent = raw.isBrief() ? raw.id() - RawRecord.ID_STEP : raw.idAt(24);
    batch.addSpan(time, raw.id(), parent, thread, type, call.comm, call.id);
  }

  /** Any span. One of a function that this release does not know is no event. */
  void longForm(RawRecord raw, long time, int thread, EventBatch batch)
      throws MalformedRecordException {
    raw.require(FIELDS);
    SpanType type = raw.choice(raw.byteAt(48), TYPES);
    raw.require(FIELDS + FIELD_BYTES[type.ordinal()]);
    if (raw.byteAt(49) >= KINDS.length) {
      batch.add(EventBatch.EMPTY, time, 0);
    } else {
      batch.addSpan(time, raw.id(), raw.idAt(24), thread, type, raw.longAt(32), raw.idAt(40));
      putDetail(raw, type, batch);
    }
  }

  private static EventBatch putDetail(RawRecord raw, SpanType type, EventBatch batch) {
    int kind = raw.byteAt(49);
    int dataType = raw.byteAt(50) == UNKNOWN_NAME ? Event.UNKNOWN : raw.byteAt(50);
    boolean captured = raw.byteAt(51) != 0;
    long first = raw.longAt(FIELDS);
    long second = raw.longAt(FIELDS + 8);
    return switch (type) {
      case COLL -> {
        batch.detail(DetailKind.COLL).put(kind).put(first);
        batch.put(raw.longAt(FIELDS + 16)).put(raw.longAt(FIELDS + 24));
        batch.put(second).put(dataType).put(narrow(raw, 4, 0));
        yield putPlan(narrow(raw, 4, 1), batch);
      }
      case P2P -> {
        batch.detail(DetailKind.P2P).put(kind).put(first).put(second).put(dataType);
        yield batch.put(narrow(raw, 2, 0)).put(narrow(raw, 2, 1));
      }
      case PROXY_OP -> {
        batch.detail(DetailKind.PROXY_OP).put(narrow(raw, 1, 0)).put(first & 0xff);
        batch.put(narrow(raw, 1, 1)).put(narrow(raw, 1, 2)).put(narrow(raw, 1, 3));
        yield batch.put(first >> 8 != 0);
      }
      case PROXY_STEP -> batch.detail(DetailKind.PROXY_STEP).put(narrow(raw, 0, 0));
      case KERNEL_CH -> batch.detail(DetailKind.KERNEL_CH).put(narrow(raw, 1, 0) & 0xff).put(first);
      case NET_PLUGIN -> batch.detail(DetailKind.NET_PLUGIN).put(first);
      case COLL_API, P2P_API -> {
        batch.detail(DetailKind.API).put(kind).put(first).put(dataType);
        yield batch.put(narrow(raw, 2, 0)).put(second).put(captured);
      }
      case KERNEL_LAUNCH -> batch.detail(DetailKind.LAUNCH).put(first);
      case CE_COLL -> {
        batch.detail(DetailKind.CE_COLL).put(kind).put(first).put(second).put(dataType);
        yield batch.put(narrow(raw, 2, 0)).put(narrow(raw, 2, 1)).put(narrow(raw, 2, 2));
      }
      case CE_SYNC ->
          batch.detail(DetailKind.CE_SYNC).put(narrow(raw, 0, 0) != 0).put(narrow(raw, 0, 1));
      case CE_BATCH -> {
        batch.detail(DetailKind.CE_BATCH).put(narrow(raw, 1, 0)).put(first);
        yield batch.put(narrow(raw, 1, 1) != 0);
      }
      case GROUP_API -> batch.detail(DetailKind.GROUP_API).put(captured).put(narrow(raw, 0, 0));
      case GROUP, PROXY_CTRL -> batch.detail(DetailKind.NONE);
    };
  }

  private static int narrow(RawRecord raw, int longsBefore, int index) {
    return raw.intAt(FIELDS + 8 * longsBefore + 4 * index);
  }

  /** The plan's bytes are channels, warps, algorithm and protocol. */
  private static EventBatch putPlan(int plan, EventBatch batch) {
    int algorithm = Math.min(plan >> 16 & 0xff, ALGORITHMS.length - 1);
    int protocol = Math.min(plan >>> 24, PROTOCOLS.length - 1);
    return batch
        .put(plan & 0xff)
        .put(plan >> 8 & 0xff)
        .put(PLANS[algorithm * PROTOCOLS.length + protocol]);
  }
}

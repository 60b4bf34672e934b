package io.megatrace.record;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;

/**
 * Decodes the starts of spans. It mirrors {@code events.c}, {@code quick.h} and {@code versions.c}.
 */
final class SpanDecoder {
  private static final SpanType[] TYPES = SpanType.values();
  private static final OpKind[] KINDS = OpKind.values();
  private static final String[] ALGORITHMS = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"
  };
  private static final String[] PROTOCOLS = {"LL", "LL128", "SIMPLE"};
  private static final int INT8 = 0;
  private static final int UNKNOWN_NAME = 255;

  /** The long form's own fields start here: some longs, then some ints. */
  private static final int FIELDS = 52;

  /** Their length, by type. */
  private static final int[] FIELD_BYTES = {0, 40, 24, 24, 4, 0, 12, 8, 4, 20, 20, 8, 28, 8, 16};

  private SpanDecoder() {}

  static SpanStart groupApi(RawRecord raw, long time, int thread) throws MalformedRecordException {
    raw.require(36);
    SpanDetail detail = new SpanDetail.GroupApi(raw.shortAt(34) != 0, raw.shortAt(32));
    return new SpanStart(time, raw.id(), 0, thread, SpanType.GROUP_API, raw.longAt(24), 0, detail);
  }

  /** A CollApi or Coll span that repeats the lane's last operation. */
  static SpanStart shortForm(RawRecord raw, long time, int thread, Operation call)
      throws MalformedRecordException {
    if (call == null) {
      throw new MalformedRecordException("a span refers to an operation that is not there");
    }
    boolean api = raw.letter() == 'a';
    raw.require(api ? 32 : 40);
    SpanDetail detail = api ? SpanDetail.Api.repeating(call) : shortColl(raw, call);
    SpanType type = api ? SpanType.COLL_API : SpanType.COLL;
    return new SpanStart(
        time, raw.id(), raw.idAt(24), thread, type, call.comm(), call.id(), detail);
  }

  private static SpanDetail.Coll shortColl(RawRecord raw, Operation call) {
    boolean buffers = raw.bodyEnd() >= 64;
    return collOf(
        call,
        Integer.toUnsignedLong(raw.intAt(32)),
        raw.intAt(36),
        raw.bodyEnd() >= 48 ? raw.longAt(40) : call.count(),
        buffers ? raw.longAt(48) : call.sendBuffer(),
        buffers ? raw.longAt(56) : call.recvBuffer());
  }

  /** NCCL counts an AllGather or a Broadcast in bytes, and only then differs from the call. */
  static SpanDetail.Coll collOf(
      Operation call, long seq, int plan, long count, long send, long recv) {
    int dataType = count == call.count() ? call.dataType() : INT8;
    int root = call.peer() == Event.UNKNOWN ? 0 : call.peer();
    return coll(call.kind(), seq, send, recv, count, dataType, root, plan);
  }

  /** Any span, or null if it is of a function that this release does not know. */
  static SpanStart longForm(RawRecord raw, long time, int thread) throws MalformedRecordException {
    raw.require(FIELDS);
    SpanType type = raw.choice(raw.byteAt(48), TYPES);
    raw.require(FIELDS + FIELD_BYTES[type.ordinal()]);
    if (raw.byteAt(49) >= KINDS.length) {
      return null;
    }
    return new SpanStart(
        time,
        raw.id(),
        raw.idAt(24),
        thread,
        type,
        raw.longAt(32),
        raw.idAt(40),
        detail(raw, type));
  }

  private static SpanDetail detail(RawRecord raw, SpanType type) {
    OpKind kind = KINDS[raw.byteAt(49)];
    int dataType = raw.byteAt(50) == UNKNOWN_NAME ? Event.UNKNOWN : raw.byteAt(50);
    long first = raw.longAt(FIELDS);
    long second = raw.longAt(FIELDS + 8);
    return switch (type) {
      case COLL ->
          coll(
              kind,
              first,
              raw.longAt(FIELDS + 16),
              raw.longAt(FIELDS + 24),
              second,
              dataType,
              narrow(raw, 4, 0),
              narrow(raw, 4, 1));
      case P2P ->
          new SpanDetail.P2p(kind, first, second, dataType, narrow(raw, 2, 0), narrow(raw, 2, 1));
      case PROXY_OP ->
          new SpanDetail.ProxyOp(
              narrow(raw, 1, 0),
              (int) first & 0xff,
              narrow(raw, 1, 1),
              narrow(raw, 1, 2),
              narrow(raw, 1, 3),
              first >> 8 != 0);
      case PROXY_STEP -> new SpanDetail.ProxyStep(narrow(raw, 0, 0));
      case KERNEL_CH -> new SpanDetail.KernelCh(narrow(raw, 1, 0) & 0xff, first);
      case NET_PLUGIN -> new SpanDetail.NetPlugin(first);
      case COLL_API, P2P_API ->
          new SpanDetail.Api(kind, first, dataType, narrow(raw, 2, 0), second, raw.byteAt(51) != 0);
      case KERNEL_LAUNCH -> new SpanDetail.Launch(first);
      case CE_COLL ->
          new SpanDetail.CeColl(
              kind,
              first,
              second,
              dataType,
              narrow(raw, 2, 0),
              narrow(raw, 2, 1),
              narrow(raw, 2, 2));
      case CE_SYNC -> new SpanDetail.CeSync(narrow(raw, 0, 0) != 0, narrow(raw, 0, 1));
      case CE_BATCH -> new SpanDetail.CeBatch(narrow(raw, 1, 0), first, narrow(raw, 1, 1) != 0);
      case GROUP_API -> new SpanDetail.GroupApi(raw.byteAt(51) != 0, narrow(raw, 0, 0));
      case GROUP, PROXY_CTRL -> SpanDetail.NONE;
    };
  }

  private static int narrow(RawRecord raw, int longsBefore, int index) {
    return raw.intAt(FIELDS + 8 * longsBefore + 4 * index);
  }

  /** The plan's bytes are channels, warps, algorithm and protocol. */
  private static SpanDetail.Coll coll(
      OpKind kind, long seq, long send, long recv, long count, int dataType, int root, int plan) {
    return new SpanDetail.Coll(
        kind,
        seq,
        send,
        recv,
        count,
        dataType,
        root,
        plan & 0xff,
        plan >> 8 & 0xff,
        name(ALGORITHMS, plan >> 16 & 0xff),
        name(PROTOCOLS, plan >>> 24));
  }

  private static String name(String[] names, int number) {
    return number < names.length ? names[number] : "Unknown";
  }
}

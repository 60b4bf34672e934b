package io.megatrace.store.history;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.SpanDetail;
import java.io.IOException;

/** The fields of each {@link SpanDetail}, in both directions. */
final class SpanDetails {
  private static final OpKind[] KINDS = OpKind.values();
  private static final int NONE = 0;
  private static final int GROUP_API = 1;
  private static final int API = 2;
  private static final int COLL = 3;
  private static final int KERNEL_CH = 4;
  private static final int P2P = 5;
  private static final int LAUNCH = 6;
  private static final int PROXY_OP = 7;
  private static final int PROXY_STEP = 8;
  private static final int NET_PLUGIN = 9;
  private static final int CE_COLL = 10;
  private static final int CE_SYNC = 11;
  private static final int CE_BATCH = 12;

  private SpanDetails() {}

  static void write(SpanDetail detail, FieldWriter out, Model model) {
    if (detail instanceof SpanDetail.GroupApi event) {
      out.number(GROUP_API);
      out.flag(event.captured());
      out.number(event.depth());
    } else if (detail instanceof SpanDetail.Api event) {
      write(event, model.operation, out);
    } else if (detail instanceof SpanDetail.Coll event) {
      write(event, model.operation, out);
    } else if (detail instanceof SpanDetail.KernelCh event) {
      out.number(KERNEL_CH);
      out.number(event.channel());
      writeTimer(event.timer(), out, model);
    } else if (detail instanceof SpanDetail.P2p event) {
      out.number(P2P);
      out.number(event.kind().ordinal());
      out.number(event.buffer());
      out.number(event.count() - model.operation.count());
      out.number(event.dataType());
      out.number(event.peer());
      out.number(event.channels());
    } else {
      writeUncommon(detail, out, model);
    }
  }

  private static void write(SpanDetail.Api event, Operation operation, FieldWriter out) {
    out.number(API);
    out.number(event.kind().ordinal());
    out.number(event.count() - operation.count());
    out.number(event.dataType());
    out.number(event.root());
    out.number(event.stream() - operation.stream());
    out.flag(event.captured());
  }

  private static void write(SpanDetail.Coll event, Operation operation, FieldWriter out) {
    out.number(COLL);
    out.number(event.kind().ordinal());
    out.number(event.seq() - operation.opCount());
    out.number(event.sendBuffer() - operation.sendBuffer());
    out.number(event.recvBuffer() - operation.recvBuffer());
    out.number(event.count() - operation.count());
    out.number(event.dataType());
    out.number(event.root());
    out.number(event.channels());
    out.number(event.warps());
    out.text(event.algorithm());
    out.text(event.protocol());
  }

  /** Whether {@link #write} gives the CollApi and Coll spans of two calls the same fields. */
  static boolean sameRows(PlainCall call, PlainCall other) {
    Operation own = call.operation();
    Operation its = other.operation();
    SpanDetail.Coll one = call.coll();
    SpanDetail.Coll two = other.coll();
    return own.kind() == its.kind()
        && own.dataType() == its.dataType()
        && own.peer() == its.peer()
        && one.kind() == two.kind()
        && one.seq() - own.opCount() == two.seq() - its.opCount()
        && one.sendBuffer() - own.sendBuffer() == two.sendBuffer() - its.sendBuffer()
        && one.recvBuffer() - own.recvBuffer() == two.recvBuffer() - its.recvBuffer()
        && one.count() - own.count() == two.count() - its.count()
        && one.dataType() == two.dataType()
        && one.root() == two.root()
        && one.channels() == two.channels()
        && one.warps() == two.warps()
        && one.algorithm().equals(two.algorithm())
        && one.protocol().equals(two.protocol());
  }

  private static void writeUncommon(SpanDetail detail, FieldWriter out, Model model) {
    if (detail instanceof SpanDetail.Launch event) {
      out.number(LAUNCH);
      out.number(event.stream() - model.operation.stream());
    } else if (detail instanceof SpanDetail.ProxyOp event) {
      out.number(PROXY_OP);
      out.number(event.pid());
      out.number(event.channel());
      out.number(event.peer());
      out.number(event.steps());
      out.number(event.chunkSize());
      out.flag(event.send());
    } else if (detail instanceof SpanDetail.ProxyStep event) {
      out.number(PROXY_STEP);
      out.number(event.step());
    } else if (detail instanceof SpanDetail.NetPlugin event) {
      out.number(NET_PLUGIN);
      out.number(event.pluginId());
    } else if (detail instanceof SpanDetail.CeColl event) {
      out.number(CE_COLL);
      out.number(event.kind().ordinal());
      out.number(event.seq() - model.operation.opCount());
      out.number(event.count() - model.operation.count());
      out.number(event.dataType());
      out.number(event.root());
      out.number(event.batchSize());
      out.number(event.batches());
    } else if (detail instanceof SpanDetail.CeSync event) {
      out.number(CE_SYNC);
      out.flag(event.complete());
      out.number(event.ranks());
    } else if (detail instanceof SpanDetail.CeBatch event) {
      out.number(CE_BATCH);
      out.number(event.operations());
      out.number(event.bytes());
      out.flag(event.intraSync());
    } else {
      out.number(NONE);
    }
  }

  static SpanDetail read(FieldReader in, Model model) throws IOException {
    return switch (in.integer()) {
      case NONE -> SpanDetail.NONE;
      case GROUP_API -> new SpanDetail.GroupApi(in.flag(), in.integer());
      case API ->
          new SpanDetail.Api(
              in.oneOf(KINDS),
              in.number() + model.operation.count(),
              in.integer(),
              in.integer(),
              in.number() + model.operation.stream(),
              in.flag());
      case COLL ->
          new SpanDetail.Coll(
              in.oneOf(KINDS),
              in.number() + model.operation.opCount(),
              in.number() + model.operation.sendBuffer(),
              in.number() + model.operation.recvBuffer(),
              in.number() + model.operation.count(),
              in.integer(),
              in.integer(),
              in.integer(),
              in.integer(),
              in.text(),
              in.text());
      case KERNEL_CH -> new SpanDetail.KernelCh(in.integer(), readTimer(in, model));
      case P2P ->
          new SpanDetail.P2p(
              in.oneOf(KINDS),
              in.number(),
              in.number() + model.operation.count(),
              in.integer(),
              in.integer(),
              in.integer());
      case LAUNCH -> new SpanDetail.Launch(in.number() + model.operation.stream());
      case PROXY_OP ->
          new SpanDetail.ProxyOp(
              in.integer(), in.integer(), in.integer(), in.integer(), in.integer(), in.flag());
      case PROXY_STEP -> new SpanDetail.ProxyStep(in.integer());
      case NET_PLUGIN -> new SpanDetail.NetPlugin(in.number());
      case CE_COLL ->
          new SpanDetail.CeColl(
              in.oneOf(KINDS),
              in.number() + model.operation.opCount(),
              in.number() + model.operation.count(),
              in.integer(),
              in.integer(),
              in.integer(),
              in.integer());
      case CE_SYNC -> new SpanDetail.CeSync(in.flag(), in.integer());
      case CE_BATCH -> new SpanDetail.CeBatch(in.integer(), in.number(), in.flag());
      default -> throw new IOException("unknown kind of span detail");
    };
  }

  /** GPU timers are kept exactly: a stale one is told by its value. */
  static void writeTimer(long timer, FieldWriter out, Model model) {
    out.number(timer - model.lastTimer);
    model.lastTimer = timer;
  }

  static long readTimer(FieldReader in, Model model) {
    model.lastTimer += in.number();
    return model.lastTimer;
  }
}

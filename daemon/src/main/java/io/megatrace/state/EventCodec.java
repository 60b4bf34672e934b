package io.megatrace.state;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import java.io.IOException;

/** Saves the few events that a state keeps whole. */
final class EventCodec {
  private static final OpKind[] KINDS = OpKind.values();
  private static final RankEnd.How[] ENDS = RankEnd.How.values();

  private EventCodec() {}

  static void write(StateOutput out, RankInfo info) {
    out.bits(info.time());
    out.bits(info.process());
    out.number(info.seat());
    out.number(info.rank());
    out.number(info.worldSize());
    out.flag(info.fromLauncher());
    out.bits(info.world());
    out.text(info.host());
    out.text(info.address());
    out.number(info.pid());
    out.text(info.gpuPci());
    out.text(info.gpuUuid());
    out.number(info.mask());
  }

  static RankInfo readInfo(StateInput in) throws IOException {
    return new RankInfo(
        in.bits(),
        in.bits(),
        in.integer(),
        in.integer(),
        in.integer(),
        in.flag(),
        in.bits(),
        in.text(),
        in.text(),
        in.integer(),
        in.text(),
        in.text(),
        in.integer());
  }

  /** Writes an end, or null. */
  static void write(StateOutput out, RankEnd end) {
    out.flag(end != null);
    if (end != null) {
      out.bits(end.time());
      out.constant(end.how());
      out.number(end.status());
    }
  }

  static RankEnd readEnd(StateInput in) throws IOException {
    return in.flag() ? new RankEnd(in.bits(), in.constant(ENDS), in.integer()) : null;
  }

  /** Writes an operation, or null. */
  static void write(StateOutput out, Operation op) {
    out.flag(op != null);
    if (op == null) {
      return;
    }
    out.bits(op.time());
    out.number(op.id());
    out.number(op.thread());
    out.bits(op.comm());
    out.constant(op.kind());
    out.number(op.opCount());
    out.number(op.sequence());
    out.number(op.count());
    out.number(op.dataType());
    out.number(op.reduction());
    out.number(op.peer());
    out.number(op.stream());
    out.number(op.sendBuffer());
    out.number(op.recvBuffer());
    out.number(op.group());
    out.number(op.flags());
  }

  static Operation readOperation(StateInput in) throws IOException {
    if (!in.flag()) {
      return null;
    }
    return new Operation(
        in.bits(),
        in.number(),
        in.integer(),
        in.bits(),
        in.constant(KINDS),
        in.number(),
        in.number(),
        in.number(),
        in.integer(),
        in.integer(),
        in.integer(),
        in.number(),
        in.number(),
        in.number(),
        in.number(),
        in.integer());
  }
}

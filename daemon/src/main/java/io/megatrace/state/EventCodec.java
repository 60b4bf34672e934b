package io.megatrace.state;

import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import java.io.IOException;

/** Saves the few events that a state keeps whole. */
final class EventCodec {
  private static final OpKind[] KINDS = OpKind.values();
  private static final RankEnd.How[] ENDS = RankEnd.How.values();
  private static final Operation FIRST =
      new Operation(0, 0, 0, 0, OpKind.ALL_REDUCE, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);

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
    out.number(info.ncclVersion());
    out.number(info.profilerInterface());
    out.number(info.traits());
    out.number(info.withheld());
  }

  static RankInfo readInfo(StateInput in) throws IOException {
    RankInfo info =
        new RankInfo(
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
    return in.version() < 2
        ? info
        : info.withNccl(in.integer(), in.integer(), in.integer(), in.integer());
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

  static void write(StateOutput out, GpuStatus status) {
    out.bits(status.time());
    out.constant(status.sight());
    out.number(status.error());
  }

  static GpuStatus readStatus(StateInput in) throws IOException {
    return new GpuStatus(in.bits(), in.constant(GpuStatus.Sight.values()), in.integer());
  }

  /** Writes a report that the GPU stands still, which has no end and no error. */
  static void write(StateOutput out, GpuProgress position) {
    out.bits(position.time());
    out.bits(position.comm());
    out.numbers(position.first(), position.last());
    out.constant(position.state());
    out.numbers(position.flags(), position.reachedAfter(), position.reachedBy());
  }

  static GpuProgress readPosition(StateInput in) throws IOException {
    return new GpuProgress(
        in.bits(),
        in.bits(),
        in.number(),
        in.number(),
        in.constant(GpuProgress.State.values()),
        in.integer(),
        in.number(),
        in.number(),
        0,
        0);
  }

  /** Writes how an operation differs from the one before it, which may be null. */
  static void write(StateOutput out, Operation op, Operation previous) {
    Operation base = previous == null ? FIRST : previous;
    out.number(op.time() - base.time());
    out.number(op.id() - base.id());
    out.number(op.thread() - base.thread());
    out.number(op.comm() - base.comm());
    out.constant(op.kind());
    out.number(op.opCount() - base.opCount());
    out.number(op.sequence() - base.sequence());
    out.number(op.count());
    out.number(op.dataType());
    out.number(op.reduction());
    out.number(op.peer());
    out.number(op.stream() - base.stream());
    out.number(op.sendBuffer() - base.sendBuffer());
    out.number(op.recvBuffer() - base.recvBuffer());
    out.number(op.group() - base.group());
    out.number(op.flags());
  }

  static Operation readOperation(StateInput in, Operation previous) throws IOException {
    Operation base = previous == null ? FIRST : previous;
    return new Operation(
        base.time() + in.number(),
        base.id() + in.number(),
        base.thread() + in.integer(),
        base.comm() + in.number(),
        in.constant(KINDS),
        base.opCount() + in.number(),
        base.sequence() + in.number(),
        in.number(),
        in.integer(),
        in.integer(),
        in.integer(),
        base.stream() + in.number(),
        base.sendBuffer() + in.number(),
        base.recvBuffer() + in.number(),
        base.group() + in.number(),
        in.integer());
  }
}

package io.megatrace.record;

import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;

/** Decodes what {@code intercept/src/progress} writes. */
final class ProgressDecoder {
  private static final GpuProgress.State[] STATES = GpuProgress.State.values();

  private ProgressDecoder() {}

  static GpuProgress progress(RawRecord raw, LaneContext context) throws MalformedRecordException {
    raw.require(80);
    return new GpuProgress(
        context.time(raw.ticks()),
        raw.longAt(24),
        raw.idAt(32),
        raw.id(),
        raw.choice(raw.byteAt(72), STATES),
        raw.byteAt(73),
        timeAt(48, raw, context),
        timeAt(56, raw, context),
        timeAt(64, raw, context),
        raw.intAt(76));
  }

  static GpuStatus status(RawRecord raw, long time) throws MalformedRecordException {
    raw.require(32);
    return new GpuStatus(time, raw.choiceAt(24, GpuStatus.Sight.values()), raw.intAt(28));
  }

  /** A record from the shelves comes without the rate of its ticks. */
  private static long timeAt(int offset, RawRecord raw, LaneContext context) {
    long ticks = raw.longAt(offset);
    return ticks == 0 || context.scale() == 0 ? 0 : context.time(ticks);
  }
}

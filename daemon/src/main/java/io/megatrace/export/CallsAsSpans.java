package io.megatrace.export;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;

/**
 * Lets a format made of profiler events show a rank that ran without the plugin: each operation
 * becomes a Coll or P2p span that lasts as long as the call.
 */
public final class CallsAsSpans {
  private static final String UNKNOWN = "Unknown";

  private boolean plugin;

  /** Whether the rank has the plugin, as far as the stream has come. */
  public boolean plugin() {
    return plugin;
  }

  /** The span event that stands for this one, or else the event itself. */
  public Event translate(Event event) {
    if (event instanceof RankInfo info) {
      plugin |= info.mask() != 0;
    } else if (!plugin && event instanceof Operation call && !call.captured()) {
      return start(call);
    } else if (event instanceof Return result) {
      return new SpanStop(result.time(), result.id());
    }
    return event;
  }

  private static SpanStart start(Operation call) {
    boolean p2p = call.kind().pointToPoint();
    return new SpanStart(
        call.time(),
        call.id(),
        0,
        call.thread(),
        p2p ? SpanType.P2P : SpanType.COLL,
        call.comm(),
        call.id(),
        p2p ? p2p(call) : coll(call));
  }

  private static SpanDetail p2p(Operation call) {
    long buffer = call.sendBuffer() != 0 ? call.sendBuffer() : call.recvBuffer();
    return new SpanDetail.P2p(
        call.kind(), buffer, call.count(), call.dataType(), call.peer(), Event.UNKNOWN);
  }

  private static SpanDetail coll(Operation call) {
    return new SpanDetail.Coll(
        call.kind(),
        call.sequence(),
        call.sendBuffer(),
        call.recvBuffer(),
        call.count(),
        call.dataType(),
        call.peer(),
        Event.UNKNOWN,
        Event.UNKNOWN,
        UNKNOWN,
        UNKNOWN);
  }
}

package io.megatrace.export.timeline;

import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.export.timeline.OpenSlices.Open;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.text.Text;

/** Draws the profiler's spans that an operation's own two slices do not already stand for. */
final class SpanSlices {
  private final Tracks tracks;
  private final OpenSlices open;

  SpanSlices(Tracks tracks) {
    this.tracks = tracks;
    this.open = new OpenSlices(tracks);
  }

  void start(SpanStart span) {
    if (span.detail() instanceof SpanDetail.ProxyOp op) {
      proxyOp(span, op);
      return;
    }
    Track track = track(span);
    if (track != null) {
      String name =
          span.detail() instanceof SpanDetail.ProxyStep step
              ? "Step " + step.step()
              : span.type().label();
      open.begin(span.id(), track, name, span.time(), Args.NONE);
    }
  }

  private Track track(SpanStart span) {
    return switch (span.type()) {
      case PROXY_STEP -> {
        Open parent = open.get(span.parent());
        yield proxy(parent == null ? "Proxy steps" : parent.track.name + ", steps");
      }
      case PROXY_CTRL -> proxy(Tracks.ofThread("Proxy control", span.thread()));
      case NET_PLUGIN -> proxy("Proxy network plugin");
      case KERNEL_LAUNCH, CE_COLL, CE_SYNC, CE_BATCH ->
          tracks.named(Track.Kind.LAUNCH, Tracks.ofThread("Launches", span.thread()));
      case GROUP, COLL, P2P, PROXY_OP, KERNEL_CH, GROUP_API, COLL_API, P2P_API -> null;
    };
  }

  private Track proxy(String name) {
    return tracks.named(Track.Kind.PROXY, name);
  }

  private void proxyOp(SpanStart span, SpanDetail.ProxyOp op) {
    Track track = proxy("Proxy channel " + op.channel() + (op.send() ? " send" : " receive"));
    String name = (op.send() ? "Send to " : "Receive from ") + op.peer();
    Args args =
        json -> {
          json.writeStringField("comm", Text.hash(span.comm()));
          json.writeNumberField("steps", op.steps());
          json.writeNumberField("chunk_bytes", op.chunkSize());
        };
    // Only the network transport stops its operations, and only it gives them a state.
    open.begin(span.id(), track, name, span.time(), args).endExpected = false;
  }

  void state(SpanState state) {
    Open slice = open.get(state.id());
    if (slice != null) {
      slice.endExpected = true;
    }
  }

  void stop(SpanStop stop) {
    open.end(stop.id(), stop.time());
  }

  void lost(long time) {
    open.lost(time);
  }

  void finish(long end) {
    open.finish(end);
  }
}

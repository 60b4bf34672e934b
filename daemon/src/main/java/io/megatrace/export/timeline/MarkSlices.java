package io.megatrace.export.timeline;

import io.megatrace.event.Event;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.export.timeline.OpenSlices.Open;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.operation.Recent;
import io.megatrace.text.Text;
import java.util.HashMap;
import java.util.Map;

/** Draws annotations. A tracer only names its records, and gets no slice. */
final class MarkSlices {
  private static final int MAX_TRACERS = 4096;

  private final Tracks tracks;
  private final OpenSlices open;
  private final Map<Long, String> tracers = Recent.map(MAX_TRACERS);

  /** Each track's newest point, held back for the metadata that may follow it. */
  private final Map<Track, MarkBegin> points = new HashMap<>();

  MarkSlices(Tracks tracks) {
    this.tracks = tracks;
    this.open = new OpenSlices(tracks);
  }

  void begin(MarkBegin mark) {
    if (mark.kind() == MarkBegin.Kind.TRACER) {
      tracers.put(mark.id(), Text.printable(mark.name()));
      return;
    }
    Track track =
        tracks.named(Track.Kind.ANNOTATION, Tracks.ofThread("Annotations", mark.thread()));
    releasePoint(track);
    Open slice = open.begin(mark.id(), track, mark.name(), mark.time(), args(mark));
    if (mark.kind() == MarkBegin.Kind.POINT) {
      slice.endExpected = false;
      points.put(track, mark);
    }
  }

  void describe(MarkMeta meta) {
    Open slice = open.get(meta.id());
    if (slice != null) {
      slice.put(meta.key(), meta.value());
    }
  }

  void end(MarkEnd end) {
    Open slice = open.get(end.id());
    if (slice != null) {
      releasePoint(slice.track);
      open.end(end.id(), end.time());
    }
  }

  void lost(long time) {
    open.lost(time);
  }

  void finish(long end) {
    open.finish(end);
  }

  private void releasePoint(Track track) {
    MarkBegin point = points.remove(track);
    if (point != null) {
      open.end(point.id(), point.time());
    }
  }

  private Args args(MarkBegin mark) {
    String tracer = tracers.getOrDefault(mark.parent(), "");
    return json -> {
      if (!tracer.isEmpty()) {
        json.writeStringField("tracer", tracer);
      }
      if (mark.kind() != MarkBegin.Kind.RECORD) {
        json.writeNumberField("seqNum", mark.seqNum());
      }
      if (mark.peer() != Event.UNKNOWN) {
        json.writeNumberField("peer", mark.peer());
      }
    };
  }
}

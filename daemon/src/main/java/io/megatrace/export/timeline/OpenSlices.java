package io.megatrace.export.timeline;

import io.megatrace.event.Return;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Slices that have begun, by the id that will end them. */
final class OpenSlices {
  static final int CAPACITY = 1 << 16;
  private static final int MAX_METADATA = 256;

  /** A slice without its end. */
  static final class Open {
    final Track track;
    final long start;
    private final String name;
    private final Args args;
    private Map<String, String> metadata = Map.of();

    /** Whether NCCL or the application would have told of its end. */
    boolean endExpected = true;

    private final NextLoss loss;

    private Open(Track track, String name, long start, Args args, NextLoss loss) {
      this.loss = loss;
      this.track = track;
      this.name = Text.printable(name);
      this.start = start;
      this.args = args;
    }

    void put(String key, String value) {
      if (metadata.isEmpty()) {
        metadata = new LinkedHashMap<>();
      }
      if (metadata.size() < MAX_METADATA) {
        metadata.put(Text.printable(key), Text.printable(value));
      }
    }
  }

  /** Shared by the slices that begin between two losses. */
  private static final class NextLoss {
    /** When it came, or 0. */
    long time;
  }

  private final Tracks tracks;
  private final Map<Long, Open> open = new LinkedHashMap<>();
  private NextLoss nextLoss = new NextLoss();

  OpenSlices(Tracks tracks) {
    this.tracks = tracks;
  }

  Open begin(long id, Track track, String name, long start, Args args) {
    Open slice = new Open(track, name, start, args, nextLoss);
    open.put(id, slice);
    if (open.size() > CAPACITY) {
      Open eldest = open.remove(open.keySet().iterator().next());
      draw(eldest, eldest.endExpected ? Tracks.END_UNKNOWN : "", eldest.start);
    }
    return slice;
  }

  /** The slice with this id, or null if it is not open. */
  Open get(long id) {
    return open.get(id);
  }

  void end(long id, long time) {
    Open slice = open.remove(id);
    if (slice != null) {
      draw(slice, "", time);
    }
  }

  void returned(Return result) {
    Open slice = open.remove(result.id());
    if (slice != null && result.failed()) {
      slice.put("result", Return.name(result.result()));
      draw(slice, " (failed)", result.time());
    } else if (slice != null) {
      draw(slice, "", result.time());
    }
  }

  /** The end of any open slice may be among the records that were lost at this time. */
  void lost(long time) {
    nextLoss.time = time;
    nextLoss = new NextLoss();
  }

  /** Draws what is still open, children before their parents. */
  void finish(long end) {
    List<Open> left = new ArrayList<>(open.values());
    Collections.reverse(left);
    for (Open slice : left) {
      if (!slice.endExpected) {
        draw(slice, "", slice.start);
      } else if (slice.loss.time != 0) {
        draw(slice, Tracks.END_UNKNOWN, slice.loss.time);
      } else {
        draw(slice, Tracks.UNFINISHED, end);
      }
    }
    open.clear();
  }

  private void draw(Open slice, String suffix, long end) {
    Args args =
        json -> {
          slice.args.write(json);
          if (suffix.equals(Tracks.UNFINISHED)) {
            json.writeBooleanField("unfinished", true);
          }
          if (!slice.metadata.isEmpty()) {
            json.writeObjectFieldStart("metadata");
            for (Map.Entry<String, String> entry : slice.metadata.entrySet()) {
              json.writeStringField(entry.getKey(), entry.getValue());
            }
            json.writeEndObject();
          }
        };
    String name = suffix.isEmpty() ? slice.name : slice.name + suffix;
    tracks.slice(slice.track, name, slice.start, end, null, args);
  }
}

package io.megatrace.export.perftrace;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import io.megatrace.event.MarkBegin;
import java.io.IOException;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** A record, an interval or a point that has not been written yet. */
final class PerfTraceMark {
  private static final JsonFactory JSON =
      new JsonFactory()
          .disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET)
          .disable(JsonGenerator.Feature.FLUSH_PASSED_TO_STREAM);

  /** The most keys kept for one annotation. */
  static final int MAX_KEYS = 256;

  private static final int RECORD_TRACK = -1;

  final MarkBegin begin;
  final PerfTraceFile file;
  final PerfTraceMark record;
  final Set<PerfTraceMark> children = new LinkedHashSet<>(2);
  private final Map<String, String> metadata = new LinkedHashMap<>(4);
  private boolean truncated;

  PerfTraceMark(MarkBegin begin, PerfTraceFile file, PerfTraceMark record) {
    this.begin = begin;
    this.file = file;
    this.record = record;
  }

  int keys() {
    return metadata.size();
  }

  void put(String key, String value) {
    if (metadata.size() < MAX_KEYS || metadata.containsKey(key)) {
      metadata.put(key, value);
    } else {
      truncated = true;
    }
  }

  /** Writes it as one trace event that ends at {@code end}. */
  void write(OutputStream out, int rank, long end, boolean ended) throws IOException {
    boolean point = begin.kind() == MarkBegin.Kind.POINT;
    boolean isRecord = begin.kind() == MarkBegin.Kind.RECORD;
    Map<String, String> args = new LinkedHashMap<>(metadata);
    if (!isRecord) {
      args.put("seqNum", Integer.toString(begin.seqNum()));
    }
    if (!ended && !point) {
      args.put("unfinished", "true");
    }
    if (truncated) {
      args.put("truncated", "true");
    }
    try (JsonGenerator json = JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeStringField("name", begin.name());
      json.writeStringField("cat", "COL");
      json.writeNumberField("id", begin.id());
      json.writeStringField("ph", "X");
      json.writeNumberField("pid", rank);
      json.writeNumberField("tid", isRecord ? RECORD_TRACK : begin.peer());
      json.writeNumberField("ts", begin.time() / 1000);
      // Both ends are rounded alike, so what nests in nanoseconds nests in microseconds.
      json.writeNumberField("dur", point ? 1 : Math.max(1, end / 1000 - begin.time() / 1000));
      json.writeObjectFieldStart("args");
      for (Map.Entry<String, String> arg : args.entrySet()) {
        json.writeStringField(arg.getKey(), arg.getValue());
      }
      json.writeEndObject();
      json.writeEndObject();
    }
  }
}

package io.megatrace.view.stats;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import io.megatrace.diagnose.job.CommLabel;
import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.event.Event;
import io.megatrace.export.Decimals;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.Writer;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** {@link Stats} as one JSON object. What is not known is null. */
public final class StatsJson {
  private static final int VERSION = 1;
  static final JsonFactory JSON =
      new JsonFactoryBuilder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  private StatsJson() {}

  /** Writes it as one line. */
  public static void write(Stats stats, Breakdown by, Writer out) throws IOException {
    try (JsonGenerator json = JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeNumberField("version", VERSION);
      json.writeStringField("run", stats.run());
      json.writeNumberField("ranks", stats.ranks());
      json.writeNumberField("lost_records", stats.lostRecords());
      json.writeNumberField("lost_operations", stats.lostOperations());
      writeSteps(stats.job().steps(), json);
      writeCommunicators(stats, json);
      if (by != Breakdown.COMMUNICATOR) {
        writeGroups(stats, by, json);
      }
      json.writeArrayFieldStart("operations");
      for (StatsRow row : stats.rows()) {
        writeRow(row, json);
      }
      json.writeEndArray();
      json.writeArrayFieldStart("notes");
      for (String note : stats.notes()) {
        json.writeString(note);
      }
      json.writeEndArray();
      json.writeEndObject();
      json.writeRaw('\n');
    }
  }

  static void writeSteps(Steps steps, JsonGenerator json) throws IOException {
    json.writeObjectFieldStart("steps");
    json.writeNumberField("count", steps.count());
    json.writeBooleanField("annotated", steps.annotated());
    writeStep(steps.medianNanos(), steps.parts(), json);
    json.writeEndObject();
  }

  private static void writeStep(long nanos, Optional<StepParts> parts, JsonGenerator json)
      throws IOException {
    rate(json, "median_seconds", nanos == 0 ? Double.NaN : nanos / 1e9);
    writeParts(parts, json);
  }

  static void writeParts(Optional<StepParts> parts, JsonGenerator json) throws IOException {
    for (StepParts.Part part : StepParts.Part.values()) {
      rate(
          json,
          name(part) + "_seconds",
          parts.map(known -> known.of(part) / 1e9).orElse(Double.NaN));
    }
  }

  static String name(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static void writeCommunicators(Stats stats, JsonGenerator json) throws IOException {
    json.writeArrayFieldStart("communicators");
    List<CommLabel> labels =
        stats.rows().stream()
            .map(row -> row.key.comm())
            .distinct()
            .flatMap(id -> stats.labels().of(id).stream())
            .toList();
    for (CommLabel label : labels) {
      json.writeStartObject();
      json.writeStringField("comm", Text.hash(label.id()));
      json.writeStringField("group_hash", Long.toString(label.id()));
      json.writeStringField("name", label.name());
      json.writeStringField(
          "role", label.role() == CommLabel.Role.UNKNOWN ? null : label.role().label());
      writeRanks(label.members(), json);
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeGroups(Stats stats, Breakdown by, JsonGenerator json)
      throws IOException {
    json.writeArrayFieldStart("by_" + name(by));
    for (RankFigures group : RankFigures.of(stats, by)) {
      json.writeStartObject();
      json.writeStringField("host", group.host());
      writeRanks(group.ranks(), json);
      json.writeNumberField("count", group.totals().calls);
      json.writeNumberField("bytes", group.totals().bytes);
      json.writeNumberField("enqueue_seconds", group.totals().enqueueNanos / 1e9);
      json.writeObjectFieldStart("steps");
      writeStep(group.stepNanos(), group.parts(), json);
      json.writeEndObject();
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeRanks(List<Integer> ranks, JsonGenerator json) throws IOException {
    json.writeFieldName("ranks");
    json.writeArray(ranks.stream().mapToInt(Integer::intValue).toArray(), 0, ranks.size());
  }

  private static void writeRow(StatsRow row, JsonGenerator json) throws IOException {
    StatsRow.Key key = row.key;
    json.writeStartObject();
    json.writeStringField("comm", Text.hash(key.comm()));
    json.writeStringField("comm_name", row.name);
    number(json, "comm_size", row.ranks != Event.UNKNOWN, row.ranks);
    json.writeStringField("operation", key.kind().label());
    number(json, "size", !key.inElements(), key.size());
    number(json, "elements", key.inElements(), key.size());
    json.writeBooleanField("up_to", key.upTo());
    json.writeNumberField("count", row.count);
    number(json, "bytes", !key.inElements(), row.bytes);
    json.writeNumberField("unfinished", row.unfinished);
    json.writeNumberField("failed", row.failed);
    times(json, "enqueue_us", row.enqueue);
    times(json, "gpu_us", row.gpu);
    json.writeNumberField("gpu_shared", row.shared);
    json.writeNumberField("gpu_realigned", row.realigned);
    rate(json, "algbw_gbps", row.algorithmBandwidth());
    rate(json, "busbw_gbps", row.busBandwidth());
    json.writeEndObject();
  }

  private static void times(JsonGenerator json, String name, Times times) throws IOException {
    if (times.count() == 0) {
      json.writeNullField(name);
      return;
    }
    json.writeObjectFieldStart(name);
    json.writeNumberField("count", times.count());
    micros(json, "mean", Math.round(times.sum() / times.count()));
    micros(json, "p50", times.percentile(50));
    micros(json, "p99", times.percentile(99));
    micros(json, "max", times.max());
    json.writeEndObject();
  }

  private static void micros(JsonGenerator json, String name, long nanos) throws IOException {
    json.writeFieldName(name);
    json.writeNumber(Decimals.of(nanos, 3));
  }

  private static void number(JsonGenerator json, String name, boolean known, long value)
      throws IOException {
    json.writeFieldName(name);
    if (known) {
      json.writeNumber(Long.toUnsignedString(value));
    } else {
      json.writeNull();
    }
  }

  static void rate(JsonGenerator json, String name, double value) throws IOException {
    if (Double.isNaN(value)) {
      json.writeNullField(name);
    } else {
      json.writeNumberField(name, value);
    }
  }
}

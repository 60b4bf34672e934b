package io.megatrace.view.stats;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.Writer;
import java.util.List;

/** {@link RunChanges} as one JSON object. What is not known is null. */
public final class ChangesJson {
  private static final int VERSION = 1;

  private ChangesJson() {}

  /** Writes it as one line. */
  public static void write(RunChanges changes, Writer out) throws IOException {
    try (JsonGenerator json = StatsJson.JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeNumberField("version", VERSION);
      json.writeStringField("summary", ChangesText.summary(changes));
      StatsJson.rate(json, "step_ratio", changes.ratio());
      json.writeStringField("cause", changes.cause().map(StatsJson::name).orElse(null));
      json.writeObjectFieldStart("change");
      StatsJson.writeParts(changes.growth(), json);
      json.writeEndObject();
      writeRun("before", changes.before, json);
      writeRun("after", changes.after, json);
      writeCalls(changes.calls(), json);
      writeRanks(changes.ranks(), json);
      writeSetUp(changes.setUp, json);
      writeTexts("notes", changes.notes, json);
      json.writeEndObject();
      json.writeRaw('\n');
    }
  }

  private static void writeRun(String key, Stats stats, JsonGenerator json) throws IOException {
    json.writeObjectFieldStart(key);
    json.writeStringField("run", stats.run());
    StatsJson.writeSteps(stats.job().steps(), json);
    json.writeEndObject();
  }

  private static void writeCalls(List<RunChanges.OfCall> calls, JsonGenerator json)
      throws IOException {
    json.writeArrayFieldStart("calls");
    for (RunChanges.OfCall call : calls) {
      json.writeStartObject();
      json.writeStringField("comm_short_name", call.key().comm());
      json.writeStringField("operation", call.key().operation());
      writeCost("before", call.before(), json);
      writeCost("after", call.after(), json);
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeCost(String key, CallCost cost, JsonGenerator json) throws IOException {
    json.writeObjectFieldStart(key);
    json.writeNumberField("count", cost.calls());
    json.writeNumberField("bytes", Math.round(cost.bytes()));
    StatsJson.rate(json, "seconds", cost.nanos() / 1e9);
    json.writeEndObject();
  }

  private static void writeRanks(List<RunChanges.OfRank> ranks, JsonGenerator json)
      throws IOException {
    json.writeArrayFieldStart("ranks");
    for (RunChanges.OfRank rank : ranks) {
      json.writeStartObject();
      json.writeNumberField("rank", rank.rank());
      json.writeStringField("host_before", rank.hostBefore());
      json.writeStringField("host_after", rank.hostAfter());
      json.writeNumberField("seconds", rank.nanos() / 1e9);
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeSetUp(List<SetUp.Difference> differences, JsonGenerator json)
      throws IOException {
    json.writeArrayFieldStart("setup");
    for (SetUp.Difference difference : differences) {
      json.writeStartObject();
      json.writeStringField("what", difference.what());
      writeTexts("before", difference.before(), json);
      writeTexts("after", difference.after(), json);
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeTexts(String key, List<String> texts, JsonGenerator json)
      throws IOException {
    json.writeFieldName(key);
    json.writeArray(texts.toArray(String[]::new), 0, texts.size());
  }
}

package io.megatrace.diagnose.explain;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.StackGroup;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.CommLabel;
import io.megatrace.event.RankInfo;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Findings as JSON, on one line and in ASCII, so that no name can disturb a terminal. */
public final class FindingJson {
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private FindingJson() {}

  /** An object with the keys {@code run}, {@code findings}, {@code doubt} and {@code notes}. */
  public static String of(Verdict verdict) {
    return object(
        json -> {
          writeKnown(json, "run", verdict.run());
          json.writeArrayFieldStart("findings");
          for (Finding finding : verdict.findings()) {
            json.writeStartObject();
            writeFields(json, finding);
            json.writeEndObject();
          }
          json.writeEndArray();
          writeKnown(json, "doubt", verdict.doubt());
          writeTexts(json, "notes", verdict.notes());
        });
  }

  /** One finding's object. */
  public static String of(Finding finding) {
    return object(json -> writeFields(json, finding));
  }

  /** Writes a finding's keys into an open object, to which the caller may add its own. */
  public static void writeFields(JsonGenerator json, Finding finding) throws IOException {
    json.writeStringField("kind", finding.kind().label());
    writeKnown(json, "rule", finding.rule());
    writeRanks(json, "culprits", finding.culprits());
    writeRanks(json, "waiting", finding.waiting());
    json.writeStringField("summary", finding.summary());
    json.writeBooleanField("hang", finding.hang());
    json.writeStringField("since", Instant.EPOCH.plusNanos(finding.since()).toString());
    json.writeNumberField("duration_seconds", seconds(finding.durationNanos()));
    json.writeNumberField("lost_seconds", seconds(finding.lostNanos()));
    writeCall(json, finding.comm(), finding.call());
    writeBearings(json, finding);
    json.writeArrayFieldStart("where");
    Map<Integer, CallStack> stacks = new HashMap<>();
    finding
        .stacks()
        .forEach(group -> group.ranks().forEach(rank -> stacks.put(rank, group.stack())));
    for (RankInfo place : finding.where()) {
      writePlace(json, place, stacks.getOrDefault(place.rank(), CallStack.EMPTY));
    }
    json.writeEndArray();
    json.writeArrayFieldStart("stacks");
    for (StackGroup group : finding.stacks()) {
      json.writeStartObject();
      writeRanks(json, "ranks", group.ranks());
      writeStack(json, group.stack());
      json.writeEndObject();
    }
    json.writeEndArray();
    json.writeArrayFieldStart("suspects");
    for (RankInfo place : finding.suspects()) {
      writePlace(json, place, stacks.getOrDefault(place.rank(), CallStack.EMPTY));
    }
    json.writeEndArray();
    json.writeArrayFieldStart("waits");
    for (Finding.Hop wait : finding.waits()) {
      json.writeStartObject();
      writeRanks(json, "ranks", wait.ranks());
      writeRanks(json, "on", wait.on());
      writeCall(json, wait.comm(), wait.call());
      json.writeEndObject();
    }
    json.writeEndArray();
    writeTexts(json, "evidence", finding.evidence());
    json.writeStringField("advice", finding.advice());
  }

  private static void writeBearings(JsonGenerator json, Finding finding) throws IOException {
    OptionalLong step = finding.bearings().step();
    json.writeObjectField("step", step.isPresent() ? step.getAsLong() : null);
    Optional<CommLabel> comm = finding.bearings().comm();
    writeKnown(json, "comm_short_name", comm.map(CommLabel::name).orElse(""));
    writeKnown(json, "comm_role", comm.map(label -> label.role().label()).orElse(""));
    writeKnown(json, "group_hash", finding.comm() == 0 ? "" : Long.toString(finding.comm()));
  }

  private static double seconds(long nanos) {
    return nanos / 1_000_000 / 1e3;
  }

  /** An id is text, because jq and JavaScript round 64-bit numbers. */
  private static void writeCall(JsonGenerator json, long comm, String call) throws IOException {
    writeKnown(json, "comm", comm == 0 ? "" : Text.hash(comm));
    writeKnown(json, "call", call);
  }

  private static void writePlace(JsonGenerator json, RankInfo place, CallStack stack)
      throws IOException {
    json.writeStartObject();
    json.writeNumberField("rank", place.rank());
    writeKnown(json, "host", place.host());
    if (place.pid() > 0) {
      json.writeNumberField("pid", place.pid());
    } else {
      json.writeNullField("pid");
    }
    writeKnown(json, "gpu_pci", place.gpuPci());
    writeKnown(json, "gpu_uuid", place.gpuUuid());
    writeStack(json, stack);
    json.writeEndObject();
  }

  private static void writeStack(JsonGenerator json, CallStack stack) throws IOException {
    json.writeArrayFieldStart("stack");
    for (CodeLine frame : stack.frames()) {
      json.writeStartObject();
      json.writeStringField("function", frame.function());
      json.writeStringField("file", frame.file());
      json.writeNumberField("line", frame.line());
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void writeKnown(JsonGenerator json, String key, String text) throws IOException {
    json.writeStringField(key, text.isEmpty() ? null : text);
  }

  private static void writeRanks(JsonGenerator json, String key, List<Integer> ranks)
      throws IOException {
    json.writeArrayFieldStart(key);
    for (int rank : ranks) {
      json.writeNumber(rank);
    }
    json.writeEndArray();
  }

  private static void writeTexts(JsonGenerator json, String key, List<String> texts)
      throws IOException {
    json.writeFieldName(key);
    json.writeArray(texts.toArray(String[]::new), 0, texts.size());
  }

  private static String object(Keys fields) {
    StringWriter text = new StringWriter();
    try (JsonGenerator json = JSON.createGenerator(text)) {
      json.writeStartObject();
      fields.write(json);
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException("writing to memory failed", e);
    }
    return text.toString();
  }

  private interface Keys {
    void write(JsonGenerator json) throws IOException;
  }
}

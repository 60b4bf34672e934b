package io.megatrace.view.runs;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import io.megatrace.view.runs.RunSummary.Blame;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.List;

/** The list of runs as one line of JSON, in ASCII. */
public final class RunsJson {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  private RunsJson() {}

  /** Prints the runs, the suspects and the notes. */
  public static void print(RunList list, PrintWriter out) throws IOException {
    try (JsonGenerator json = JSON.createGenerator(out)) {
      json.writeStartObject();
      json.writeArrayFieldStart("runs");
      for (RunSummary run : list.runs()) {
        write(json, run);
      }
      json.writeEndArray();
      List<Suspect> hosts = Suspect.hosts(list);
      write(json, "suspects", hosts, false);
      write(json, "suspect_gpus", Suspect.gpus(list), true);
      json.writeStringField("exclude", Suspect.exclude(hosts));
      texts(json, "notes", list.notes());
      json.writeEndObject();
    }
    out.println();
  }

  private static void write(JsonGenerator json, RunSummary run) throws IOException {
    json.writeStartObject();
    json.writeStringField("name", run.name());
    texts(json, "folders", run.folders().stream().map(own -> own.path().toString()).toList());
    json.writeStringField("started", Instant.EPOCH.plusNanos(run.started()).toString());
    json.writeNumberField("duration_seconds", Math.max(0, run.lastSeen() - run.started()) / 1e9);
    json.writeNumberField("ranks", run.ranks());
    json.writeNumberField("hosts", run.hosts());
    json.writeObjectFieldStart("steps");
    json.writeNumberField("count", run.steps());
    json.writeObjectField("median_seconds", run.stepNanos() == 0 ? null : run.stepNanos() / 1e9);
    json.writeEndObject();
    json.writeStringField("end", run.ending().label());
    json.writeBooleanField("deleted", run.deleted());
    json.writeStringField("verdict", run.verdict());
    json.writeFieldName("findings");
    json.writeRawValue(run.findings());
    json.writeEndObject();
  }

  private static void write(JsonGenerator json, String key, List<Suspect> suspects, boolean gpus)
      throws IOException {
    json.writeArrayFieldStart(key);
    for (Suspect suspect : suspects) {
      json.writeStartObject();
      json.writeStringField("host", suspect.latest().host());
      if (gpus) {
        json.writeStringField("gpu_pci", suspect.latest().gpuPci());
        json.writeStringField("gpu_uuid", suspect.latest().gpuUuid());
      }
      json.writeNumberField("runs", suspect.runs().size());
      texts(json, "run_names", suspect.runs());
      texts(json, "kinds", suspect.all(Blame::kind));
      texts(json, "pods", suspect.all(Blame::pod));
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  private static void texts(JsonGenerator json, String key, List<String> texts) throws IOException {
    json.writeFieldName(key);
    json.writeArray(texts.toArray(String[]::new), 0, texts.size());
  }
}

package io.megatrace.export.perftrace;

import static io.megatrace.export.SampleStreams.HOSTILE;
import static io.megatrace.export.SampleStreams.T0;
import static io.megatrace.export.SampleStreams.US;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.event.Event;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkBegin.Kind;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.RankEnd;
import io.megatrace.export.MemoryFiles;
import io.megatrace.export.SampleStreams;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PerfTraceOutputTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String FILE = "out/ctran_trace_log.4242.rank3.0.json";
  private static final List<Event> STEP =
      List.of(
          SampleStreams.info(3, 0),
          begin(0, 1, 0, Kind.TRACER, "", 0),
          begin(10, 2, 1, Kind.RECORD, "step", 0),
          new MarkMeta(T0, 2, "n", "41"),
          begin(20, 3, 2, Kind.INTERVAL, "send", 7),
          begin(25, 4, 2, Kind.POINT, "ready", 8),
          new MarkMeta(T0, 4, HOSTILE, HOSTILE),
          new MarkEnd(T0 + 50 * US, 3),
          new MarkEnd(T0 + 90 * US, 2),
          new MarkEnd(T0 + 99 * US, 1));

  private static MarkBegin begin(long us, long id, long parent, Kind kind, String name, int seq) {
    return new MarkBegin(T0 + us * US, id, parent, 1, kind, name, seq, 2);
  }

  private static JsonNode read(MemoryFiles files, String name) throws IOException {
    return JSON.readTree(files.bytes(name));
  }

  @Test
  void writesRecordsIntervalsAndPoints() throws IOException {
    String expected =
        """
        [{"name": "send", "cat": "COL", "id": 3, "ph": "X", "pid": 3, "tid": 2,
          "ts": 1800000000000020, "dur": 30, "args": {"seqNum": "7"}},
         {"name": "step", "cat": "COL", "id": 2, "ph": "X", "pid": 3, "tid": -1,
          "ts": 1800000000000010, "dur": 80, "args": {"n": "41"}},
         {"name": "ready", "cat": "COL", "id": 4, "ph": "X", "pid": 3, "tid": 2,
          "ts": 1800000000000025, "dur": 1, "args": {%1$s: %1$s, "seqNum": "8"}}]
        """;
    assertThat(read(MemoryFiles.of(new PerfTraceOutput(), STEP), FILE))
        .isEqualTo(JSON.readTree(expected.formatted(JSON.writeValueAsString(HOSTILE))));
  }

  @Test
  void isAWholeArrayAfterEveryFlush() throws IOException {
    for (int events = 3; events <= STEP.size(); events++) {
      MemoryFiles files = new MemoryFiles();
      files.feed(new PerfTraceOutput(), STEP.subList(0, events));
      JsonNode array = read(files, FILE);

      assertThat(array).hasSize(events < 5 ? 1 : events < 6 ? 2 : 3);
      assertThat(array.findValues("unfinished").isEmpty()).isEqualTo(events >= 9);
    }
  }

  @Test
  void aKillLeavesWhatWasOpenUnfinishedToTheEnd() throws IOException {
    List<Event> events = new ArrayList<>(STEP.subList(0, 5));
    events.add(new RankEnd(T0 + 1020 * US, RankEnd.How.KILLED, Event.UNKNOWN));
    JsonNode array = read(MemoryFiles.of(new PerfTraceOutput(), events), FILE);

    assertThat(array.findValuesAsText("unfinished")).containsExactly("true", "true");
    assertThat(array.findValuesAsText("dur")).containsExactly("1010", "1000");
  }

  @Test
  void aRestartedDaemonContinuesTheArray() throws IOException {
    MemoryFiles files = new MemoryFiles();
    files.feed(new PerfTraceOutput(), STEP.subList(0, 9));
    files.feed(new PerfTraceOutput(), STEP.subList(0, 2));
    assertThat(read(files, FILE)).hasSize(3);
    List<Event> later = List.of(STEP.get(0), STEP.get(1), begin(200, 5, 1, Kind.RECORD, "next", 0));
    files.feed(new PerfTraceOutput(), later).finish();

    assertThat(read(files, FILE).findValuesAsText("name"))
        .containsExactly("send", "step", "ready", "next");
  }

  @Test
  void givesEachTracerAFileAndKeepsRecordsWhoseTracerWasLost() throws IOException {
    List<Event> events = new ArrayList<>(STEP);
    events.add(begin(100, 5, 0, Kind.TRACER, "", 1));
    events.add(begin(100, 6, 5, Kind.RECORD, "second", 0));
    events.add(begin(100, 7, 0, Kind.TRACER, "unused", 2));
    events.add(begin(100, 8, 999, Kind.RECORD, "stray", 0));
    events.add(new MarkEnd(T0, 12345));

    assertThat(MemoryFiles.of(new PerfTraceOutput(), events).names())
        .containsExactly(
            FILE,
            FILE.replace(".0.", ".1."),
            FILE.replace(".0.", "." + PerfTraceWriter.STRAYS + "."));
  }

  @Test
  void writesOutWhatItCannotHold() throws IOException {
    List<Event> events = new ArrayList<>(STEP.subList(0, 3));
    int marks = 3 * PerfTraceWriter.MAX_OPEN;
    for (int i = 0; i < marks; i++) {
      events.add(begin(i, 10 + i, 2, i % 2 == 0 ? Kind.POINT : Kind.INTERVAL, "x", i));
    }

    assertThat(read(MemoryFiles.of(new PerfTraceOutput(), events), FILE).size())
        .isEqualTo(marks + 1);
  }
}

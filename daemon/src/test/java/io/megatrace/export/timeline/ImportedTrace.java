package io.megatrace.export.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A timeline, read by the rules of Perfetto's JSON importer. Whatever the importer would drop, move
 * or count as an error fails the test.
 */
final class ImportedTrace {
  /** Older versions keep a slice's depth in one byte. */
  private static final int MAX_DEPTH = 255;

  record Slice(
      int rank, String track, String name, long start, long end, int depth, JsonNode args) {}

  record Arrow(Slice from, Slice to) {}

  final JsonNode root;
  final Map<Integer, String> processes = new TreeMap<>();
  final List<Slice> slices = new ArrayList<>();
  final List<Arrow> arrows = new ArrayList<>();
  final List<JsonNode> instants = new ArrayList<>();

  private final Map<Integer, String> tracks = new HashMap<>();
  private final Map<Integer, Integer> processOfThread = new HashMap<>();
  private final Map<Integer, Deque<Slice>> stacks = new HashMap<>();
  private final Map<String, Slice> openFlows = new HashMap<>();

  ImportedTrace(byte[] file) throws IOException {
    root =
        JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build()
            .readTree(file);
    List<JsonNode> events = new ArrayList<>();
    root.get("traceEvents").forEach(events::add);
    // By time; at one time the longest slice first, then all else in the file's order.
    events.sort(
        Comparator.comparing((JsonNode event) -> !event.get("ph").asText().equals("M"))
            .thenComparingLong(event -> nanos(event, "ts"))
            .thenComparingLong(event -> -nanos(event, "dur")));
    events.forEach(this::accept);
    assertThat(openFlows).as("flows that never end").isEmpty();
  }

  List<Slice> on(int rank, String trackPrefix) {
    return slices.stream().filter(s -> s.rank == rank && s.track.startsWith(trackPrefix)).toList();
  }

  /** The importer reads microseconds into a double. Cutting and rounding it must agree. */
  private static long nanos(JsonNode event, String key) {
    double nanos = event.path(key).asDouble() * 1000;
    if ((long) nanos != Math.round(nanos)) {
      throw new AssertionError(key + " loses a nanosecond in " + event);
    }
    return (long) nanos;
  }

  private void accept(JsonNode event) {
    int pid = event.get("pid").intValue();
    int tid = event.get("tid").intValue();
    assertThat(pid).isNotNegative();
    assertThat(nanos(event, "ts")).isNotNegative();
    assertThat(processOfThread.computeIfAbsent(tid, t -> pid)).as("owner of a tid").isEqualTo(pid);
    String name = event.get("name").textValue();
    switch (event.get("ph").asText()) {
      case "M" -> {
        if (name.equals("process_name")) {
          processes.put(pid, event.at("/args/name").textValue());
        } else if (name.equals("thread_name")) {
          tracks.put(tid, event.at("/args/name").textValue());
        }
      }
      case "X" -> slice(event, pid, tid, name);
      case "s", "t", "f" -> flow(event, tid, name);
      case "i" -> instants.add(event);
      default -> throw new AssertionError("unexpected phase in " + event);
    }
  }

  private void slice(JsonNode event, int pid, int tid, String name) {
    long start = nanos(event, "ts");
    long end = start + nanos(event, "dur");
    assertThat(end).isGreaterThanOrEqualTo(start);
    Deque<Slice> stack = stacks.computeIfAbsent(tid, t -> new ArrayDeque<>());
    while (!stack.isEmpty() && stack.peek().end <= start) {
      stack.pop();
    }
    if (!stack.isEmpty() && stack.peek().end < end) {
      throw new AssertionError(event + " does not nest in " + stack.peek());
    }
    assertThat(stack.size()).isLessThan(MAX_DEPTH);
    assertThat(tracks).containsKey(tid);
    Slice slice =
        new Slice(pid, tracks.get(tid), name, start, end, stack.size(), event.get("args"));
    stack.push(slice);
    slices.add(slice);
  }

  /** A flow event binds to the slice that was last opened on its track. */
  private void flow(JsonNode event, int tid, String name) {
    Slice slice = stacks.getOrDefault(tid, new ArrayDeque<>()).peek();
    assertThat(slice).as("slice under %s", event).isNotNull();
    assertThat(slice.start).isEqualTo(nanos(event, "ts"));
    String key = event.get("id") + "/" + event.get("cat") + "/" + name;
    String phase = event.get("ph").asText();
    Slice previous = phase.equals("f") ? openFlows.remove(key) : openFlows.put(key, slice);
    if (phase.equals("s")) {
      assertThat(previous).as("second start of %s", key).isNull();
    } else {
      assertThat(previous).as("start of %s", key).isNotNull();
      arrows.add(new Arrow(previous, slice));
    }
    if (phase.equals("f")) {
      assertThat(event.path("bp").asText()).as("else it binds to the next slice").isEqualTo("e");
    }
  }
}

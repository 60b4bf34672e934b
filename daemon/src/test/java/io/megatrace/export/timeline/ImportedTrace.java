package io.megatrace.export.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A timeline as Perfetto's {@link TraceProcessor} imports it. The test fails if that counts an
 * error, leaves out a slice or an arrow, or has a slice stick out of its parent.
 */
final class ImportedTrace {
  private static final String COMPLAINTS =
      """
      SELECT name || ' = ' || value FROM stats
      WHERE value > 0 AND (severity != 'info' OR name GLOB 'flow*' OR name GLOB 'misplaced*')
      UNION ALL SELECT name || ' has a negative time' FROM slice WHERE ts < 0 OR dur < 0
      UNION ALL SELECT child.name || ' sticks out of ' || parent.name
      FROM slice child JOIN slice parent ON parent.id = child.parent_id
      WHERE child.ts + child.dur > parent.ts + parent.dur\
      """;
  private static final String PROCESSES =
      "SELECT '' || pid, name FROM process WHERE name IS NOT NULL";
  private static final String ARGS =
      "SELECT '' || arg_set_id, substr(key, 6), display_value FROM args WHERE key GLOB 'args.*'";
  private static final String SLICES =
      """
      SELECT '' || slice.id, ifnull('' || pid, ''), ifnull(thread.name, ''), ifnull(slice.name, ''),
        '' || ts, '' || (ts + dur), '' || depth, ifnull('' || slice.arg_set_id, '')
      FROM slice LEFT JOIN thread_track ON thread_track.id = track_id
        LEFT JOIN thread USING (utid) LEFT JOIN process USING (upid)
      ORDER BY slice.id\
      """;
  private static final String FLOWS = "SELECT '' || slice_out, '' || slice_in FROM flow";

  /** Nested arguments have keys such as {@code metadata.n}. */
  record Slice(
      int rank,
      String track,
      String name,
      long start,
      long end,
      int depth,
      Map<String, String> args) {}

  record Arrow(Slice from, Slice to) {}

  final JsonNode root;
  final Map<Integer, String> processes = new TreeMap<>();
  final List<Slice> slices = new ArrayList<>();
  final List<Arrow> arrows = new ArrayList<>();

  /** The names of the events that are on no thread's track. */
  final List<String> instants = new ArrayList<>();

  ImportedTrace(byte[] file) throws IOException {
    root =
        JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build()
            .readTree(file);
    var tables = TraceProcessor.query(file, COMPLAINTS, PROCESSES, ARGS, SLICES, FLOWS);
    assertThat(tables.get(0)).as("Perfetto's complaints").isEmpty();
    tables.get(1).forEach(row -> processes.put(Integer.valueOf(row.get(0)), row.get(1)));
    Map<String, Slice> byId = readSlices(tables.get(3), tables.get(2));
    tables.get(4).forEach(row -> arrows.add(new Arrow(byId.get(row.get(0)), byId.get(row.get(1)))));
    assertThat(List.of(slices.size(), instants.size(), arrows.size(), written("f")))
        .as("slices, instants, arrows and ends of flows")
        .containsExactly(written("X"), written("i"), written("t", "f"), written("s"));
  }

  List<Slice> on(int rank, String trackPrefix) {
    return slices.stream().filter(s -> s.rank == rank && s.track.startsWith(trackPrefix)).toList();
  }

  private Map<String, Slice> readSlices(List<List<String>> rows, List<List<String>> argRows) {
    Map<String, Map<String, String>> args = new HashMap<>();
    for (List<String> row : argRows) {
      args.computeIfAbsent(row.get(0), set -> new HashMap<>()).put(row.get(1), row.get(2));
    }
    Map<String, Slice> byId = new HashMap<>();
    for (List<String> row : rows) {
      if (row.get(2).isEmpty()) {
        instants.add(row.get(3));
        continue;
      }
      Slice slice =
          new Slice(
              Integer.parseInt(row.get(1)),
              row.get(2),
              row.get(3),
              Long.parseLong(row.get(4)),
              Long.parseLong(row.get(5)),
              Integer.parseInt(row.get(6)),
              args.getOrDefault(row.get(7), Map.of()));
      slices.add(slice);
      byId.put(row.get(0), slice);
    }
    return byId;
  }

  private int written(String... phases) {
    Set<String> wanted = Set.of(phases);
    int count = 0;
    for (JsonNode event : root.get("traceEvents")) {
      count += wanted.contains(event.get("ph").asText()) ? 1 : 0;
    }
    return count;
  }
}

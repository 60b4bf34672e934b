package io.megatrace.cli;

import static io.megatrace.export.SampleStreams.T0;
import static io.megatrace.export.SampleStreams.US;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.export.SampleStreams;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportAndStatsTest {
  @TempDir private Path temp;
  private StringWriter out;
  private StringWriter err;

  private Path logs() {
    return temp.resolve("logs");
  }

  private int run(Object... arguments) {
    out = new StringWriter();
    err = new StringWriter();
    return Megatrace.commandLine()
        .setOut(new PrintWriter(out))
        .setErr(new PrintWriter(err))
        .execute(Arrays.stream(arguments).map(Object::toString).toArray(String[]::new));
  }

  private int export(String format, String output) {
    return run("export", "--format", format, "-o", temp + "/" + output, logs());
  }

  private JsonNode stats() throws IOException {
    assertThat(run("stats", "--json", logs())).as(() -> err.toString()).isZero();
    return new ObjectMapper().readTree(out.toString());
  }

  private void writeTwoRanks() throws IOException {
    TestRuns.write(
        logs(),
        Map.of(0, SampleStreams.rank(0, SampleStreams.HOSTILE), 1, SampleStreams.rank(1, "")));
  }

  private static List<Event> allReduces(int count) {
    List<Event> events = new ArrayList<>(SampleStreams.rank(0, "").subList(0, 2));
    for (int i = 1; i <= count; i++) {
      events.addAll(
          SampleStreams.allReduce(
              T0 + i * 200_000 * US, 10L * i, 1_000_000, (i % 100 + 1) * 1000 * US));
    }
    return events;
  }

  @Test
  void theOutputIsAPrefixAFileOrADirectoryAsSuitsTheFormat() throws IOException {
    writeTwoRanks();
    for (int again = 0; again < 2; again++) {
      assertThat(export("ndjson", "a/trace")).isZero();
      assertThat(export("ndjson", "b/")).isZero();
      assertThat(export("calls", "c")).isZero();
      assertThat(export("events", "d")).isZero();
      assertThat(export("csv", "all.csv")).isZero();
    }

    assertThat(temp.resolve("a/trace.rank_1.zst")).isNotEmptyFile();
    assertThat(temp.resolve("b/nccl_trace_log.rank_0.zst")).isNotEmptyFile();
    assertThat(Files.readAllLines(temp.resolve("c/nccl_trace_1.txt"))).hasSize(1);
    assertThat(temp.resolve("d/my_profiler_rank1_comm" + SampleStreams.COMM_DECIMAL + ".log"))
        .exists();
    assertThat(Files.readAllLines(temp.resolve("all.csv")))
        .extracting(line -> line.split(",")[0])
        .containsExactly("rank", "0", "1");
    assertThat(export("perftrace", "e")).isZero();
    assertThat(err.toString()).contains("wrote no file");
  }

  @Test
  void anUnknownFormatListsTheKnownOnes() throws IOException {
    writeTwoRanks();
    assertThat(export("xml", "x")).isEqualTo(2);
    assertThat(err.toString()).contains("'xml'", "ndjson", "perftrace");
  }

  @Test
  void anUnwritableFileIsNamedAndTheOtherRanksGoOn() throws IOException {
    writeTwoRanks();
    Files.createDirectories(temp.resolve("c/nccl_trace_0.txt"));

    assertThat(export("calls", "c")).isEqualTo(2);
    assertThat(err.toString()).contains("cannot write", "nccl_trace_0.txt");
    assertThat(temp.resolve("c/nccl_trace_1.txt")).isNotEmptyFile();
    assertThat(run("export", "--format", "csv", "-o", "/dev/full", logs())).isEqualTo(2);
    assertThat(err.toString()).contains("/dev/full: No space left on device");
  }

  @Test
  void aTornHistoryIsNamedAndAllBeforeTheTearIsExported() throws IOException {
    JobSettings settings = TestRuns.settings(logs(), "");
    Path run = TestRuns.write(settings, Map.of(0, allReduces(20_000)), T0);
    assertThat(export("calls", "whole")).isZero();
    Path history;
    try (Stream<Path> files = Files.walk(run)) {
      history = files.filter(file -> file.toString().endsWith(".events")).findFirst().orElseThrow();
    }
    byte[] bytes = Files.readAllBytes(history);
    Files.write(history, Arrays.copyOf(bytes, bytes.length - 20));

    assertThat(export("calls", "torn")).isZero();
    assertThat(err.toString()).contains(history.getFileName().toString());
    List<String> whole = Files.readAllLines(temp.resolve("whole/nccl_trace_0.txt"));
    List<String> torn = Files.readAllLines(temp.resolve("torn/nccl_trace_0.txt"));
    assertThat(torn.size()).isBetween(10_000, 20_000);
    assertThat(torn.subList(0, torn.size() - 2)).isEqualTo(whole.subList(0, torn.size() - 2));
    assertThat(stats().get("notes").toString()).contains(history.getFileName().toString());
  }

  @Test
  void statsKeepsTheTwoTimesApartAndTakesBandwidthFromTheGpu() throws IOException {
    TestRuns.write(logs(), Map.of(0, allReduces(100)));
    JsonNode row = stats().at("/operations/0");

    assertThat(row.get("count").asLong()).isEqualTo(100);
    assertThat(row.get("size").asLong()).isEqualTo(4_000_000);
    assertThat(row.get("bytes").asLong()).isEqualTo(400_000_000);
    assertThat(row.at("/enqueue_us/p99").asDouble()).isEqualTo(6);
    assertThat(row.at("/gpu_us/p50").asDouble()).isCloseTo(50_000, withinPercentage(1));
    assertThat(row.at("/gpu_us/p99").asDouble()).isCloseTo(99_000, withinPercentage(1));
    assertThat(row.at("/gpu_us/max").asDouble()).isEqualTo(100_000);
    assertThat(row.get("algbw_gbps").asDouble()).isCloseTo(4e6 / 50.5e6, withinPercentage(1e-6));
    assertThat(row.get("busbw_gbps").asDouble()).isCloseTo(6e6 / 50.5e6, withinPercentage(1e-6));
  }

  @Test
  void statsPrintsATableInWhichNamesStayText() throws IOException {
    writeTwoRanks();
    assertThat(run("stats", logs())).isZero();

    assertThat(out.toString())
        .doesNotContain("\033")
        .contains("\\x1b[2J", "enqueue time", "GPU time")
        .containsPattern("AllReduce +3.81 MiB +2 +7.63 MiB( +6 us){3}( +2 ms){3} +2 +3\n");
  }

  @Test
  void statsShowsLossAndPoolsEndlessSizes() throws IOException {
    List<Event> events = new ArrayList<>(List.of(SampleStreams.info(0, 0), SampleStreams.comm("")));
    for (int i = 1; i <= 5000; i++) {
      events.add(SampleStreams.call(T0 + i, 10L * i, OpKind.SEND, i, 2, 0));
    }
    events.add(new Loss(T0 + 6000, 90, 30, Loss.Cause.RING_FULL));
    TestRuns.write(logs(), Map.of(0, events));
    JsonNode stats = stats();

    assertThat(stats.get("operations")).hasSize(256 + 5);
    assertThat(stats.findValues("count").stream().mapToLong(JsonNode::asLong).sum())
        .isEqualTo(5000);
    assertThat(stats.findValues("bytes").stream().mapToLong(JsonNode::asLong).sum())
        .isEqualTo(4L * 5000 * 5001 / 2);
    assertThat(stats.findValues("algbw_gbps")).allMatch(JsonNode::isNull);
    assertThat(stats.get("lost_operations").asLong()).isEqualTo(30);
    assertThat(stats.get("notes").toString()).contains("lost on rank 0", "MEGATRACE_DETAIL=gpu");
  }

  @Test
  void everythingWorksOnTheOriginalsLogs() throws IOException {
    Files.createDirectories(logs());
    for (int rank = 0; rank < 2; rank++) {
      String line = "[1755877674.24800848%d] [Rank %d] Fun AllReduce Data 1024 stream 0x5\n";
      Files.writeString(
          logs().resolve("rank_" + rank + ".log"),
          line.formatted(1, rank) + line.formatted(2, rank));
    }
    for (String format : List.of("ndjson", "calls", "events", "csv")) {
      assertThat(export(format, format)).isZero();
      assertThat(err.toString()).startsWith("megatrace: wrote " + temp);
    }

    assertThat(Files.readAllLines(temp.resolve("csv"))).hasSize(5);
    assertThat(Files.readAllLines(temp.resolve("calls/nccl_trace_1.txt")).get(0))
        .startsWith("ncclAllReduce:1755877674.248008:0:0:1024:-1:-1:")
        .endsWith(":5::");
    JsonNode row = stats().at("/operations/0");
    assertThat(row.get("elements").asLong()).isEqualTo(1024);
    assertThat(row.get("count").asLong()).isEqualTo(4);
    assertThat(List.of(row.get("bytes"), row.get("enqueue_us"))).allMatch(JsonNode::isNull);
  }

  @Test
  void exportedRankLogsReplaceOnlyExportedOnes() throws IOException {
    writeTwoRanks();
    Path recorded = logs().resolve("rank_0.log").toRealPath();
    Files.writeString(recorded, "recorded");
    Path text = temp.resolve("text");

    assertThat(export("log", "text")).isZero();
    assertThat(export("log", "text")).isZero();
    assertThat(export("log", "logs")).isEqualTo(2);
    assertThat(run("export", "--format", "log", "-o", recorded.getParent(), logs())).isEqualTo(2);
    assertThat(run("export", "--format", "log", "-o", text, text)).isEqualTo(2);
    assertThat(err.toString()).contains("would be replaced");
    assertThat(recorded).hasContent("recorded");
  }
}

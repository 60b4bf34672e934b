package io.megatrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.queue.QueueContents;
import io.megatrace.record.EventBatch;
import io.megatrace.source.Sources;
import io.megatrace.store.history.HistoryReader;
import io.megatrace.store.history.HistoryWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real jobs with planted faults, and the stored formats that every release must go on reading. */
class RecordingsTest {
  @TempDir static Path root;

  @BeforeAll
  static void unpack() throws IOException {
    Recordings.unpack("h200-format-1.zip", root.resolve("logs"));
    Recordings.unpack("h100-format-1.zip", root.resolve("logs"));
    Recordings.unpack("h200-killed-at-once.zip", root.resolve("logs"));
    Recordings.unpack("h200-queue-format-2.zip", root.resolve("real"));
    Recordings.unpack("history-format-2.zip", root.resolve("logs"));
    Recordings.unpack("history-tables.zip", root.resolve("tables"));
    Recordings.unpack("nccl-2.32-unversioned.zip", root.resolve("logs"));
    Recordings.unpack("queue-format-1.zip", root.resolve("queues"));
    Recordings.unpack("queue-format-2.zip", root.resolve("twins"));
  }

  private static JsonNode verdict(String recording) throws IOException {
    return Recordings.verdict(root.resolve("logs").resolve(recording));
  }

  private static String findings(String recording) throws IOException {
    return Recordings.findings(verdict(recording));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          killed         | dead-rank [2]    | dead-rank [2]
          missing-call   | missing-call [2] | missing-call [2]
          graph-stall    | missing-call [3] | missing-call [3]
          gpu-stall      | gpu-stall [1]    | ''
          count-mismatch | mismatch [3]     | mismatch [3]
          dtype-mismatch | mismatch [2]     | mismatch [2]
          op-mismatch    | mismatch [0]     | mismatch [0]
          cross-order    | deadlock [0,1]   | ''
          p2p-deadlock   | deadlock [0,1]   | ''
          early-exit     | early-exit [2]   | early-exit [2]
          failed-call    | failed-call [2]  | failed-call [2]
          init-stall     | init-stall [1]   | init-stall [1]
          host-straggler | straggler [1]    | straggler [1]
          one-pause      | pause [2]        | pause [2]
          pipeline       | ''               | ''
          """)
  void aPlantedFaultIsNamedAtBothDetails(String fault, String atGpu, String atCalls)
      throws IOException {
    assertThat(findings(fault + "-gpu")).isEqualTo(atGpu);
    assertThat(findings(fault + "-calls")).isEqualTo(atCalls);
  }

  @ParameterizedTest
  @CsvSource({
    "annotated, missing-call [2]",
    "torchrun-killed, dead-rank [2]",
    "killed-in-step, dead-rank [2]",
    "rotating-pause-gpu, rotating-pause []",
    "ddp-preload, ''",
    "ddp-plugin, ''",
    "fsdp, ''",
    "ctypes, ''",
    "graph-preload, ''",
    "graph-plugin, ''",
    "gpu-time, ''",
    "all-to-all, ''"
  })
  void theOtherJobsGetTheirVerdicts(String recording, String expected) throws IOException {
    assertThat(findings(recording)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"ddp.gpu.nccl-2.32, 0", "moe.gpu.nccl-2.32, 160"})
  void anAllReduceOnANewerNcclHasItsOwnTimeOrNone(String recording, int timed) throws IOException {
    List<Execution> executions = new ArrayList<>();
    for (Recording.Stream rank :
        Sources.recording(root.resolve("logs").resolve(recording)).streams()) {
      rank.replay(new OperationAssembler(executions::add), problem -> fail(problem));
    }

    assertThat(executions).noneMatch(Execution::unfinished);
    assertThat(executions)
        .filteredOn(execution -> execution.operation().kind() == OpKind.ALL_REDUCE)
        .hasSizeGreaterThanOrEqualTo(160)
        .map(Execution::kernel)
        .filteredOn(Kernel::timed)
        .hasSize(timed)
        .allMatch(kernel -> kernel.gpuNanos() < 40_000_000);
    assertThat(findings(recording)).isEmpty();
  }

  @Test
  void aRankThatDiedWithinAMomentOfTheOthersIsNamed() throws IOException {
    assertThat(findings("killed-at-once")).isEqualTo("dead-rank [2]");
    assertThat(verdict("killed-at-once").at("/findings/0/rule").asText()).isEqualTo("died-first");
  }

  @Test
  void everyStateAndHistoryOpensWhole() throws IOException {
    try (Stream<Path> directories = Files.list(root.resolve("logs"))) {
      for (Path logs : directories.toList()) {
        assertThat(Sources.states(logs).notes()).as("%s", logs).isEmpty();
        for (Recording.Stream stream : Sources.recording(logs).streams()) {
          List<Event> events = new ArrayList<>();
          stream.replay(events::add, problem -> fail(problem));
          assertThat(events).last().isInstanceOf(RankEnd.class);
          assertThat(events)
              .filteredOn(event -> event instanceof Operation operation && !operation.captured())
              .hasSameSizeAs(
                  Files.readAllLines(
                      logs.resolve("runs")
                          .resolve(Sources.recording(logs).name())
                          .resolve("rank_" + stream.info().rank() + ".log")));
        }
      }
    }
  }

  @Test
  void aHistoryOfFormatTwoHoldsWhatFormatOneDidOfTheSameQueue() throws IOException {
    assertThat(events("burst-in-tables"))
        .hasSizeGreaterThan(2 * 200 * 8)
        .isEqualTo(events("burst-in-events"));
  }

  /** The first two are of format 2, and the last of format 3. */
  @ParameterizedTest
  @CsvSource({"preload, 4000", "both, 1800", "plugin, 1800"})
  void aHistoryInTablesHoldsTheEventsOfItsQueue(String doors, int calls, @TempDir Path rows)
      throws IOException {
    Path tables = root.resolve("tables").resolve(doors).resolve("history");
    try (HistoryWriter writer = new HistoryWriter(rows, 1 << 20, HistoryWriter.Position.START)) {
      writer.append(EventBatch.of(QueueContents.events(tables.resolveSibling("queue"))));
      writer.flush();
    }

    assertThat(historyOf(tables)).isEqualTo(historyOf(rows));
    assertThat(historyOf(tables)).filteredOn(Operation.class::isInstance).hasSize(calls);
  }

  /** Without the rank's description, which holds the address of the machine that read its queue. */
  private static List<Event> historyOf(Path folder) throws IOException {
    List<Event> events = new ArrayList<>();
    HistoryReader.replay(folder, events::add, problem -> fail(problem));
    events.removeIf(RankInfo.class::isInstance);
    return events;
  }

  private static List<Event> events(String recording) throws IOException {
    List<Event> events = new ArrayList<>();
    for (Recording.Stream stream :
        Sources.recording(root.resolve("logs").resolve(recording)).streams()) {
      stream.replay(events::add, problem -> fail(problem));
    }
    return events;
  }

  @Test
  void aQueueOfFormatTwoHoldsWhatFormatOneDidOfTheSameScript() throws IOException {
    List<Event> brief = QueueContents.events(root.resolve("twins/q-format-2"));
    List<Event> full = QueueContents.events(root.resolve("twins/q-format-1"));

    assertThat(brief).filteredOn(Operation.class::isInstance).hasSize(2 * 208);
    assertThat(brief.stream().skip(1).map(Event::time).toList()).isSorted();
    assertThat(QueueContents.gist(brief)).containsExactlyElementsOf(QueueContents.gist(full));
  }

  @Test
  void briefRecordsFromRealNcclHaveTheCallersCounts() throws IOException {
    List<Event> events = QueueContents.events(root.resolve("real/q-pytorch"));
    List<Long> counts = LongStream.range(1000, 1200).boxed().toList();

    assertThat(events.stream().skip(1).map(Event::time).toList()).isSorted();
    assertThat(events)
        .filteredOn(Operation.class::isInstance)
        .extracting(event -> ((Operation) event).count())
        .isEqualTo(counts);
    assertThat(events)
        .filteredOn(
            event -> event instanceof SpanStart span && span.detail() instanceof SpanDetail.Coll)
        .extracting(event -> ((SpanDetail.Coll) ((SpanStart) event).detail()).count())
        .isEqualTo(counts);
  }

  @Test
  void aQueueOfFormatOneOpensWhole() throws IOException {
    List<Event> events = QueueContents.events(root.resolve("queues/q-rank-0"));
    List<Operation> lines =
        events.stream()
            .filter(Operation.class::isInstance)
            .map(Operation.class::cast)
            .filter(operation -> !operation.captured())
            .toList();
    assertThat(lines)
        .extracting(Operation::kind, Operation::count)
        .startsWith(
            tuple(OpKind.ALL_GATHER, 10L),
            tuple(OpKind.SEND, 11L),
            tuple(OpKind.RECV, 11L),
            tuple(OpKind.ALL_REDUCE, 12L),
            tuple(OpKind.ALL_REDUCE, 12L),
            tuple(OpKind.ALL_REDUCE, 1000L))
        .endsWith(tuple(OpKind.ALL_REDUCE, 3999L));
    long lost =
        events.stream()
            .mapToLong(event -> event instanceof Loss loss ? loss.operations() : 0)
            .sum();
    assertThat(lost).isPositive().isEqualTo(3005 - lines.size());
    assertThat(((RankEnd) events.get(events.size() - 1)).status()).isEqualTo(3);
  }
}

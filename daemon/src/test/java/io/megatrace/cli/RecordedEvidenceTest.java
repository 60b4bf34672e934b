package io.megatrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.GpuClocks;
import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.HardwareState.Gauge;
import io.megatrace.evidence.Measure;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Topic;
import io.megatrace.evidence.XidErrors;
import io.megatrace.operation.Kernel;
import io.megatrace.queue.QueueContents;
import io.megatrace.source.Sources;
import io.megatrace.source.States;
import io.megatrace.state.RankState;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Queue 3, history 4, state 2, the readings and the kept verdicts open whole. */
class RecordedEvidenceTest {
  @TempDir Path root;
  private Path logs;

  @BeforeEach
  void unpack() throws IOException {
    logs = root.resolve("logs");
    Recordings.unpack("history-4-state-2.zip", logs);
    Recordings.unpack("queue-format-3.zip", root.resolve("queues"));
  }

  @ParameterizedTest
  @CsvSource({"0, INSIDE, 0000:1a:00.0", "1, WAITING, 0000:1b:00.0"})
  void aQueueAndItsHistoryHaveTheMarks(int rank, GpuProgress.State last, String gpu)
      throws IOException {
    Path queue = root.resolve("queues/q-rank-" + rank);
    List<Event> queued = QueueContents.events(queue);
    List<Event> history = history("gpu-stall", rank);

    assertThat(QueueContents.version(queue)).isEqualTo(3);
    for (List<Event> events : List.of(queued, history)) {
      assertThat(only(Operation.class, events)).hasSize(102);
      assertThat(only(GpuProgress.class, events)).filteredOn(GpuProgress::timed).hasSize(100);
      assertThat(only(GpuProgress.class, events)).extracting(GpuProgress::state).endsWith(last);
      assertThat(only(GpuStatus.class, events))
          .extracting(GpuStatus::sight)
          .containsExactly(GpuStatus.Sight.SEEN);
      assertThat(only(RankInfo.class, events)).extracting(RankInfo::gpuPci).endsWith(gpu);
      assertThat(events).last().isInstanceOf(RankEnd.class);
    }
    assertThat(only(Operation.class, history)).isEqualTo(only(Operation.class, queued));
    assertThat(only(GpuProgress.class, history)).isEqualTo(only(GpuProgress.class, queued));
  }

  @Test
  void aStateHasWhereTheGpuStood() throws IOException {
    assertThat(state("gpu-stall", 1).launches().heads())
        .extracting(head -> head.op().count(), head -> head.state())
        .containsExactly(tuple(2000L, Kernel.State.QUEUED));
    assertThat(Recordings.findings(Recordings.verdict(run("gpu-stall"))))
        .isEqualTo("gpu-stall [1]");
  }

  @ParameterizedTest
  @CsvSource({"0, 101", "1, 101", "2, 100", "3, 101"})
  void stateHistoryAndLogHaveEveryCall(int rank, int calls) throws IOException {
    assertThat(state("loader-hang", rank).operations()).isEqualTo(calls);
    assertThat(only(Operation.class, history("loader-hang", rank))).hasSize(calls);
    assertThat(Files.readAllLines(run("loader-hang").resolve("rank_" + rank + ".log")))
        .hasSize(calls);
  }

  @Test
  void theStacksAndTheProcessOpen() throws IOException {
    Stacks stacks = culprits(Stacks.TOPIC);

    assertThat(stacks.main().lines())
        .startsWith("read_sample (train.py:10)")
        .endsWith("main (train.py:18)", "<module> (train.py:23)");
    assertThat(stacks.inWorker()).isEqualTo(2);
    assertThat(stacks.others()).hasSize(4).filteredOn(Stacks.Other::child).hasSize(1);
    assertThat(culprits(ProcessState.TOPIC).threads().get(0))
        .isEqualTo(new ProcessState.Threads("python3", "S", "futex_do_wait", 3));
    assertThat(culprits(ProcessState.TOPIC).counters().cpuNanos()).isPositive();
    assertThat(culprits(CgroupState.TOPIC).killsAtStart()).isEqualTo(3);
  }

  @Test
  void theHardwareOpens() throws IOException {
    assertThat(culprits(XidErrors.TOPIC).errors())
        .extracting(XidErrors.Xid::pci, XidErrors.Xid::code)
        .containsExactly(tuple("0000:1a:00", 48));
    assertThat(culprits(HardwareState.GPU).gauges())
        .contains(Gauge.of("", Measure.PCIE_WIDTH, "16x"));
    assertThat(culprits(HardwareState.PORTS).gauges())
        .extracting(Gauge::part, Gauge::measure, Gauge::first, Gauge::last)
        .contains(tuple("mlx5_0:1", Measure.SYMBOL_ERRORS, "17", "20"));
    assertThat(culprits(GpuClocks.TOPIC).stretches().get(0).megahertz()).isEqualTo(1980);
  }

  @Test
  void theVerdictHasTheLineAndTheHardware() throws IOException {
    JsonNode verdict = Recordings.verdict(run("loader-hang"));

    assertThat(Recordings.findings(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.at("/findings/0/summary").asText())
        .contains("Rank 2 was in read_sample (train.py:10)", "logged Xid 48");
  }

  @Test
  void aKeptVerdictOutlivesItsRun() throws IOException {
    StringWriter out = new StringWriter();
    Megatrace.commandLine().setOut(new PrintWriter(out)).execute("runs", "--json", logs.toString());
    JsonNode list = new ObjectMapper().readTree(out.toString());

    assertThat(list.get("notes")).isEmpty();
    assertThat(list.get("runs"))
        .extracting(
            run -> run.get("name").asText(),
            run -> run.get("deleted").asBoolean(),
            run -> run.get("ranks").asInt(),
            Recordings::findings)
        .containsExactly(
            tuple("loader-hang", false, 4, "missing-call [2]"),
            tuple("gpu-stall", false, 2, "gpu-stall [1]"),
            tuple("deleted", true, 2, "gpu-stall [1]"));
    assertThat(list.at("/suspect_gpus/0/run_names").toString())
        .isEqualTo("[\"gpu-stall\",\"deleted\"]");
  }

  private Path run(String name) {
    return logs.resolve("runs").resolve(name);
  }

  private <T extends Record> T culprits(Topic<T> topic) throws IOException {
    return state("loader-hang", 2).readings().latest(topic).orElseThrow().value();
  }

  private RankState state(String name, int rank) throws IOException {
    States states = Sources.states(run(name));
    assertThat(states.notes()).isEmpty();
    return states.nodes().get(0).ranks().get(rank).state();
  }

  private List<Event> history(String name, int rank) throws IOException {
    List<Event> events = new ArrayList<>();
    for (Recording.Stream stream : Sources.recording(run(name)).streams()) {
      if (stream.info().rank() == rank) {
        stream.replay(events::add, problem -> fail(problem));
      }
    }
    return events;
  }

  private static <T> List<T> only(Class<T> type, List<Event> events) {
    return events.stream().filter(type::isInstance).map(type::cast).toList();
  }
}

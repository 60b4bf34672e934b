package io.megatrace.it;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.queue.QueueContents;
import io.megatrace.service.Workload;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Brief records say what the full ones do. */
class QueueFormatIT extends JobFixture {
  private static final String BRIEF_RECORD = "\u00c1[A-Z]\u0080.\u008a";

  /** It breaks each condition of a brief record in turn, and fills several segments. */
  private static final String SCRIPT =
      """
      split half color=0; init second
      loop 3 {
        burst 900; allgather 8; allgather 9; bcast 10 root=1; reduce 11 op=max root=0
        allreduce 12 stream=1; allreduce 13 stream=1; allreduce 14 comm=half; allreduce 15 comm=second
        sleep 5ms; allreduce 16 type=int64; allreduce 0; alltoall 17
        group { allreduce 18; allreduce 19; send 20 to=1-rank; recv 20 from=1-rank }
        allreduce 21; try { fail 5 { allreduce 22 } }; allreduce 23
        capture { allreduce 24; allreduce 25 }; allreduce 26
      }""";

  @BeforeEach
  void quickly() {
    job.env("NCCL_SIM_GPU", "off").env("MEGATRACE_RING_SIZE", "4M");
    // Reports of the GPU's progress depend on timing, so two runs would differ.
    job.env("MEGATRACE_DETAIL", "calls");
  }

  @ParameterizedTest
  @EnumSource(TracedJob.Door.class)
  void briefAndFullRecordsHoldTheSameEvents(TracedJob.Door door) throws Exception {
    job.door(door).env("MEGATRACE_DETAIL", "calls"); // no two runs are marked alike
    List<String> full = record("system");
    assertThat(firstSegment()).doesNotContainPattern(BRIEF_RECORD);
    Workload.deleteTree(job.queueDirectory());

    assertThat(record("counter")).hasSizeGreaterThan(2 * 2700).containsExactlyElementsOf(full);
    assertThat(firstSegment()).containsPattern(BRIEF_RECORD);
  }

  @ParameterizedTest
  @CsvSource({
    "PRELOAD, allreduce, 60",
    "BOTH, allreduce, 116",
    "BOTH, allgather, 124",
    "PLUGIN, allreduce, 240"
  })
  void aCallThatFollowsAnotherTakesFewBytes(TracedJob.Door door, String operation, int bytes)
      throws Exception {
    job.door(door).sim(2, "loop 200 { " + operation + " 1+i }").succeed();

    assertThat(firstSegment().split("(?=\u00c1O\u0080)"))
        .filteredOn(call -> call.length() == bytes)
        .hasSizeGreaterThan(100);
  }

  @ParameterizedTest
  @EnumSource(TracedJob.Door.class)
  void callsKeepTheirOrderAmongThreads(TracedJob.Door door) throws Exception {
    String step = "loop 40 { allgather 512; allreduce 4096; reducescatter 8; allreduce 1+i }";
    job.door(door)
        .env("MEGATRACE_RING_SIZE", null)
        .traced(SIM_JOB, "--no-init", "initall 2; threads 2 { device t; loop 50 { " + step + " } }")
        .succeed();

    List<Operation> operations =
        QueueContents.events(job.queues().get(0)).stream()
            .filter(Operation.class::isInstance)
            .map(Operation.class::cast)
            .toList();

    // Each lane turns ticks into time with a calibration of its own.
    long newest = 0;
    for (Operation operation : operations) {
      assertThat(operation.time()).isGreaterThan(newest - 20_000);
      newest = Math.max(newest, operation.time());
    }
    assertThat(operations.stream().collect(groupingBy(Operation::thread)).values())
        .hasSize(2)
        .allSatisfy(
            own ->
                assertThat(own.stream().map(Operation::opCount).toList())
                    .isEqualTo(Workload.range(0, 8000)));
  }

  @ParameterizedTest
  @EnumSource(TracedJob.Door.class)
  void aReaderGoesOnFromAnyRecord(TracedJob.Door door) throws Exception {
    job.door(door)
        .sim(2, "loop 3 { burst 6; group { allreduce 1; allreduce 2 }; capture { allreduce 3 } }")
        .succeed();
    Path path = job.queue(0);
    List<String> whole = QueueContents.gist(QueueContents.events(path));

    assertThat(QueueContents.gist(QueueContents.inPieces(path, () -> 1))).isEqualTo(whole);
  }

  @Test
  void aCallOfAnyLengthKeepsItsTimes() throws Exception {
    job.env("NCCL_SIM_GPU", "blocking")
        .sim(2, "allreduce 1; loop 8 { if rank { sleep 4ms }; allreduce 2 }")
        .succeed();
    List<Long> times =
        QueueContents.events(job.queue(0)).stream()
            .dropWhile(event -> !(event instanceof Operation))
            .filter(event -> event instanceof Operation || event instanceof Return)
            .map(Event::time)
            .limit(18)
            .toList();

    assertThat(times).isSorted();
    assertThat(times.get(17) - times.get(0)).isGreaterThan(8 * 3_900_000L);
  }

  /** Without the processor's counter, the library writes no brief record. */
  private List<String> record(String clock) throws Exception {
    job.env("MEGATRACE_CLOCK", clock).sim(2, SCRIPT).succeed();
    return QueueContents.gist(QueueContents.events(job.queue(0)));
  }

  private String firstSegment() throws Exception {
    return Files.readString(
        job.queue(0).resolve("lane-0/19700101-0000V.cq4"), StandardCharsets.ISO_8859_1);
  }
}

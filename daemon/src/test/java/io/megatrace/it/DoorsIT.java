package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommReady;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The preload and the plugin, alone and together. */
class DoorsIT extends JobFixture {
  private static final String SCRIPT =
      """
      allgather 10; bcast 11; allreduce 12 type=1
      group { recv 13 from=(rank+2)%3; send 14 to=(rank+2)%3; recv 14 from=(rank+1)%3; send 13 to=(rank+1)%3 }\
      """;

  private static final Set<SpanType> CALLERS_SPANS =
      Set.of(SpanType.GROUP_API, SpanType.COLL_API, SpanType.COLL);

  @ParameterizedTest
  @CsvSource({
    "'', PLUGIN, 5",
    "'', PLUGIN, 6",
    "-static, BOTH, 5",
    "-dlsym, BOTH, 5",
    "'', BOTH, 2",
    "'', BOTH, 3",
    "'', BOTH, 4"
  })
  void everyWayInGivesTheSameLog(String variant, TracedJob.Door door, String version)
      throws Exception {
    job.door(door)
        .env("NCCL_SIM_PROFILER_VERSION", version)
        .traced(SIM_JOB + variant, "-n", "3", SCRIPT)
        .succeed();
    job.drain();
    assertThat(logged(0, "Fun", "Data", "opCount", "peer"))
        .containsExactly(
            "AllGather 10 0",
            "Broadcast 11 1",
            "AllReduce 12 2",
            "Recv 13 0 2",
            "Send 14 0 2",
            "Recv 14 0 1",
            "Send 13 0 1");
    assertThat(logged(1, "groupHash")).isEqualTo(logged(0, "groupHash"));
    List<Operation> operations = job.events(0, Operation.class);
    assertThat(operations.get(2).dataType()).isEqualTo(1);
    // From 2.29.2 on, NCCL runs a broadcast as an AllGatherV, which has no span of its own.
    boolean broadcastHasSpan = Integer.parseInt(version) < 6;
    assertThat(job.events(0, SpanStart.class))
        .filteredOn(span -> span.type() == SpanType.COLL || span.type() == SpanType.P2P)
        .extracting(SpanStart::operation)
        .containsExactlyInAnyOrderElementsOf(
            operations.stream()
                .filter(op -> broadcastHasSpan || op.kind() != OpKind.BROADCAST)
                .map(Operation::id)
                .toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"2", "3", "4"})
  void anOldPluginAloneLogsWhatItIsTold(String version) throws Exception {
    job.door(TracedJob.Door.PLUGIN).env("NCCL_SIM_PROFILER_VERSION", version);
    complete(2, "allreduce 5; allgather 10; group { send 6 to=1-rank; recv 6 from=1-rank }");
    assertThat(logged(1, "Fun", "Data"))
        .containsExactlyInAnyOrder("AllReduce 5", "AllGather 40", "Send 6", "Recv 6");
    assertThat(logged(1, "groupHash")).isEqualTo(logged(0, "groupHash"));
  }

  @Test
  void oneProcessMayLinkAndUseAHandle() throws Exception {
    complete(
        2,
        "dlsym { init other; allreduce 1 comm=other; allreduce 2 }; allreduce 3 comm=other;"
            + " allreduce 4; allreduce 5 comm=other");
    assertThat(logged(0, "Data", "opCount")).containsExactly("1 0", "2 0", "3 1", "4 1", "5 2");
    assertThat(logged(0, "groupHash")).isEqualTo(logged(1, "groupHash"));
  }

  @ParameterizedTest
  @CsvSource({
    "BOTH, calls, 1, 100",
    "PLUGIN, calls, 1, 100",
    "BOTH, gpu, 0, 100",
    "BOTH, calls, 0, 0",
    "PLUGIN, calls, 0, 0"
  })
  void aGraphIsLoggedForEachReplayThatNcclReports(
      TracedJob.Door door, String detail, String network, int replays) throws Exception {
    job.door(door).env("MEGATRACE_DETAIL", detail).env("NCCL_SIM_NETWORK", network);
    complete(2, "allreduce 1; capture { allgather 2 }; replay 100; sync; allreduce 3");
    assertThat(logged(0, "opCount")).isEqualTo(numbers(0, replays + 1));
    assertThat(logged(0, "Fun", "Data")).filteredOn("AllGather 2"::equals).hasSize(replays);
    assertThat(job.events(0, Operation.class)).filteredOn(Operation::captured).hasSize(1);
    assertThat(job.events(0, Operation.class)).last().extracting(Operation::sequence).isEqualTo(1L);
  }

  @Test
  void aCaptureIsNoLineWhereverTheReadersBatchEnds() throws Exception {
    job.env("NCCL_SIM_GPU", "off");
    complete(2, "allreduce 1; capture { burst 3000 }");
    assertThat(logged(0, "Data")).containsExactly("1");
  }

  @Test
  void aReplayedAllToAllIsOneLine() throws Exception {
    complete(
        3,
        "capture { alltoall 2; group { send 3 to=(rank+1)%3; recv 3 from=(rank+2)%3 } }; replay 2;"
            + " sync");
    assertThat(logged(0, "Fun", "opCount"))
        .containsExactlyInAnyOrder(
            "AlltoAll 0", "Send 0", "Recv 0", "AlltoAll 1", "Send 1", "Recv 1");
  }

  @ParameterizedTest
  @CsvSource({"calls, 6, false", "gpu, 70, false", "network, 94, true", "all, 4095, true"})
  void everySpanFollowsItsParent(String detail, int mask, boolean proxy) throws Exception {
    job.env("MEGATRACE_DETAIL", detail);
    complete(2, "burst 3000 first=1000");
    Set<Long> seen = new HashSet<>(Set.of(0L));
    for (SpanStart span : job.events(0, SpanStart.class)) {
      assertThat(seen.contains(span.parent()) && seen.add(span.id())).as("%s", span).isTrue();
    }
    assertThat(job.events(0, RankInfo.class)).last().extracting(RankInfo::mask).isEqualTo(mask);
    assertThat(
            job.events(0, SpanStart.class).stream()
                .anyMatch(span -> span.type() == SpanType.PROXY_STEP))
        .isEqualTo(proxy);
  }

  @ParameterizedTest
  @CsvSource({
    "BOTH, calls, counter",
    "BOTH, gpu, counter",
    "BOTH, calls, system",
    "BOTH, all, counter",
    "PLUGIN, calls, counter",
    "PLUGIN, gpu, counter"
  })
  void everySpanOfACallStopsOnceAndLiesWithinIt(TracedJob.Door door, String detail, String clock)
      throws Exception {
    job.door(door).env("MEGATRACE_DETAIL", detail).env("MEGATRACE_CLOCK", clock);
    complete(2, "burst 3000; loop 3 { sleep 120ms; allreduce 1; group { allreduce 2; bcast 3 } }");
    Map<Long, Long> stops = new HashMap<>();
    for (SpanStop stop : job.events(0, SpanStop.class)) {
      assertThat(stops.put(stop.id(), stop.time())).as("%s", stop).isNull();
    }
    Map<Long, Long> calls = new HashMap<>();
    job.events(0, Operation.class).forEach(call -> calls.put(call.id(), call.time()));
    List<SpanStart> spans =
        job.events(0, SpanStart.class).stream()
            .filter(span -> CALLERS_SPANS.contains(span.type()))
            .toList();
    assertThat(spans).hasSize(3 * 3003 + 3 * 5);
    for (SpanStart span : spans) {
      // History keeps a span's microsecond.
      long called = calls.getOrDefault(span.operation(), span.time()) - 1000;
      assertThat(stops).as("%s", span).containsKey(span.id());
      assertThat(span.time()).as("%s", span).isBetween(called, stops.get(span.id()) + 1000);
    }
    List<Long> times = job.events(0, Operation.class).stream().map(Operation::time).toList();
    assertThat(times.get(3003) - times.get(3002)).isGreaterThan(119_000_000);
  }

  @Test
  void theUsersOwnPluginIsKeptWithAWarning() throws Exception {
    job.env("MEGATRACE_LOG_LEVEL", "WARN").env("NCCL_PROFILER_PLUGIN", "other");
    assertThat(complete(1, "allreduce 1").err()).contains("[WARN]", "\"other\"", "graph replays");
    assertThat(job.events(0, RankInfo.class)).allMatch(info -> info.mask() == 0);
  }

  @Test
  void aPluginNamedInNcclConfIsKept() throws Exception {
    Path file =
        Files.writeString(job.directory().resolve("nccl.conf"), "NCCL_PROFILER_PLUGIN=other\n");
    assertThat(job.traced("sh", "-c", "NCCL_CONF_FILE=\"$0\" env", file.toString()).succeed().out())
        .doesNotContain("NCCL_PROFILER_PLUGIN");
  }

  @Test
  void theOtherToolsNamesBringTheirOutputs() throws Exception {
    job.door(TracedJob.Door.PLUGIN)
        .env("NCCL_PROFILER_PLUGIN", TracedJob.HOME.resolve("lib/libnccltrace.so").toString());
    complete(2, "allreduce 1");
    assertThat(job.directory().resolve("nccl_trace_log.rank_1.zst")).isNotEmptyFile();
    assertThat(job.events(0, RankInfo.class)).last().extracting(RankInfo::mask).isEqualTo(94);
    job.env("NCCL_PROFILER_PLUGIN", "minimal")
        .env("LD_LIBRARY_PATH", TracedJob.HOME.resolve("lib").toString());
    complete(2, "allreduce 1");
    String comm = Long.toUnsignedString(job.events(1, CommReady.class).get(0).comm());
    assertThat(job.directory().resolve("my_profiler_rank1_comm" + comm + ".log"))
        .content()
        .contains(
            "START GroupAPI",
            "START Collective: ncclAllReduce(count=1,",
            "START Coll Exec",
            "START ProxyOp");
  }
}

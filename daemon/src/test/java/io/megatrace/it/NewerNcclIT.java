package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.RankInfo.Trait;
import io.megatrace.event.SpanType;
import io.megatrace.it.TracedJob.Door;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.queue.QueueContents;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the library records of NCCL 2.29 to 2.32, of RCCL, and of traffic that passes them by. */
class NewerNcclIT extends JobFixture {
  @BeforeEach
  void newest() {
    job.env("NCCL_SIM_PROFILER_VERSION", "7");
  }

  @ParameterizedTest
  @CsvSource({
    "BOTH, 7, 23203, 7",
    "PLUGIN, 7, 23203, 7",
    "PLUGIN, 2, 22403, 2",
    "PRELOAD, 5, 22809, 0"
  })
  void recordsTheRelease(Door door, String newest, int version, int loaded) throws Exception {
    job.door(door).env("NCCL_SIM_PROFILER_VERSION", newest).sim(1, "allreduce 1").succeed();

    assertThat(info().ncclVersion()).isEqualTo(version);
    assertThat(info().profilerInterface()).isEqualTo(loaded);
    assertThat(info().traits()).isZero();
  }

  @Test
  void logsTheConfigCollectivesAsThePlainOnes() throws Exception {
    job.door(Door.PRELOAD);
    String all =
        "allreduce 1 op=max %1$s; reducescatter 2 %1$s; reduce 3 root=1 %1$s; allgather 4 %1$s;"
            + " broadcast 5 root=1 %1$s; alltoall 6 %1$s; gather 7 root=1 %1$s; scatter 8 %1$s; ";
    complete(2, all.formatted("stream=2") + all.formatted("stream=2 config=1"));

    List<String> lines = logged(0, "Fun", "Data", "stream", "root");
    assertThat(lines).hasSize(16).endsWith(lines.subList(0, 8).toArray(String[]::new));
  }

  @ParameterizedTest
  @CsvSource({
    "signal 8, ncclPutSignal, SIGNALS",
    "signal, ncclSignal, SIGNALS",
    "waitsignal, ncclWaitSignal, SIGNALS",
    "devcomm, ncclDevCommCreate, DEVICE_API"
  })
  void recordsCallsThatShowOtherTraffic(String script, String function, Trait trait)
      throws Exception {
    job.sim(2, script).succeed();

    assertThat(info().traits()).isEqualTo(trait.bit());
    assertThat(events())
        .anyMatch(
            event ->
                event instanceof Call call && call.function().equals(function) && call.comm() != 0);
  }

  @ParameterizedTest
  @CsvSource({"libnvshmem_host.so.3, false", "nvshmem_bootstrap_uid.so.3, true"})
  void nvshmemCountsOnlyOnceItIsStarted(String library, boolean started) throws Exception {
    Path empty = job.directory().resolve(library);
    job.untraced("gcc", "-shared", "-xc", "/dev/null", "-o", empty.toString()).succeed();
    job.env("LD_PRELOAD", TracedJob.LIBRARY + " " + empty).sim(1, "sleep 1500ms").succeed();

    assertThat(info().has(Trait.NVSHMEM)).isEqualTo(started);
  }

  @ParameterizedTest
  @CsvSource({
    "alltoall 4K, 1, true",
    "broadcast 4K, 1, false",
    "broadcast 4K, 0, true",
  })
  void timesAnAllReduceWhereTheReportsAreTrue(String before, String allGatherV, boolean timed)
      throws Exception {
    job.env("MEGATRACE_DETAIL", "gpu").env("NCCL_ALLGATHERV_ENABLE", allGatherV);
    job.sim(2, before + "; sync; allreduce 4K; sync").succeed();

    assertThat(lastAllReduce().timed()).isEqualTo(timed);
  }

  @Test
  void takesNoTimerFromRccl() throws Exception {
    Path rccl = job.directory().resolve("librccl.so.1");
    Files.copy(TracedJob.SIM.resolve("libnccl.so.2"), rccl);
    job.env("LD_PRELOAD", TracedJob.LIBRARY + " " + rccl).env("MEGATRACE_DETAIL", "gpu");
    job.env("LD_LIBRARY_PATH", TracedJob.SIM.toString()).env("NCCL_SIM_PROFILER_VERSION", "6");
    job.sim(2, "allreduce 4K; sync").succeed();

    assertThat(info().has(Trait.RCCL)).isTrue();
    assertThat(lastAllReduce().state()).isEqualTo(Kernel.State.FINISHED);
    assertThat(lastAllReduce().timed()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"0, true, true", "6, false, true", "64, false, false", "32767, false, false"})
  void notesWhatAnOperatorHasEverTurnedOff(int mask, boolean calls, boolean kernels)
      throws Exception {
    job.env("MEGATRACE_DETAIL", "gpu");
    job.sim(1, "mask " + mask + "; sleep 1s; mask 70; sleep 200ms").succeed();

    assertThat(info().withholds(SpanType.COLL)).isEqualTo(calls);
    assertThat(info().withholds(SpanType.KERNEL_CH)).isEqualTo(kernels);
  }

  @Test
  void tellsAnImmediateExitFromAKillButNotAChildsFromItsParents() throws Exception {
    assertThat(job.sim(2, "fork { exit 0 now=1 }; if rank { kill }; exit 3 now=1").status())
        .isNotZero();
    job.drain();

    assertThat(job.events(0, RankEnd.class))
        .singleElement()
        .matches(end -> end.how() == RankEnd.How.EXITED && end.status() == 3);
    assertThat(job.events(1, RankEnd.class))
        .singleElement()
        .matches(end -> end.how() == RankEnd.How.KILLED);
  }

  @ParameterizedTest
  @CsvSource({
    "libmegatrace.so, poll",
    "libncclprof.so, poll",
    "libmegatrace.so, try { allreduce 1 }"
  })
  void recordsAnAsyncErrorOnceWithNcclsText(String library, String ask) throws Exception {
    job.env("LD_PRELOAD", TracedJob.HOME.resolve("lib").resolve(library).toString());
    complete(1, "poll; break 6 'NET/IB: port down'; threads 2 { loop 3 { " + ask + " } }; abort");

    assertThat(job.events(0, AsyncError.class))
        .singleElement()
        .matches(error -> error.result() == 6 && error.comm() != 0)
        .extracting(AsyncError::text)
        .isEqualTo("NET/IB: port down");
  }

  @Test
  void aPollThatFindsNothingWritesNothing() throws Exception {
    job.sim(1, "loop 1000 { poll }").succeed();

    assertThat(events()).hasSizeLessThan(20);
  }

  @ParameterizedTest
  @CsvSource({"libnccl.so.2, 3", "old/libnccl.so.2, 1"})
  void aFeatureTestFindsOnlyWhatNcclHas(String nccl, int found) throws Exception {
    String source = TracedJob.ROOT.resolve("intercept/test/feature_test.c").toString();
    job.untraced("gcc", "-D_GNU_SOURCE", source, "-ldl", "-o", "probe").succeed();
    List<String> names = List.of("ncclAllReduce", "ncclCommSuspend", "ncclAllReduceConfig");
    List<String> command =
        new ArrayList<>(List.of("./probe", TracedJob.SIM.resolve(nccl).toString()));
    command.addAll(names);

    assertThat(job.traced(command.toArray(String[]::new)).succeed().out().lines())
        .containsExactlyElementsOf(names.subList(0, found));
  }

  private List<Event> events() throws Exception {
    return QueueContents.events(job.queue(0));
  }

  private RankInfo info() throws Exception {
    return (RankInfo) events().get(0);
  }

  private Kernel lastAllReduce() throws Exception {
    List<Execution> executions = new ArrayList<>();
    events().forEach(new OperationAssembler(executions::add));
    executions.removeIf(execution -> execution.operation().kind() != OpKind.ALL_REDUCE);
    return executions.get(executions.size() - 1).kernel();
  }
}

package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Return;
import io.megatrace.event.SpanStart;
import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the wrappers record, through real processes. */
class PreloadIT extends JobFixture {
  private static final String EVERY_OPERATION =
      """
      allreduce 11; reducescatter 12; allgather 13; reduce 14 root=1; broadcast 15; bcast 16
      alltoall 17; gather 18; scatter 19
      loop 2 { group { send 20+i to=1-rank; recv 20+i from=1-rank } }\
      """;

  @ParameterizedTest
  @CsvSource({"'', PRELOAD", "'', BOTH", "-dlopen, PRELOAD", "-dlopen, BOTH"})
  void logsEveryOperationOnce(String variant, TracedJob.Door door) throws Exception {
    job.door(door).traced(SIM_JOB + variant, "-n", "2", EVERY_OPERATION).succeed();
    job.drain();
    assertThat(logged(0, "Fun", "Data", "opCount", "peer"))
        .containsExactly(
            "AllReduce 11 0",
            "ReduceScatter 12 1",
            "AllGather 13 2",
            "Reduce 14 3",
            "Broadcast 15 4",
            "Broadcast 16 5",
            "AlltoAll 17 6",
            "Gather 18 7",
            "Scatter 19 8",
            "Send 20 0 1",
            "Recv 20 0 1",
            "Send 21 1 1",
            "Recv 21 1 1");
    assertThat(logged(1, "groupHash")).isEqualTo(logged(0, "groupHash"));
    assertThat(job.events(0, Return.class))
        .extracting(Return::id)
        .containsAll(job.events(0, Operation.class).stream().map(Operation::id).toList());
    assertThat(job.queues()).isEmpty();
  }

  @Test
  void leavesResultsAsTheyAre() throws Exception {
    List<String> untraced =
        job.untraced(SIM_JOB, "-n", "4", "tour").succeed().out().lines().sorted().toList();
    assertThat(job.sim(4, "tour").succeed().out().lines().sorted())
        .isNotEmpty()
        .isEqualTo(untraced);
  }

  @Test
  void aLibraryThatWasCopiedAloneFindsTheDaemonOnThePathOrSaysWhatToInstall() throws Exception {
    Path copy = Files.copy(TracedJob.LIBRARY, job.directory().resolve("nccl_intercept.so"));
    job.env("LD_PRELOAD", copy.toString()).env("MEGATRACE_AUTOSTART", "1");
    job.env("PATH", ":bin:/usr/bin/nothing:");
    assertThat(job.sim(1, "allreduce 8").succeed().err()).containsOnlyOnce("Install all of");

    job.env("PATH", System.getenv("PATH") + ":" + TracedJob.HOME.resolve("bin"));
    assertThat(job.sim(1, "allreduce 8").succeed().err()).isEmpty();
    TracedJob.await("the logs", () -> job.queues().isEmpty());
    assertThat(job.lines(0)).isNotEmpty();
  }

  @Test
  void mpirunGivesFourCompleteLogs() throws Exception {
    job.env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .env("MEGATRACE_AUTOSTART", "1");
    job.traced(
            Programs.require("mpirun").toString(),
            "--oversubscribe",
            "--mca",
            "oob_tcp_if_include",
            "lo",
            "-np",
            "4",
            SIM_JOB,
            "burst 500")
        .succeed();
    TracedJob.await("the autostarted daemon", () -> job.queues().isEmpty());
    for (int rank = 0; rank < 4; rank++) {
      assertThat(logged(rank, "Data")).isEqualTo(numbers(1, 500));
    }
  }

  @Test
  void keepsTheCallThatEveryRankWasKilledIn() throws Exception {
    job.env("NCCL_SIM_GPU", "blocking").daemon();
    TracedJob.Started hung = job.sim(2, "burst 50; if rank==1 { sleep forever }; allreduce 777");
    TracedJob.await("the hang", () -> job.lines(0).size() == 51);
    hung.kill();
    TracedJob.await("the queues' end", () -> job.queues().isEmpty());
    Operation last = job.events(0, Operation.class).get(50);
    assertThat(last.count()).isEqualTo(777);
    assertThat(job.events(0, Return.class)).extracting(Return::id).doesNotContain(last.id());
    assertThat(job.events(0, RankEnd.class))
        .extracting(RankEnd::how)
        .containsExactly(RankEnd.How.KILLED);
  }

  @Test
  void recordsResultsAndTheExitStatus() throws Exception {
    assertThat(job.sim(1, "fail 5 { allreduce 1 }; exit 7").status()).isEqualTo(7);
    job.drain();
    assertThat(job.events(0, Return.class)).last().extracting(Return::result).isEqualTo(5);
    assertThat(job.events(0, RankEnd.class))
        .extracting(RankEnd::how, RankEnd::status)
        .containsExactly(tuple(RankEnd.How.EXITED, 7));
  }

  @Test
  void aMissingSymbolIsAnErrorAndAMessage() throws Exception {
    TracedJob.Started started =
        job.env("LD_LIBRARY_PATH", TracedJob.SIM.resolve("old").toString())
            .sim(1, "try { alltoall 4; alltoall 4 }")
            .succeed();
    job.drain();
    assertThat(started.err().lines().filter(line -> line.contains("Cannot find")))
        .singleElement()
        .asString()
        .matches(
            "\\[\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d\\.\\d{6}] \\[Rank: 0] \\[ERROR]"
                + " \\[\\S+:\\d+:ncclAlltoAll] Cannot find symbol ncclAlltoAll: .*");
    assertThat(job.events(0, Return.class)).filteredOn(Return::failed).hasSize(2);
  }

  @Test
  void forwardsSendRecvWhereNcclHasIt() throws Exception {
    job.env("LD_LIBRARY_PATH", TracedJob.SIM.resolve("sendrecv").toString());
    complete(2, "sendrecv 9 to=1-rank from=1-rank");
    assertThat(logged(0, "Fun", "Data", "peer")).containsExactly("SendRecv 9 1");
  }

  @Test
  void theWholeApiIsWrappedOnlyByLibncclprof() throws Exception {
    job.env("LD_PRELOAD", TracedJob.HOME.resolve("lib/libncclprof.so").toString())
        .env("NCCL_PROFILER_PLUGIN", TracedJob.LIBRARY.toString());
    complete(2, "register 4096; group { group { allreduce 5 } }");
    assertThat(Files.readAllLines(job.directory().resolve("nccl_trace_0.txt")))
        .extracting(line -> line.split(":")[0])
        .containsSubsequence(
            "ncclGetUniqueId",
            "ncclCommInitRank",
            "ncclMemAlloc",
            "ncclCommRegister",
            "ncclGroupStart",
            "ncclGroupStart",
            "ncclAllReduce",
            "ncclGroupEnd",
            "ncclGroupEnd",
            "ncclCommDestroy")
        .doesNotContain("ncclCommGetAsyncError");
    assertThat(logged(0, "Data")).containsExactly("5");
    assertThat(job.events(0, SpanStart.class))
        .as("the second copy's plugin serves the first")
        .isNotEmpty();
    String exports =
        job.untraced(
                Programs.require("nm").toString(),
                "-D",
                "--defined-only",
                TracedJob.LIBRARY.toString())
            .succeed()
            .out();
    assertThat(exports)
        .contains(" ncclAllReduce\n")
        .doesNotContain("ncclMemAlloc", "ncclGetVersion", " pnccl", " mt_");
  }

  @ParameterizedTest
  @CsvSource({"1", "0"})
  void eachModuleStillReachesItsOwnNccl(String enabled) throws Exception {
    String build =
        """
        for n in 1 2; do
          gcc -shared -fPIC -DRESULT=$n "$0" -o libnccl.so.$n &&
            gcc -shared -fPIC -DMODULE "$0" "$PWD/libnccl.so.$n" -o module$n.so || exit
        done
        gcc "$0" -ldl -o program\
        """;
    job.untraced("sh", "-c", build, TracedJob.ROOT.resolve("intercept/test/two_nccls.c").toString())
        .succeed();
    job.env("NCCL_MEGATRACE_ENABLE", enabled);
    assertThat(
            job.traced("./program", "./module1.so", "./module2.so", "./module1.so").succeed().out())
        .isEqualTo("101\n102\n101\n");
  }

  @Test
  void needsOnlyLibc() throws Exception {
    String dynamic =
        job.untraced(Programs.require("readelf").toString(), "-d", TracedJob.LIBRARY.toString())
            .succeed()
            .out();
    assertThat(dynamic.lines().filter(line -> line.contains("NEEDED")))
        .isNotEmpty()
        .allMatch(line -> line.matches(".*\\[(lib(c|dl|pthread)\\.so|ld-linux).*"));
  }
}

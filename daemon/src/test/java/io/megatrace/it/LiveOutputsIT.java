package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob.Door;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The outputs as the replaced tools' users ask for them, through the real library and daemon. */
class LiveOutputsIT {
  private static final String TIME = "\\d{10}\\.\\d{6}";

  @TempDir private Path temp;
  private TracedJob job;

  @BeforeEach
  void prepare() throws IOException {
    job = new TracedJob(temp).env("NCCL_MEGATRACE_SENSTIME", "200");
  }

  @AfterEach
  void cleanUp() {
    job.close();
  }

  private static String library(String name) {
    return TracedJob.HOME.resolve("lib").resolve(name).toString();
  }

  private Path only(Path directory, String prefix) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      List<Path> found = files.filter(f -> f.getFileName().toString().startsWith(prefix)).toList();
      assertThat(found).as(prefix).hasSize(1);
      return found.get(0);
    }
  }

  /** The counts of the collectives in an NDJSON file, as zstdcat and jq give them. */
  private Started counts(String file) throws Exception {
    String filter = "select(.type == \"ProfileCollStart\") | .context.count";
    String pipeline = "set -o pipefail; \"$0\" \"$1\" | \"$2\" \"$3\" | xargs";
    String zstdcat = Programs.require("zstdcat").toString();
    String jq = Programs.require("jq").toString();
    Started reader = job.untraced("bash", "-c", pipeline, zstdcat, file, jq, filter);
    reader.status();
    return reader;
  }

  @Test
  void ndjsonCanBeReadDuringTheRunAndAfterEverythingIsKilled() throws Exception {
    job.door(Door.PLUGIN).env("NCCL_PROFILER_PLUGIN", library("libnccltrace.so"));
    Started daemon = job.daemon();
    Started ranks =
        job.sim(
            2, "allreduce 1; allreduce 2; sync; await go; allreduce 3; print done; sleep forever");
    String file = "nccl_trace_log.rank_1.zst";
    TracedJob.await("two collectives", () -> counts(file).out().equals("1 2\n"));
    daemon.kill();
    counts(file).succeed();

    Files.createFile(temp.resolve("go"));
    ranks.awaitOutput("done", 2).kill();
    TracedJob.await(
        "the queues to be written", () -> job.drain() != null && job.queues().isEmpty());
    assertThat(counts(file).succeed().out()).isEqualTo("1 2 3\n");
    assertThat(job.untraced("zstdcat", file).succeed().out())
        .contains("ProfileKernelChStop", "ProfileProxyOpStart", "ProfileCollApiStart");
  }

  @Test
  void theCallTracerRecordsEveryCallWithItsResult() throws Exception {
    job.env("LD_PRELOAD", library("libncclprof.so"));
    job.sim(2, "query; group { bcast 5 root=1 }; fail 4 { allreduce 8 }; sync").succeed();
    job.drain();

    String comm = "[0-9a-f]+,2,1";
    assertThat(Files.readString(temp.resolve("nccl_trace_1.txt")).replaceAll(TIME, "T"))
        .containsPattern("(?m)^ncclCommInitRank:T:[0-9a-f]+:2:[0-9a-f]+:1:T:0$")
        .containsPattern("(?m)^ncclCommCount:T:" + comm + ":[0-9a-f]+:T:0$")
        .containsPattern(
            "ncclGroupStart:T:T:0\nncclBcast:T:[0-9a-f]+:5:7:1:"
                + comm
                + ":\\w+:T:0\nncclGroupEnd:T:T:0")
        .containsPattern("(?m)^ncclAllReduce:T:\\w+:\\w+:8:7:0:" + comm + ":\\w+:T:4$")
        .containsPattern("(?m)^ncclCommDestroy:T:" + comm + ":T:0$")
        .doesNotContain("ncclBroadcast", "ncclCommGetAsyncError");
  }

  @ParameterizedTest
  @NullSource
  @ValueSource(strings = "minimal")
  void theMinimalPluginShowsItsManualsEventsByNameOrThroughALink(String name) throws Exception {
    Path links = Files.createDirectory(temp.resolve("links"));
    String minimal = "libnccl-profiler-minimal.so";
    Files.createSymbolicLink(links.resolve(minimal), TracedJob.LIBRARY);
    Files.createSymbolicLink(links.resolve("libnccl-profiler.so"), Path.of(minimal));
    job.door(Door.PLUGIN).env("NCCL_PROFILER_PLUGIN", name);
    job.env("LD_LIBRARY_PATH", name == null ? links.toString() : library(""));
    job.sim(2, "allreduce 64; sync").succeed();
    job.drain();

    assertThat(Files.readString(only(temp, "my_profiler_rank0_comm")))
        .startsWith("=== Profiler initialized ===\nRank: 0/2, CommId: ")
        .containsSubsequence(
            "START GroupAPI (depth=",
            "START Collective: ncclAllReduce(count=64, dtype=ncclFloat32, root=",
            "START Coll Exec: ncclAllReduce(seq=0, algo=",
            "START ProxyOp: channel=0, peer=1",
            "STOP ProxyOp (duration=")
        .endsWith("=== Profiler finalized ===\n");
  }

  @Test
  void liveFilesEqualExportedOnesAndAnUnwritableOneStopsNoOther() throws Exception {
    Files.createFile(temp.resolve("blocked"));
    job.env("MEGATRACE_DETAIL", "all")
        .env("NCCL_TRACER_DUMP_FILE_NAME", "blocked/trace")
        .env("NCCL_TRACE_PREFIX", "live/")
        .env("MEGATRACE_OUTPUT_EVENTS", "live")
        .env("MEGATRACE_OUTPUT_CSV", "live");
    job.sim(2, "loop 3 { group { send 8 to=1-rank; recv 8 from=1-rank }; allreduce 1000+i }")
        .succeed();
    assertThat(job.drain().err()).contains("'ndjson'", temp.resolve("blocked").toString());
    for (String format : List.of("calls", "events", "csv")) {
      job.megatrace("export", "--format", format, "-o", "later/", "logs").succeed();
    }

    Path live = temp.resolve("live");
    Path later = temp.resolve("later");
    for (String name : List.of("nccl_trace_0", "my_profiler_rank0")) {
      assertThat(untimed(only(live, name))).isNotEmpty().isEqualTo(untimed(only(later, name)));
    }
    List<String> rows = Files.readAllLines(only(live, "operations_rank_0"));
    assertThat(rows.subList(1, rows.size())).hasSize(9).allMatch(row -> row.contains(",finished,"));
    assertThat(untimed(later.resolve("operations.csv")))
        .hasSize(19)
        .containsAll(untimed(only(live, "operations_rank_0")));
  }

  /** The history rounds most times to microseconds, so their last digits can differ. */
  private static List<String> untimed(Path file) throws IOException {
    return Files.readString(file).replaceAll("\\d+\\.\\d+", "T").lines().toList();
  }
}

package io.megatrace.bench;

import com.github.luben.zstd.Zstd;
import io.megatrace.it.TracedJob;
import io.megatrace.service.Workload;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Bytes of history for each operation of the {@code ddp} tape, with the daemon flushing live.
 * Argument: how often to play the tape's training steps (200).
 */
public final class HistorySizeBench {
  private HistorySizeBench() {}

  public static void main(String[] arguments) throws Exception {
    String loops = arguments.length > 0 ? arguments[0] : "200";
    measure("calls", "1");
    measure("calls", loops);
    measure("gpu", loops);
  }

  private static void measure(String detail, String loops) throws Exception {
    Path temp = Files.createTempDirectory("megatrace-bench");
    try (TracedJob job = new TracedJob(temp).env("MEGATRACE_DETAIL", detail)) {
      job.daemon();
      job.tape("ddp", "--loop", loops, "--squeeze", "2ms").succeed();
      TracedJob.await("the daemon", () -> job.queues().isEmpty());
      Path log = job.logs().resolve("rank_0.log").toRealPath();
      double operations = job.lines(0).size();
      System.out.printf(
          "detail %-5s %6.0f operations of %4.1f events: history %5.1f bytes each; the rank log"
              + " %.0f, and %.1f under zstd%n",
          detail,
          operations,
          job.events(0).size() / operations,
          Workload.bytesUnder(log.resolveSibling("rank_0.history")) / operations,
          Files.size(log) / operations,
          Zstd.compress(Files.readAllBytes(log)).length / operations);
    } finally {
      Workload.deleteTree(temp);
    }
  }
}

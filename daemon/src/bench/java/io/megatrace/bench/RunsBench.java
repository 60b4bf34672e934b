package io.megatrace.bench;

import io.megatrace.it.TracedJob;
import io.megatrace.text.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Times {@code megatrace runs} on 1,000 copies of an ended run, Java's start included. */
public final class RunsBench {
  private static final int RUNS = 1000;

  private RunsBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    Path temp = Files.createTempDirectory("megatrace-runs");
    try (TracedJob job = new TracedJob(temp)) {
      job.sim(8, "allreduce 8; sync").succeed();
      job.drain();
      String copy = "for n in $(seq 2 " + RUNS + "); do cp -r logs/runs/run logs/runs/$n; done";
      job.untraced("sh", "-c", copy).succeed();
      for (String time : List.of("first", "second")) {
        long began = System.nanoTime();
        long listed = job.megatrace("runs", "logs").succeed().out().lines().count() - 1;
        System.out.printf(
            "%,d runs, the %s time: %s%n", listed, time, Text.duration(System.nanoTime() - began));
      }
    } finally {
      new ProcessBuilder("rm", "-r", temp.toString()).start().waitFor();
    }
  }
}

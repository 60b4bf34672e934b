package io.megatrace.bench;

import io.megatrace.it.TracedJob;
import io.megatrace.it.TracedJob.Started;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** What the daemon's benchmarks read off a process and its logs. */
final class Gauges {
  private Gauges() {}

  static long lines(TracedJob job, int rank) throws IOException {
    try (Stream<String> lines = Files.lines(job.logs().resolve("rank_" + rank + ".log"))) {
      return lines.count();
    }
  }

  static long cpuNanos(Started program) {
    return program.process().info().totalCpuDuration().orElseThrow().toNanos();
  }

  static String firstCpu() throws IOException {
    return Long.toString(firstNumber(ProcessHandle.current().pid(), "Cpus_allowed_list"));
  }

  static long status(Started program, String name) throws IOException {
    return firstNumber(program.process().pid(), name);
  }

  /** The most memory that a process held, as last seen before it ended. */
  static long peakBytesUntilExit(Process process) throws InterruptedException {
    long kilobytes = 0;
    while (!process.waitFor(20, TimeUnit.MILLISECONDS)) {
      try {
        kilobytes = firstNumber(process.pid(), "VmHWM");
      } catch (IOException | IndexOutOfBoundsException ending) {
        // Its memory is gone before it is.
      }
    }
    return kilobytes << 10;
  }

  private static long firstNumber(long pid, String name) throws IOException {
    String status = Files.readString(Path.of("/proc/" + pid + "/status"));
    return Long.parseLong(status.split(name + ":\\s*")[1].split("\\D")[0]);
  }
}

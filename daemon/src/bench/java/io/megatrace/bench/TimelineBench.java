package io.megatrace.bench;

import io.megatrace.cli.Megatrace;
import io.megatrace.event.Recording;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.Sources;
import io.megatrace.text.Text;
import io.megatrace.view.Runs;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.concurrent.atomic.LongAdder;

/**
 * Exports simulated runs of a tenth of the events and of all of them, each in a JVM with the same
 * small heap, beside a baseline that only reads the history and writes as many bytes.
 *
 * <p>Arguments: events (10000000), detail (calls, gpu or network).
 */
public final class TimelineBench {
  private static final String HEAP = "-Xmx96m";
  private static final String CHILD = "--export";
  private static final int TRIAL_STEPS = 100;

  private TimelineBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals(CHILD)) {
      export(args[1], args[2]);
      return;
    }
    long events = args.length > 0 ? Long.parseLong(args[0]) : 10_000_000;
    JobSpec.Detail detail =
        JobSpec.Detail.valueOf((args.length > 1 ? args[1] : "calls").toUpperCase(Locale.ROOT));
    LongAdder trial = new LongAdder();
    JobSimulator.run(job(detail, TRIAL_STEPS), (rank, event) -> trial.increment());
    for (long size : new long[] {events / 10, events}) {
      Path scratch = Files.createTempDirectory("megatrace-timeline");
      try {
        int steps = (int) (size * TRIAL_STEPS * 1.02 / trial.sum()) + 1;
        measure(Runs.write(scratch.resolve("logs"), job(detail, steps)), scratch.resolve("trace"));
      } finally {
        Runs.delete(scratch);
      }
    }
  }

  private static JobSpec job(JobSpec.Detail detail, int steps) {
    return JobSpec.of(2, 2, 2).detail(detail).steps(steps);
  }

  private static void measure(Path run, Path trace) throws Exception {
    long began = System.nanoTime();
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                HEAP,
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                TimelineBench.class.getName(),
                CHILD,
                run.toString(),
                trace.toString())
            .inheritIO()
            .start();
    if (child.waitFor() != 0) {
      throw new IOException("the export failed");
    }
    long export = System.nanoTime() - began;

    long bytes = Files.size(trace);
    Files.delete(trace);
    began = System.nanoTime();
    long events = baseline(run, trace, bytes);
    long baseline = System.nanoTime() - began;
    System.out.printf(
        Locale.ROOT,
        "%,d events, %s: export %s, read and write alone %s, ratio %.1f%n",
        events,
        Text.bytes(bytes),
        Text.duration(export),
        Text.duration(baseline),
        (double) export / baseline);
  }

  private static long baseline(Path run, Path file, long bytes) throws IOException {
    LongAdder events = new LongAdder();
    for (Recording.Stream stream : Sources.recording(run).streams()) {
      stream.replay(event -> events.increment(), System.err::println);
    }
    byte[] block = new byte[1 << 16];
    try (OutputStream out = Files.newOutputStream(file)) {
      for (long left = bytes; left > 0; left -= block.length) {
        out.write(block);
      }
    }
    return events.sum();
  }

  private static void export(String run, String trace) throws IOException {
    int status = Megatrace.commandLine().execute("export", "--format", "chrome", "-o", trace, run);
    String peak =
        Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(line -> line.startsWith("VmHWM"))
            .findFirst()
            .orElseThrow();
    System.out.printf(
        "with %s: peak resident %s, CPU %s%n",
        HEAP,
        Text.bytes(Long.parseLong(peak.replaceAll("\\D", "")) << 10),
        Text.duration(ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos()));
    System.exit(status);
  }
}

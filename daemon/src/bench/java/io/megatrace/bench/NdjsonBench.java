package io.megatrace.bench;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.export.Outputs;
import io.megatrace.export.SampleStreams;
import io.megatrace.operation.KernelTracker;
import io.megatrace.output.Output;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * How many events a second of processor time each live output writes to a file, beside the cost of
 * making the events. Compiler and collector threads are charged too. Argument: how many events.
 */
public final class NdjsonBench {
  private static final int EVENTS_PER_FLUSH = 200_000;
  private static final RankInfo RANK = SampleStreams.info(0, SampleStreams.EVERYTHING);

  private NdjsonBench() {}

  /** Runs it. */
  public static void main(String[] args) throws IOException {
    long events = args.length > 0 ? Long.parseLong(args[0]) : 4_000_000;
    long[] sum = {0};
    double baseline = measure(events, event -> sum[0] += event.time());
    System.out.printf("%-16s %12s %10s %12s%n", "", "events/s", "x baseline", "bytes/event");
    print("no output", events, baseline, baseline, 0);
    KernelTracker tracker = new KernelTracker();
    KernelTracker.Listener listener = (id, comm, kernel) -> sum[0] += kernel.gpuNanos();
    print("kernel tracker", events, measure(events, e -> tracker.accept(e, listener)), baseline, 0);
    for (Output output : Outputs.load("", System.err::println)) {
      if (!output.name().equals("perftrace")) {
        write(output, events, baseline);
      }
    }
  }

  private static void write(Output output, long events, double baseline) throws IOException {
    Path file = Files.createTempFile("megatrace-bench", "");
    try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 16)) {
      double seconds = measure(events, output.open(RANK, file, path -> out));
      print(output.name(), events, seconds, baseline, Files.size(file));
    } finally {
      Files.delete(file);
    }
  }

  private static double measure(long events, Output.Writer writer) throws IOException {
    long before = processorNanos();
    Random random = new Random(1);
    List<Event> batch = new ArrayList<>(List.of(RANK, SampleStreams.comm("data-parallel")));
    long time = SampleStreams.T0;
    for (long written = 0, id = 10; written < events; id += 10) {
      long gpuNanos = 20_000 + random.nextInt(200_000);
      batch.addAll(SampleStreams.allReduce(time, id, 1L << random.nextInt(26), gpuNanos));
      time += gpuNanos + 20_000 + random.nextInt(50_000);
      for (Event event : batch) {
        writer.accept(event);
        if (++written % EVENTS_PER_FLUSH == 0) {
          writer.flush();
        }
      }
      batch.clear();
    }
    writer.finish();
    return Math.max(1, processorNanos() - before) / 1e9;
  }

  private static long processorNanos() {
    return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
        .getProcessCpuTime();
  }

  private static void print(String name, long events, double seconds, double baseline, long bytes) {
    System.out.printf(
        "%-16s %,12.0f %10.1f %12.1f%n",
        name, events / seconds, seconds / baseline, (double) bytes / events);
  }
}

package io.megatrace.bench;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.Sources;
import io.megatrace.textlog.LineLayout;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How fast text logs are read, beside a reader that only matches each line with a regular
 * expression. Argument: the simulated job's steps, default 8000.
 */
public final class TextLogsBench {
  private static final Pattern CALL =
      Pattern.compile("\\[([\\d.]+)] \\[Rank (\\d+)].*?Func? (\\w+)\\W+Data (\\d+)");

  private interface Work {
    void run() throws IOException;
  }

  private TextLogsBench() {}

  /** Prints a row for each of four layouts. */
  public static void main(String[] arguments) throws IOException {
    int steps = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 8000;
    Path directory = Files.createTempDirectory("legacy-bench");
    System.out.println("million lines a second of CPU time on one thread; simulated job, 8 ranks");
    System.out.println("layout          lines   regex  events  verdict  heap held");
    try {
      for (LineLayout layout :
          List.of(
              LineLayout.NO_HASH, LineLayout.CURRENT, LineLayout.PRELOADED, LineLayout.PREFIXED)) {
        measure(layout, directory, write(layout, directory, steps));
      }
    } finally {
      for (int rank = 0; rank < 8; rank++) {
        Files.deleteIfExists(LineLayout.file(directory, rank));
      }
      Files.delete(directory);
    }
  }

  private static long write(LineLayout layout, Path directory, int steps) throws IOException {
    Map<Integer, List<Event>> ranks = new TreeMap<>();
    JobSimulator.run(
        JobSpec.of(1, 2, 4).steps(steps),
        (rank, event) -> {
          if (event instanceof Operation) {
            ranks.computeIfAbsent(rank, key -> new ArrayList<>()).add(event);
          }
        });
    layout.write(directory, ranks);
    return ranks.values().stream().mapToLong(List::size).sum();
  }

  private static void measure(LineLayout layout, Path directory, long lines) throws IOException {
    double regex = rate(lines, () -> matchAll(directory, lines));
    double events = rate(lines, () -> replay(Sources.recording(directory), lines));
    double verdict = rate(lines, () -> Sources.states(directory).diagnose(Thresholds.DEFAULT));
    long before = heapInUse();
    Recording recording = Sources.recording(directory);
    long held = heapInUse() - before;
    replay(recording, lines);
    System.out.printf(
        "%-11s %9d %7.2f %7.2f %8.2f %6d MiB%n", layout, lines, regex, events, verdict, held >> 20);
  }

  private static void matchAll(Path directory, long lines) throws IOException {
    long matched = 0;
    for (int rank = 0; rank < 8; rank++) {
      try (BufferedReader reader = Files.newBufferedReader(LineLayout.file(directory, rank))) {
        for (String line = reader.readLine(); line != null; line = reader.readLine()) {
          Matcher call = CALL.matcher(line);
          matched += call.find() && Long.parseLong(call.group(4)) >= 0 ? 1 : 0;
        }
      }
    }
    requireAll(matched, lines);
  }

  private static void replay(Recording recording, long lines) throws IOException {
    long[] operations = {0};
    for (Recording.Stream stream : recording.streams()) {
      stream.replay(event -> operations[0] += event instanceof Operation ? 1 : 0, problem -> {});
    }
    requireAll(operations[0], lines);
  }

  private static void requireAll(long read, long lines) {
    if (read != lines) {
      throw new IllegalStateException("read " + read + " of " + lines + " lines");
    }
  }

  private static double rate(long lines, Work work) throws IOException {
    long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    work.run();
    return lines * 1e3 / (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
  }

  private static long heapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}

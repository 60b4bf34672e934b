package io.megatrace.bench;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import io.megatrace.diagnose.Answers;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.text.Text;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Judges simulated hung jobs from their state files, each in a new JVM with a 2 GiB heap, and
 * measures the fold that makes the states.
 *
 * <p>Arguments: {@code calls} or {@code gpu}, steps, and then rank counts that are multiples of 32
 * (calls 8 1024 4096 16384).
 */
public final class DiagnoseBench {
  private static final String CHILD = "--judge";
  private static final int FOLD_ROUNDS = 30;

  private DiagnoseBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    if (args.length > 0 && args[0].equals(CHILD)) {
      judge(Path.of(args[1]));
      return;
    }
    String[] given = args.length > 2 ? args : "calls 8 1024 4096 16384".split(" ");
    JobSpec.Detail detail = JobSpec.Detail.valueOf(given[0].toUpperCase(Locale.ROOT));
    fold(detail);
    double first = 0;
    for (String ranks : Arrays.copyOfRange(given, 2, given.length)) {
      JobSpec job =
          JobSpec.of(Integer.parseInt(ranks) / 32, 8, 4)
              .detail(detail)
              .steps(Integer.parseInt(given[1]));
      double perRank =
          measure(job.layers(1, 10_000_000).plant(FindingKind.MISSING_CALL)) / job.ranks();
      first = first == 0 ? perRank : first;
      System.out.printf(
          Locale.ROOT, "  a rank takes %.2f times as long as at the first size%n", perRank / first);
    }
  }

  private static void fold(JobSpec.Detail detail) {
    List<Event> events = JobSimulator.events(JobSpec.of(2, 2, 2).detail(detail).steps(400)).get(0);
    long operations = events.stream().filter(Operation.class::isInstance).count();
    ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long nanos = Long.MAX_VALUE;
    long garbage = Long.MAX_VALUE;
    for (int round = 0; round < FOLD_ROUNDS; round++) {
      long allocated = thread.getCurrentThreadAllocatedBytes();
      long began = thread.getCurrentThreadCpuTime();
      events.forEach(new RankState());
      nanos = Math.min(nanos, thread.getCurrentThreadCpuTime() - began);
      garbage = Math.min(garbage, thread.getCurrentThreadAllocatedBytes() - allocated);
    }
    System.out.printf(
        Locale.ROOT,
        "fold: %d ns and %d allocated bytes an operation, of %.1f events%n",
        nanos / operations,
        garbage / operations,
        (double) events.size() / operations);
  }

  private static double measure(JobSpec job) throws IOException, InterruptedException {
    Path logs = Files.createTempDirectory("megatrace-diagnose");
    try {
      long bytes = write(logs, Simulation.of(job));
      System.out.printf(
          Locale.ROOT,
          "%,d ranks, %s of state a rank%n",
          job.ranks(),
          Text.bytes(bytes / job.ranks()));
      String java = ProcessHandle.current().info().command().orElse("java");
      long began = System.nanoTime();
      Process child =
          new ProcessBuilder(
                  java,
                  "-Xmx2g",
                  "-XX:+UseSerialGC",
                  "-cp",
                  System.getProperty("java.class.path"),
                  DiagnoseBench.class.getName(),
                  CHILD,
                  logs.toString())
              .inheritIO()
              .start();
      if (child.waitFor() != 0) {
        throw new IOException("the diagnosis failed");
      }
      long nanos = System.nanoTime() - began;
      System.out.println("  " + Text.duration(nanos) + " from the start of the JVM to its end");
      return nanos;
    } finally {
      try (Stream<Path> files = Files.walk(logs)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
  }

  /** Writes a run that has every node's state, and returns their size. */
  private static long write(Path logs, Simulation simulation) throws IOException {
    TestRuns.write(logs, JobSimulator.events(JobSpec.of(2, 1, 1).steps(4)));
    Path sample = RunDirectory.find(logs).orElseThrow().stateFiles().get(0);
    String name = sample.getFileName().toString();
    String host = StateCodec.decode(Files.readAllBytes(sample)).host();
    Files.delete(sample);
    long total = 0;
    for (NodeState node : simulation.nodes()) {
      byte[] bytes = StateCodec.encode(node);
      Files.write(sample.resolveSibling(name.replace(host, node.node())), bytes);
      total += bytes.length;
    }
    return total;
  }

  private static void judge(Path logs) throws IOException {
    String answer = Answers.of(Sources.states(logs).diagnose(Thresholds.DEFAULT));
    long cpu =
        ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
    String peak =
        Files.readAllLines(Path.of("/proc/self/status")).stream()
            .filter(line -> line.startsWith("VmHWM"))
            .findFirst()
            .orElseThrow();
    long kibibytes = Long.parseLong(peak.replaceAll("\\D", ""));
    System.out.println(
        "  "
            + answer
            + " in "
            + Text.duration(cpu)
            + " of CPU time and "
            + Text.bytes(kibibytes << 10));
  }
}

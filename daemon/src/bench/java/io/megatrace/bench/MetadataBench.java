package io.megatrace.bench;

import io.megatrace.it.TracedJob;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Counts what a daemon asks of the log directory's metadata, under strace. Arguments: the seconds
 * to count for (60), and the ranks of the node (8). A newer run always exists, as on a cluster.
 */
public final class MetadataBench {
  private static final int OLD_RUNS = 1000;
  private static final int SETTLE_SECONDS = 10;

  /** Every call that names a file, and those on a descriptor that move no data. */
  private static final String CALLS = "trace=%file,%fstat,close,getdents64,ftruncate,fdatasync";

  private static final Pattern LINE = Pattern.compile("[0-9]+ +([0-9.]+) (\\w+)\\(.*");

  private MetadataBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    int seconds = args.length > 0 ? Integer.parseInt(args[0]) : 60;
    int ranks = args.length > 1 ? Integer.parseInt(args[1]) : 8;
    Path temp = Files.createTempDirectory("megatrace-metadata");
    try {
      for (int oldRuns : List.of(0, OLD_RUNS)) {
        Map<String, Integer> calls = count(temp.resolve("old-" + oldRuns), oldRuns, ranks, seconds);
        double all = calls.values().stream().mapToInt(Integer::intValue).sum();
        System.out.printf(
            Locale.ROOT,
            "%d ranks, %,d old runs: %.2f operations a second a rank (target 1); in %d s %s%n",
            ranks,
            oldRuns,
            all / seconds / ranks,
            seconds,
            calls);
      }
    } finally {
      new ProcessBuilder("rm", "-r", temp.toString()).start().waitFor();
    }
  }

  private static Map<String, Integer> count(Path directory, int oldRuns, int ranks, int seconds)
      throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      addOldRuns(job.logs(), oldRuns);
      Path trace = directory.resolve("trace");
      String daemon = TracedJob.HOME.resolve("bin/megatrace-daemon").toString();
      job.untraced(
          "strace",
          "-f",
          "--seccomp-bpf",
          "-ttt",
          "-y",
          "-e",
          CALLS,
          "-o",
          trace.toString(),
          daemon);
      job.env("MEGATRACE_RUN_ID", "busy").sim(ranks, "loop { sleep 100ms; allreduce 8; sync }");
      TracedJob.await("the job", () -> !job.lines(ranks - 1).isEmpty());
      job.env("MEGATRACE_RUN_ID", "newer").sim(1, "allreduce 8").succeed();
      Thread.sleep(SETTLE_SECONDS * 1000L);
      double from = System.currentTimeMillis() / 1e3;
      Thread.sleep(seconds * 1000L);
      Map<String, Integer> calls = new TreeMap<>();
      for (String line : Files.readAllLines(trace)) {
        Matcher call = LINE.matcher(line);
        if (line.contains(job.logs().toString())
            && call.matches()
            && Double.parseDouble(call.group(1)) >= from) {
          calls.merge(call.group(2), 1, Integer::sum);
        }
      }
      return calls;
    }
  }

  private static void addOldRuns(Path logs, int count) throws IOException {
    for (int run = 1; run <= count; run++) {
      Path folder = Files.createDirectories(logs.resolve("runs/" + run));
      Files.writeString(folder.resolve("run.info"), "format=1\nstarted=" + run + "\n");
    }
  }
}

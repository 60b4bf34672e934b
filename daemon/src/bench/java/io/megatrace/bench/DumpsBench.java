package io.megatrace.bench;

import io.megatrace.dump.PickleWriter;
import io.megatrace.dump.TorchRank;
import io.megatrace.dump.TorchRank.Group;
import io.megatrace.it.TracedJob;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.commons.io.file.PathUtils;

/**
 * Times the built {@code megatrace diagnose} on the full Flight Recorder dumps of a made-up job,
 * beside a plain read of the same files. Argument: ranks, a multiple of 32, default 4096.
 *
 * <p>The job is tensor parallel by 8, in a pipeline of 4, and data parallel. Each dump's ring has
 * wrapped and holds 2,000 entries with 20 frames each. One rank stops before the last step.
 */
public final class DumpsBench {
  private static final int ENTRIES = 2000;
  private static final int FRAMES = 20;
  private static final int STEPS = 50;
  private static final int LAYERS = 20;
  private static final int CULPRIT = 13;

  private DumpsBench() {}

  /** Prints one row. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    int ranks = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 4096;
    Path folder = Files.createTempDirectory("dumps-bench");
    try {
      for (int rank = 0; rank < ranks; rank++) {
        Files.write(folder.resolve("nccl_trace_rank_" + rank), dump(rank, ranks));
      }
      measure(folder, ranks);
    } finally {
      PathUtils.deleteDirectory(folder);
    }
  }

  private static void measure(Path folder, int ranks) throws IOException, InterruptedException {
    long began = System.nanoTime();
    long bytes = 0;
    for (int rank = 0; rank < ranks; rank++) {
      bytes += Files.readAllBytes(folder.resolve("nccl_trace_rank_" + rank)).length;
    }
    long read = System.nanoTime();
    Path said = folder.resolve("verdict.txt");
    Process diagnose =
        new ProcessBuilder(
                TracedJob.HOME.resolve("bin/megatrace").toString(), "diagnose", folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(said.toFile())
            .start();
    long peak = Gauges.peakBytesUntilExit(diagnose);
    long done = System.nanoTime();
    String verdict = Files.readAllLines(said).get(0);
    if (!verdict.startsWith("missing-call: Rank " + CULPRIT + " ")) {
      throw new IllegalStateException("a wrong verdict: " + verdict);
    }
    System.out.printf(
        Locale.ROOT,
        "%,d dumps, %s: diagnosed in %s and %s; only reading them takes %s%n",
        ranks,
        Text.bytes(bytes),
        Text.duration(done - read),
        Text.bytes(peak),
        Text.duration(read - began));
  }

  private static byte[] dump(int number, int size) {
    TorchRank rank = new TorchRank(number).from("forward", FRAMES);
    int stage = number / 8 % 4;
    Group world = rank.group("0", "default_pg", every(0, 1, size));
    Group tensor = rank.group("t" + number / 8, "tensor", every(number / 8 * 8, 1, 8));
    int first = number - 8 * stage;
    Group pipeline = rank.group("p" + first, "pipeline", every(first, 8, 4));
    Group data = rank.group("d" + number % 32, "data", every(number % 32, 32, size / 32));
    for (int step = 0; step < STEPS + (number == CULPRIT ? 0 : 1); step++) {
      rank.leave(step == STEPS ? "scheduled" : "completed");
      world.call("broadcast", 8);
      pipeline.batch(1 << 22, "<-" + (stage + 3) % 4, "->" + (stage + 1) % 4);
      for (int layer = 0; layer < LAYERS; layer++) {
        tensor.call("_all_gather_base", 1 << 20).call("_reduce_scatter_base", 1 << 20);
      }
      data.call("all_reduce", 1 << 26);
    }
    Map<String, Object> dump = rank.dump();
    List<?> entries = (List<?>) dump.get("entries");
    dump.put("entries", entries.subList(entries.size() - ENTRIES, entries.size()));
    return PickleWriter.of(dump);
  }

  private static List<Integer> every(int first, int stride, int count) {
    return IntStream.range(0, count).mapToObj(i -> first + i * stride).toList();
  }
}

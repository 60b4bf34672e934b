package io.megatrace.bench;

import io.megatrace.cli.Megatrace;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSpec;
import io.megatrace.text.Text;
import io.megatrace.view.Browser;
import io.megatrace.view.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/**
 * Reports on a large simulated job that hangs, beside one of four ranks: how long the page takes to
 * write, its size, and how long Chromium takes to load it and draw its charts.
 *
 * <p>Argument: ranks, a multiple of 32 (16384).
 */
public final class ReportBench {
  private static final int OPENINGS = 5;

  private ReportBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    int ranks = args.length > 0 ? Integer.parseInt(args[0]) : 16_384;
    Path scratch = Files.createTempDirectory("megatrace-report");
    try (Browser browser = new Browser(scratch)) {
      long small = measure(browser, scratch.resolve("small"), JobSpec.of(4, 1, 1));
      long large = measure(browser, scratch.resolve("large"), JobSpec.of(ranks / 32, 8, 4));
      System.out.printf(Locale.ROOT, "opening takes %.2f times as long%n", (double) large / small);
    } finally {
      Runs.delete(scratch);
    }
  }

  private static long measure(Browser browser, Path logs, JobSpec job) throws IOException {
    Runs.write(logs, job.steps(4).layers(1, 10_000_000).plant(FindingKind.MISSING_CALL));
    Path page = logs.resolve("report.html");
    long began = System.nanoTime();
    if (Megatrace.commandLine().execute("report", "-o", page.toString(), logs.toString()) != 0) {
      throw new IOException("the report failed");
    }
    long writing = System.nanoTime() - began;
    long[] millis = new long[OPENINGS];
    for (int i = 0; i < millis.length; i++) {
      browser.open(page);
      millis[i] = browser.evaluate("document.body.dataset.drawnMs").asLong();
    }
    Arrays.sort(millis);
    System.out.printf(
        Locale.ROOT,
        "%,d ranks: written in %s, %s, drawn in %d ms (slowest of %d: %d ms)%n",
        job.ranks(),
        Text.duration(writing),
        Text.bytes(Files.size(page)),
        millis[OPENINGS / 2],
        OPENINGS,
        millis[OPENINGS - 1]);
    return millis[OPENINGS / 2];
  }
}

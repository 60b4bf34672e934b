package io.megatrace.cli;

import io.megatrace.diagnose.FindingJson;
import io.megatrace.diagnose.FindingText;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.source.Sources;
import io.megatrace.source.StoredHistory;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace diagnose}. */
@Command(
    name = "diagnose",
    description = "Names the rank that hung or slowed a job, and why.",
    footer = {
      "",
      "Exits 0 with no finding, 1 with any, and 2 if the input could not be read.",
      "",
      "Examples:",
      "  megatrace diagnose logs",
      "  megatrace diagnose --json --stall-after 2m logs | jq '.findings[0].culprits'"
    })
final class DiagnoseCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Option(
      names = "--stall-after",
      defaultValue = "10s",
      paramLabel = "TIME",
      description = "How long ranks must have waited for it to be a hang (${DEFAULT-VALUE}).")
  private Duration stallAfter;

  @Option(
      names = "--silent-after",
      defaultValue = "10m",
      paramLabel = "TIME",
      description = "How long a live job may show nothing at all (${DEFAULT-VALUE}).")
  private Duration silentAfter;

  @Parameters(
      paramLabel = "DIR",
      description = "A log directory, one run's folder, or the original Megatrace's logs.")
  private Path directory;

  @Override
  public Integer call() throws IOException {
    Thresholds thresholds = new Thresholds(stallAfter, silentAfter);
    Verdict verdict;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      verdict =
          Sources.states(directory, progress).diagnose(thresholds, new StoredHistory(directory));
    }
    PrintWriter out = spec.commandLine().getOut();
    out.print(json ? FindingJson.of(verdict) + "\n" : FindingText.of(verdict));
    out.flush();
    return verdict.findings().isEmpty() ? 0 : 1;
  }
}

package io.megatrace.cli;

import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.source.ReplayedStates;
import io.megatrace.source.StoredHistory;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code megatrace diagnose}. */
@Command(
    name = "diagnose",
    description = "Name the rank that hung or slowed a job, and why.",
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

  @Mixin private ThresholdOptions thresholds;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    Verdict verdict;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      verdict =
          ReplayedStates.read(logs.get(), progress)
              .diagnose(thresholds.get(), new StoredHistory(logs.get()));
    }
    PrintWriter out = spec.commandLine().getOut();
    out.print(json ? FindingJson.of(verdict) + "\n" : FindingText.of(verdict));
    out.flush();
    return verdict.findings().isEmpty() ? 0 : 1;
  }
}

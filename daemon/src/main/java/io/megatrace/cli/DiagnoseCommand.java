package io.megatrace.cli;

import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.source.Moment;
import io.megatrace.source.ReplayedStates;
import io.megatrace.source.Sources;
import io.megatrace.source.States;
import io.megatrace.source.StoredRun;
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
      "  megatrace diagnose --from 2h --to 130m logs",
      "  megatrace diagnose --json --stall-after 2m logs | jq '.findings[0].culprits'"
    })
final class DiagnoseCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Option(
      names = "--from",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description =
          "Look for slowdowns from here on. 90s counts from the first call, -30s back from the end,"
              + " and 2026-03-01T12:00:00Z is a time of day.")
  private Moment from;

  @Option(
      names = "--to",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description = "Look for slowdowns up to here.")
  private Moment to;

  @Mixin private ThresholdOptions thresholds;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    Verdict verdict;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      StoredRun run = Sources.open(logs.get(), thresholds.get(), progress);
      States states =
          from == null && to == null
              ? ReplayedStates.read(run)
              : ReplayedStates.read(run, from, to);
      verdict = states.diagnose(thresholds.get(), run.history());
    }
    PrintWriter out = spec.commandLine().getOut();
    out.print(json ? FindingJson.of(verdict) + "\n" : FindingText.of(verdict));
    out.flush();
    return verdict.findings().isEmpty() ? 0 : 1;
  }
}

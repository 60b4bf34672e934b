package io.megatrace.cli;

import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.source.ReplayedStates;
import io.megatrace.source.RunPart;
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
      "--from and --to choose where slowdowns are sought.",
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

  @Mixin private PartOptions options;

  @Mixin private ThresholdOptions thresholds;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException, InterruptedException {
    RunPart part = options.get();
    Verdict verdict;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      Unwritten unwritten = new Unwritten(logs.get());
      StoredRun run = unwritten.open(() -> Sources.open(logs.get(), thresholds.get(), progress));
      part.requireRank(run.states());
      States states =
          !part.timed()
              ? ReplayedStates.read(run)
              : ReplayedStates.read(run, part.from(), part.to());
      verdict = unwritten.qualify(run, part.of(states.diagnose(thresholds.get(), run.history())));
    }
    PrintWriter out = spec.commandLine().getOut();
    out.print(json ? FindingJson.of(verdict) + "\n" : FindingText.of(verdict));
    out.flush();
    return verdict.findings().isEmpty() ? 0 : 1;
  }
}

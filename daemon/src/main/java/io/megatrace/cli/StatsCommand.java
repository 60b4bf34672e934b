package io.megatrace.cli;

import io.megatrace.view.stats.Breakdown;
import io.megatrace.view.stats.Stats;
import io.megatrace.view.stats.StatsJson;
import io.megatrace.view.stats.StatsText;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code megatrace stats}. */
@Command(
    name = "stats",
    description = "Show a run's steps, and its counts, times and bandwidth.",
    footer = {
      "",
      "Enqueue time is the host's time in the call. GPU time and bandwidth need a job",
      "that ran with MEGATRACE_DETAIL=gpu.",
      "",
      "Examples:",
      "  megatrace stats logs",
      "  megatrace stats --by host logs"
    })
final class StatsCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Option(
      names = "--by",
      paramLabel = "WHAT",
      description = "Break down by communicator (the default), rank or host.")
  private Breakdown by = Breakdown.COMMUNICATOR;

  @Mixin private PartOptions part;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    Stats stats = Stats.of(part.recording(logs.get()));
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      StatsJson.write(stats, by, out);
    } else {
      StatsText.write(stats, by, out);
    }
    out.flush();
    return 0;
  }
}

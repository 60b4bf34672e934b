package io.megatrace.cli;

import io.megatrace.source.Sources;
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
    description = "Show counts, times and bandwidth by communicator, operation and size.",
    footer = {
      "",
      "Enqueue time is the host's time in the call. GPU time and bandwidth need a job",
      "that ran with MEGATRACE_DETAIL=gpu.",
      "",
      "Example:",
      "  megatrace stats logs"
    })
final class StatsCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    Stats stats = Stats.of(Sources.recording(logs.get()));
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      StatsJson.write(stats, out);
    } else {
      StatsText.write(stats, out);
    }
    out.flush();
    return 0;
  }
}

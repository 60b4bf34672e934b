package io.megatrace.cli;

import io.megatrace.format.stats.Stats;
import io.megatrace.format.stats.StatsJson;
import io.megatrace.format.stats.StatsText;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace stats}. */
@Command(
    name = "stats",
    description = "Shows counts, times and bandwidth by communicator, operation and size.",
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

  @Parameters(
      paramLabel = "DIR",
      description = "A log directory, one run's folder, or the original Megatrace's logs.")
  private Path directory;

  @Override
  public Integer call() throws IOException {
    Stats stats = Stats.of(Sources.recording(directory));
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

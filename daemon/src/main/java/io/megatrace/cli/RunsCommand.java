package io.megatrace.cli;

import io.megatrace.service.DaemonClock;
import io.megatrace.source.Sources;
import io.megatrace.view.runs.RunList;
import io.megatrace.view.runs.RunsJson;
import io.megatrace.view.runs.RunsText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace runs}. */
@Command(
    name = "runs",
    description = "List the runs with their verdicts, and the hosts blamed more than once.",
    footer = {
      "",
      "Examples:",
      "  megatrace runs logs",
      "  sbatch --exclude=\"$(megatrace runs --json logs | jq -r .exclude)\" train.sh"
    })
final class RunsCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Parameters(
      paramLabel = "DIR",
      description = "A log directory, a folder of several, or a tar archive.")
  private Path directory;

  @Override
  public Integer call() throws IOException {
    RunList list;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      Path folder = Sources.unpacked(directory).orElse(directory);
      list = RunList.of(folder, DaemonClock.SYSTEM.unixNanos(), true, progress);
    }
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      RunsJson.print(list, out);
    } else {
      RunsText.print(list, out);
    }
    out.flush();
    return 0;
  }
}

package io.megatrace.cli;

import io.megatrace.event.Recording;
import io.megatrace.view.stats.ChangesJson;
import io.megatrace.view.stats.ChangesText;
import io.megatrace.view.stats.RunChanges;
import io.megatrace.view.stats.Stats;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace compare}. */
@Command(
    name = "compare",
    description = "Say why one run's steps take longer than another's.",
    footer = {
      "",
      "--ranks, --from and --to apply to both runs.",
      "",
      "Example:",
      "  megatrace compare logs/runs/4711 logs/runs/4725"
    })
final class CompareCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print one JSON object.")
  private boolean json;

  @Mixin private PartOptions part;

  @Parameters(index = "0", paramLabel = "BEFORE", description = "The run to compare with.")
  private Path before;

  @Parameters(index = "1", paramLabel = "AFTER", description = "The run in question.")
  private Path after;

  @Override
  public Integer call() throws IOException {
    Recording earlier = part.recording(before);
    Recording later = part.recording(after);
    RunChanges changes = new RunChanges(Stats.of(earlier), Stats.of(later));
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      ChangesJson.write(changes, out);
    } else {
      ChangesText.write(changes, out);
    }
    out.flush();
    return 0;
  }
}

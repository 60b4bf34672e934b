package io.megatrace.cli;

import io.megatrace.view.top.Top;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code megatrace top}. */
@Command(
    name = "top",
    description = "Show a live table of ranks, the worst first, under the current finding.",
    footer = {
      "",
      "Keys: q quits; arrows, space, b, g and G scroll. NO_COLOR turns styling off.",
      "",
      "Examples:",
      "  megatrace top logs",
      "  megatrace top logs | head"
    })
final class TopCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--once", description = "Print one plain table, as when the output is piped.")
  private boolean once;

  @Mixin private RankOptions ranks;

  @Mixin private ThresholdOptions thresholds;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException {
    Top top = new Top(logs.get(), ranks, thresholds.get());
    if (once) {
      top.print(spec.commandLine().getOut());
    } else {
      top.show(spec.commandLine().getOut());
    }
    return 0;
  }
}

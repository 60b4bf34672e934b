package io.megatrace.cli;

import io.megatrace.evidence.Stacks;
import io.megatrace.view.stacks.StackRequest;
import io.megatrace.view.stacks.StacksText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.SortedMap;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace stacks}. */
@Command(
    name = "stacks",
    description = "Take a running job's Python stacks now, and group them.",
    footer = {
      "",
      "It asks each node's daemon through DIR, which it must be able to write to. The",
      "job is not paused. The status is 2 if no rank's stack could be taken.",
      "",
      "Example:",
      "  megatrace stacks logs"
    })
final class StacksCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Parameters(paramLabel = "DIR", description = "A log directory, or one run's folder.")
  private Path directory;

  @Override
  public Integer call() throws IOException, InterruptedException {
    SortedMap<Integer, Stacks> stacks = StackRequest.ask(directory);
    PrintWriter out = spec.commandLine().getOut();
    out.print(StacksText.of(stacks));
    out.flush();
    return stacks.values().stream().allMatch(own -> own.main().isEmpty()) ? Errors.STATUS : 0;
  }
}

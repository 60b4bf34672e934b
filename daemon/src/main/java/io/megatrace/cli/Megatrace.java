package io.megatrace.cli;

import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The {@code megatrace} command. Each verb is a class of its own. */
@Command(
    name = "megatrace",
    description = "An always-on flight recorder for NCCL.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    subcommands = {
      CommandLine.HelpCommand.class,
    })
public final class Megatrace {
  private Megatrace() {}

  /** Runs one verb and exits with its status. */
  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  /** The parser with every verb. */
  public static CommandLine commandLine() {
    return new CommandLine(new Megatrace());
  }
}

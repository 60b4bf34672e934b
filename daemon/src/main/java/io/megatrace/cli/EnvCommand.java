package io.megatrace.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/**
 * {@code megatrace env}. The launcher hands it to {@code libexec/job-environment}, which sees the
 * caller's LD_PRELOAD as Java must not. Only a request for help, or a mistake, comes here.
 */
@Command(
    name = "env",
    description = "Print the exports that record a job, for a launcher that cannot be wrapped.",
    footer = {
      "",
      "Example:",
      "  eval \"$(megatrace env --logs /shared/logs)\" && ray start --head"
    })
final class EnvCommand implements Runnable {
  @Spec private CommandSpec spec;
  @Mixin private JobOptions options;

  @Override
  public void run() {
    throw new ParameterException(
        spec.commandLine(), "Give it as: env [--detail LEVEL] [--logs DIR]");
  }
}

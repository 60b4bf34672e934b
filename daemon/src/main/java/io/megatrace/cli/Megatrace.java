package io.megatrace.cli;

import io.megatrace.text.PathNames;
import io.megatrace.text.Text;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The {@code megatrace} command. Each verb is a class of its own. */
@Command(
    name = "megatrace",
    description = "An always-on flight recorder for NCCL.",
    mixinStandardHelpOptions = true,
    versionProvider = Megatrace.Version.class,
    scope = ScopeType.INHERIT,
    subcommands = {
      RunCommand.class,
      EnvCommand.class,
      DaemonCommand.class,
      TailCommand.class,
      DiagnoseCommand.class,
      StacksCommand.class,
      StatsCommand.class,
      CompareCommand.class,
      ExportCommand.class,
      ReportCommand.class,
      TopCommand.class,
      WatchCommand.class,
      RunsCommand.class,
      CleanCommand.class,
      DoctorCommand.class,
      CompletionCommand.class,
      CommandLine.HelpCommand.class,
    })
public final class Megatrace implements Runnable {
  @Spec private CommandSpec spec;

  private Megatrace() {}

  /** With no verb, it prints the help. */
  @Override
  public void run() {
    spec.commandLine().usage(spec.commandLine().getOut());
  }

  /** Runs one verb and exits with its status. */
  public static void main(String[] args) {
    for (String argument : args) {
      if (PathNames.garbled(argument)) {
        System.err.println(
            "megatrace: an argument is not valid UTF-8: " + Text.printable(argument));
        System.exit(Errors.STATUS);
      }
    }
    CommandLine command = commandLine();
    int status;
    try {
      status = command.execute(args);
    } catch (OutOfMemoryError | LinkageError failure) {
      status = Errors.execution(failure, command, null);
    }
    System.exit(status);
  }

  /** The parser with every verb. */
  public static CommandLine commandLine() {
    return new CommandLine(new Megatrace())
        .registerConverter(Duration.class, new DurationConverter())
        .registerConverter(Path.class, Megatrace::path)
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(Errors::usage)
        .setExecutionExceptionHandler(Errors::execution);
  }

  private static Path path(String name) {
    try {
      return PathNames.of(name);
    } catch (InvalidPathException unusable) {
      throw new CommandLine.TypeConversionException(unusable.getMessage());
    }
  }

  /** The version in the jar's manifest. */
  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Megatrace.class.getPackage().getImplementationVersion();
      return new String[] {"megatrace " + (version == null ? "(not packaged)" : version)};
    }
  }
}

package io.megatrace.cli;

import io.megatrace.store.file.Failures;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** How every verb fails: one line that names the cause, and status 2. */
final class Errors {
  /** Not 1, by which {@code diagnose} reports a finding. */
  static final int STATUS = 2;

  private Errors() {}

  static int usage(ParameterException failure, String[] arguments) {
    CommandLine command = failure.getCommandLine();
    PrintWriter err = command.getErr();
    err.println("megatrace: " + Text.printable(failure.getMessage()));
    UnmatchedArgumentException.printSuggestions(failure, err);
    err.println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
    err.flush();
    return STATUS;
  }

  static int execution(Throwable failure, CommandLine command, ParseResult parsed) {
    PrintWriter err = command.getErr();
    err.println("megatrace: " + Text.printable(Failures.describe(failure)));
    if (failure instanceof OutOfMemoryError) {
      err.println("Give it more memory, for example with MEGATRACE_JAVA_OPTS=-Xmx8g.");
    } else if (!isExpected(failure)) {
      failure.printStackTrace(err);
    }
    err.flush();
    return STATUS;
  }

  private static boolean isExpected(Throwable failure) {
    return failure instanceof IOException
        || failure instanceof UncheckedIOException
        || failure instanceof IllegalArgumentException;
  }
}

package io.megatrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;

/** Commands that must be refused. */
final class Refusals {
  private Refusals() {}

  /** Asserts that the command exits with 2, and returns its standard error. */
  static String refusal(String... arguments) {
    StringWriter err = new StringWriter();
    assertThat(Megatrace.commandLine().setErr(new PrintWriter(err)).execute(arguments))
        .isEqualTo(2);
    return err.toString();
  }
}

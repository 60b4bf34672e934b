package io.megatrace.doctor;

import io.megatrace.text.Text;

/**
 * What one check found.
 *
 * @param fix what to do about it; empty if all is well
 */
public record Result(String subject, Level level, String finding, String fix) {
  /** How much it matters. */
  public enum Level {
    OK,
    /** A job is recorded, but something could be unseen or lost. */
    WARN,
    /** A job would leave no logs. */
    FAIL
  }

  /** One line, and one more for the fix. */
  public String text() {
    String line = "%-5s %-10s %s\n".formatted(level, subject, Text.printable(finding));
    return fix.isEmpty() ? line : line + "%16s %s\n".formatted("fix:", Text.printable(fix));
  }
}

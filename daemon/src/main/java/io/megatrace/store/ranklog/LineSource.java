package io.megatrace.store.ranklog;

import java.io.IOException;
import java.util.Optional;

/** One rank's lines, read on demand while a daemon adds to them. */
public interface LineSource {
  /** The next line, a character for each byte, or null if no whole line is there yet. */
  String next() throws IOException;

  /** Skips lines, but leaves at least the last {@code lines}. */
  void skipToLast(long lines) throws IOException;

  /** Whether the oldest lines that a daemon wrote are gone. */
  boolean trimmed() throws IOException;

  /** What it had to leave out, in words. */
  Optional<String> leftOut();
}

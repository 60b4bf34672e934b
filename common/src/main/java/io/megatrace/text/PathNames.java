package io.megatrace.text;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/**
 * Paths from outside. Java reads bytes that are not UTF-8 as U+FFFD, and would then use another
 * file than the one that was meant.
 */
public final class PathNames {
  private static final int REPLACEMENT = 0xFFFD;

  private PathNames() {}

  /** Whether some of a text's bytes were lost in decoding. */
  public static boolean garbled(String text) {
    return text.indexOf(REPLACEMENT) >= 0;
  }

  /**
   * The path of this name.
   *
   * @throws InvalidPathException if it is garbled, or lies in a working directory that is
   */
  public static Path of(String name) {
    Path path = Path.of(name);
    String whole = path.toAbsolutePath().toString();
    if (garbled(whole)) {
      throw new InvalidPathException(whole, "the path is not valid UTF-8");
    }
    return path;
  }
}

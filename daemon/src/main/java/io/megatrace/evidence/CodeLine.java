package io.megatrace.evidence;

import java.util.regex.Pattern;

/**
 * One frame of a stack. Its text is the user's, and raw: each view escapes it.
 *
 * @param file as the interpreter names it, usually a full path
 * @param line 0 if it is not known
 */
public record CodeLine(String function, String file, int line) {
  /** Installed packages, the standard library, and code with no file, such as frozen modules. */
  private static final Pattern LIBRARY =
      Pattern.compile("(^|/)((site|dist)-packages|lib(64)?/python[0-9.]+t?)/|^<frozen |^<string>$");

  /** Whether it is in the user's own code rather than a library's. */
  public boolean own() {
    return !LIBRARY.matcher(file).find() && !file.contains("/torch/");
  }

  /** Whether both are in the same function, at whatever line. */
  public boolean sameFunction(CodeLine other) {
    return function.equals(other.function) && file.equals(other.file);
  }
}

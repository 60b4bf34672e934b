package io.megatrace.evidence;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One frame of a stack. Its text is the user's, and raw: each view escapes it.
 *
 * @param file as the interpreter names it, usually a full path
 * @param line 0 if it is not known
 */
public record CodeLine(String function, String file, int line) {
  /** What precedes a module's own path in an installed package or the standard library. */
  private static final Pattern INSTALLED =
      Pattern.compile("^.*/(site-packages|dist-packages|lib(64)?/python[0-9.]+t?)/");

  /** Frozen modules, the scripts that pip makes, and a PyTorch that runs from its source tree. */
  private static final Pattern ALSO_LIBRARY =
      Pattern.compile(
          "^<frozen |/bin/[^/.]+$|(^|/)torch/"
              + "(_\\w+|amp|autograd|cuda|distributed|multiprocessing|nn|optim|serialization|utils)"
              + "(/|\\.py$)");

  /** Whether it is in the user's own code rather than a library's. */
  public boolean own() {
    return !INSTALLED.matcher(file).find() && !ALSO_LIBRARY.matcher(file).find();
  }

  /** Whether its file's path has this part, such as {@code multiprocessing/}. */
  public boolean under(String part) {
    return file.startsWith(part) || file.contains("/" + part);
  }

  /** The file, without the folder of the job's script or that of the installed packages. */
  String shortFile(String scriptFolder) {
    Matcher installed = INSTALLED.matcher(file);
    if (installed.find()) {
      return file.substring(installed.end());
    }
    return file.startsWith(scriptFolder) ? file.substring(scriptFolder.length()) : file;
  }
}

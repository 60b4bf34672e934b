package io.megatrace.store.logdir;

import io.megatrace.event.JobSettings;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Folder names for runs. Different ids give different names, and a repeat adds {@code ~2}. */
public final class RunNames {
  private static final String WITHOUT_ID = "run";
  private static final int MAX_LENGTH = 120;
  private static final Pattern REPEAT = Pattern.compile("~([1-9][0-9]{0,8})");

  private RunNames() {}

  /** A run's name without what tells a job's attempts and repeats apart. */
  public static String job(String name) {
    return name.replaceFirst("[+~#].*", "");
  }

  /** Whether two runs' names come from one job id. */
  static boolean sameId(String one, String other) {
    return job(one).equals(job(other)) && !job(one).equals(WITHOUT_ID);
  }

  static String base(JobSettings settings) {
    if (!settings.runId().isEmpty()) {
      return safe(settings.runId());
    }
    String job = settings.jobId().isEmpty() ? WITHOUT_ID : safe(settings.jobId());
    return settings.restart() > 0 ? job + "+" + settings.restart() : job;
  }

  static String name(String base, int repeat) {
    return repeat == 1 ? base : base + "~" + repeat;
  }

  /** Which repeat of {@code base} a name is, from 1, or 0 if it is none. */
  static int repeat(String base, String name) {
    if (!name.startsWith(base)) {
      return 0;
    }
    Matcher suffix = REPEAT.matcher(name.substring(base.length()));
    return name.equals(base) ? 1 : suffix.matches() ? Integer.parseInt(suffix.group(1)) : 0;
  }

  /** Any text as one visible file name that no command takes for an option. */
  static String safe(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    StringBuilder name = new StringBuilder();
    for (byte next : bytes) {
      boolean inner = name.length() > 0 && (next == '.' || next == '-');
      if (inner || next == '_' || (next > 0 && Character.isLetterOrDigit(next))) {
        name.append((char) next);
      } else {
        name.append('%').append(HexFormat.of().withUpperCase().toHexDigits(next));
      }
    }
    if (name.length() <= MAX_LENGTH) {
      return name.toString();
    }
    String digest = UUID.nameUUIDFromBytes(bytes).toString().substring(0, 18);
    return name.substring(0, MAX_LENGTH - digest.length()) + "=" + digest;
  }
}

package io.megatrace.queue;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.record.ControlLayout;
import io.megatrace.text.PathNames;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What a process wrote of itself into its control file.
 *
 * @param rank the launcher's, or {@link Event#UNKNOWN}
 * @param worldSize the launcher's, or {@link Event#UNKNOWN}
 */
record Manifest(int pid, String host, int rank, int worldSize, JobSettings settings) {
  private static final Set<String> LEVELS = Set.of("ERROR", "WARN", "INFO", "DEBUG");

  static Manifest of(ControlLayout control) throws QueueException {
    Map<String, String> text = control.text();
    Map<String, String> variables =
        text.entrySet().stream()
            .filter(entry -> entry.getKey().matches("[A-Z].*"))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
    String level = text.getOrDefault("logLevel", "");
    JobSettings settings =
        new JobSettings(
            path(text, "directory"),
            path(text, "logPath"),
            (int) number(text, "window", 1, Integer.MAX_VALUE),
            number(text, "prefixed", 0, 1) == 1,
            withinOwnLimit(number(text, "logLimit", 1, Long.MAX_VALUE)),
            LEVELS.contains(level) ? level : "ERROR",
            text.getOrDefault("MEGATRACE_RUN_ID", ""),
            text.getOrDefault("jobId", ""),
            count(text, "restart"),
            variables,
            text.containsKey("umask")
                ? (int) number(text, "umask", Event.UNKNOWN, 0777)
                : Event.UNKNOWN,
            text.containsKey("heritage") ? count(text, "heritage") : Heritage.NONE);
    return new Manifest(
        count(text, "pid"),
        text.getOrDefault("host", ""),
        count(text, "rank"),
        count(text, "worldSize"),
        settings);
  }

  static String functionList(ControlLayout control) {
    return control.text().getOrDefault("functions", "");
  }

  /** A rank's log is rotated at half the limit, so under {@code ulimit -f} it goes on for ever. */
  private static long withinOwnLimit(long logLimit) {
    OptionalLong largest = Heritage.largestFile();
    return largest.isEmpty()
        ? logLimit
        : Math.min(logLimit, Math.max(1, largest.getAsLong() / 2 * 3));
  }

  private static int count(Map<String, String> text, String name) throws QueueException {
    return (int) number(text, name, Event.UNKNOWN, Integer.MAX_VALUE);
  }

  private static long number(Map<String, String> text, String name, long least, long most)
      throws QueueException {
    try {
      long number = Long.parseLong(text.get(name));
      if (number < least || number > most) {
        throw new NumberFormatException();
      }
      return number;
    } catch (NumberFormatException e) {
      throw new QueueException("its control file has no usable " + name, e);
    }
  }

  private static Path path(Map<String, String> text, String name) throws QueueException {
    try {
      Path path = Path.of(text.getOrDefault(name, ""));
      if (!path.isAbsolute()) {
        throw new QueueException("its control file has no usable " + name);
      }
      // Only a live output can need the working directory.
      return name.equals("directory") ? path : PathNames.of(path.toString());
    } catch (InvalidPathException e) {
      throw new QueueException("its " + name + " cannot be used: " + e.getMessage(), e);
    }
  }
}

package io.megatrace.doctor;

import io.megatrace.queue.QueueDirectory;
import io.megatrace.queue.QueueSurvey;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Where a job would run.
 *
 * @param home the installed tree
 * @param root the directory that holds {@code etc} and {@code run}
 * @param queues the queue directory that the library would choose
 */
public record Site(
    Map<String, String> variables, Path home, Path root, Path queues, int user, String userName) {
  private static final int MOST_TEXT = 1 << 20;

  /** This process's surroundings. */
  public static Site here() {
    return new Site(
        System.getenv(),
        Path.of(System.getProperty("megatrace.home", "")),
        Path.of("/"),
        QueueDirectory.defaultPath(),
        QueueSurvey.user(),
        System.getProperty("user.name"));
  }

  /** An empty value counts as none, as it does in the library. */
  Optional<String> variable(String name) {
    return Optional.ofNullable(variables.get(name)).filter(value -> !value.isEmpty());
  }

  boolean turnedOff(String name) {
    return variable(name).filter(value -> value.matches("(?i)0|false|no|off")).isPresent();
  }

  List<Path> libraryPath() {
    return Arrays.stream(variable("LD_LIBRARY_PATH").orElse("").split(":"))
        .filter(entry -> !entry.isEmpty())
        .map(Path::of)
        .toList();
  }

  /** The path itself, or the directory in which it would be made. */
  static Path nearestExisting(Path path) {
    Path existing = path.toAbsolutePath();
    while (!Files.exists(existing, LinkOption.NOFOLLOW_LINKS)) {
      existing = existing.getParent();
    }
    return existing;
  }

  /** A configuration file's lines; none if this user cannot read it. */
  static List<String> lines(Path file) throws IOException {
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      return List.of();
    }
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MOST_TEXT), StandardCharsets.UTF_8).lines().toList();
    }
  }
}

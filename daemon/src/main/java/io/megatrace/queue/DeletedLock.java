package io.megatrace.queue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A lock file that was deleted under its daemon. If that daemon is stopped, it will go on writing
 * the logs when it wakes, so no other may begin meanwhile. Only {@code /proc} still shows it.
 */
final class DeletedLock {
  private static final Pattern LOCK =
      Pattern.compile("\\d+: POSIX +ADVISORY +(READ|WRITE) +(\\d+) \\S+ (\\d{1,18}) \\w+");

  private DeletedLock() {}

  /**
   * Whether another process holds a lock that had this real path. False if it cannot be told.
   *
   * @param conflicts chooses locks by their first byte, and by whether they are shared
   */
  static boolean isHeld(Path lock, BiPredicate<Long, Boolean> conflicts) {
    List<String> locks;
    try {
      locks = Files.readAllLines(Path.of("/proc/locks"));
    } catch (IOException hidden) {
      return false;
    }
    String self = Long.toString(ProcessHandle.current().pid());
    return locks.stream()
        .map(LOCK::matcher)
        .filter(Matcher::matches)
        .filter(line -> conflicts.test(Long.valueOf(line.group(3)), line.group(1).equals("READ")))
        .map(line -> line.group(2))
        .distinct()
        .anyMatch(pid -> !pid.equals(self) && hasOpen(pid, lock + " (deleted)"));
  }

  private static boolean hasOpen(String pid, String file) {
    try (Stream<Path> descriptors = Files.list(Path.of("/proc", pid, "fd"))) {
      return descriptors.anyMatch(descriptor -> leadsTo(descriptor, file));
    } catch (IOException | UncheckedIOException goneOrAnotherUsers) {
      return false;
    }
  }

  private static boolean leadsTo(Path descriptor, String file) {
    try {
      return Files.readSymbolicLink(descriptor).toString().equals(file);
    } catch (IOException closed) {
      return false;
    }
  }
}

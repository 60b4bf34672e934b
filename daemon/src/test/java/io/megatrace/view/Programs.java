package io.megatrace.view;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Predicate;

/** Finds and waits for the programs that show a view. */
public final class Programs {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Programs() {}

  /** The first of these programs on PATH. Without one a test is skipped, except in CI. */
  public static Path require(String... names) {
    Optional<Path> found =
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
            .flatMap(directory -> Arrays.stream(names).map(name -> Path.of(directory, name)))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(found.isPresent() || "true".equals(System.getenv("CI")), names[0] + " is missing");
    return found.orElseThrow(() -> new AssertionError(names[0] + " is not on PATH"));
  }

  /** Looks again and again until what it sees will do. */
  public static String await(Callable<String> look, Predicate<String> done) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      String seen = look.call();
      if (done.test(seen)) {
        return seen;
      }
      if (System.nanoTime() > deadline) {
        throw new AssertionError("gave up waiting; last saw:\n" + seen);
      }
      Thread.sleep(100);
    }
  }
}

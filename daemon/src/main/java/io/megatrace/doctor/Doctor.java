package io.megatrace.doctor;

import io.megatrace.store.file.Failures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Checks what a job needs in order to be recorded. It leaves nothing behind. */
public final class Doctor {
  private Doctor() {}

  /** Runs every check. One that cannot be made is a warning, and the others go on. */
  public static List<Result> examine(Site site, Optional<Path> nccl) throws InterruptedException {
    List<Check> checks =
        List.of(
            new LibraryCheck(),
            new NcclCheck(nccl),
            new PluginCheck(),
            new QueueCheck(),
            new RemoveIpcCheck(),
            new LogPathCheck(),
            new DaemonCheck(),
            new StacksCheck());
    List<Result> results = new ArrayList<>();
    for (Check check : checks) {
      try {
        results.addAll(check.examine(site));
      } catch (IOException | UncheckedIOException | InvalidPathException failure) {
        String finding = "could not be checked: " + Failures.describe(failure);
        results.addAll(check.warn(finding, "remove that cause, and run megatrace doctor again"));
      }
    }
    return results;
  }
}

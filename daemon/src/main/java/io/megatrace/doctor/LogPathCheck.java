package io.megatrace.doctor;

import io.megatrace.store.file.Failures;
import io.megatrace.text.PathNames;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Writes to the log directory, or to where it would be made, since quotas show no other way. */
final class LogPathCheck implements Check {
  private static final String VARIABLE = "NCCL_MEGATRACE_LOG_PATH";
  private static final List<String> COMMON_FOLDERS = List.of("runs", ".resume");
  private static final long LITTLE_ROOM = 1L << 30;

  @Override
  public String subject() {
    return "logs";
  }

  @Override
  public List<Result> examine(Site site) throws IOException {
    Path logs = Path.of(site.variable(VARIABLE).orElse("logs")).toAbsolutePath().normalize();
    if (PathNames.garbled(logs.toString())) {
      return fail(logs + " is not valid UTF-8", "set " + VARIABLE + " to a path that is");
    }
    Path existing = Site.nearestExisting(logs);
    String elsewhere = "set " + VARIABLE + " to a directory that you can write, with room";
    if (!Files.isDirectory(existing)) {
      return fail(existing + " is not a directory", elsewhere);
    }
    try {
      tryWriting(existing);
    } catch (IOException failure) {
      return fail(logs + " cannot be written: " + Failures.describe(failure), elsewhere);
    }
    for (String name : COMMON_FOLDERS) {
      Path folder = logs.resolve(name);
      try {
        if (Files.exists(folder)) {
          tryWriting(folder);
        }
      } catch (IOException failure) {
        return fail(
            folder + " cannot be written: " + Failures.describe(failure),
            "have its owner give it the mode and group of " + logs + ", or " + elsewhere);
      }
    }
    long room = Files.getFileStore(existing).getUsableSpace();
    String finding = logs + " can be written, with " + Text.bytes(room) + " free";
    return room < LITTLE_ROOM
        ? warn(finding, "lower MEGATRACE_LOG_LIMIT, or " + elsewhere)
        : ok(finding);
  }

  private static void tryWriting(Path directory) throws IOException {
    Path trial = Files.createTempFile(directory, ".megatrace-doctor", "");
    try {
      Files.write(trial, new byte[1]);
    } finally {
      Files.delete(trial);
    }
  }
}

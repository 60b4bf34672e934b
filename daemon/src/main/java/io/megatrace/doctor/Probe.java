package io.megatrace.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** How another program ended, and all that it printed. */
record Probe(boolean succeeded, List<String> lines) {
  private static final long PATIENCE_SECONDS = 60;

  /** Runs it with the site's variables and some more. One that cannot start has failed. */
  static Probe run(Site site, Map<String, String> more, String... command)
      throws IOException, InterruptedException {
    Path output = Files.createTempFile("megatrace-doctor", ".txt");
    try {
      ProcessBuilder builder =
          new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
      builder.environment().keySet().retainAll(site.variables().keySet());
      builder.environment().putAll(site.variables());
      builder.environment().putAll(more);
      return new Probe(succeeds(builder), Site.lines(output));
    } catch (IOException cannotStart) {
      return new Probe(false, List.of(cannotStart.getMessage()));
    } finally {
      Files.delete(output);
    }
  }

  String firstLine() {
    return lines.isEmpty() ? "it gave no reason" : lines.get(0);
  }

  private static boolean succeeds(ProcessBuilder builder) throws IOException, InterruptedException {
    Process process = builder.start();
    try {
      process.getOutputStream().close();
      return process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS) && process.exitValue() == 0;
    } finally {
      process.destroyForcibly();
    }
  }
}

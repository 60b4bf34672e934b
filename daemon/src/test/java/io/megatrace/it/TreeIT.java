package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the installable tree holds beside the programs. */
class TreeIT {
  @TempDir private Path directory;

  @Test
  void bashCompletesVerbsAndOptions() throws Exception {
    String script =
        """
        source "$1"
        offer() {
          COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*"
          _complete_megatrace
          echo "${COMPREPLY[@]}"
        }
        offer megatrace diag
        offer megatrace diagnose --st
        """;
    Path completion = TracedJob.HOME.resolve("share/bash-completion/completions/megatrace");
    try (TracedJob job = new TracedJob(directory)) {
      TracedJob.Started bash = job.untraced("bash", "-c", script, "bash", completion.toString());
      assertThat(bash.succeed().out().lines()).containsExactly("diagnose", "--stall-after");
    }
  }

  @Test
  void theDaemonNeedsNoTemporaryDirectory() throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      job.sim(1, "allreduce 8").succeed();
      job.env("MEGATRACE_JAVA_OPTS", "-Djava.io.tmpdir=/dev/null/tmp").drain();
      assertThat(job.lines(0)).hasSize(1);
    }
  }

  @Test
  void everyBundledJarHasItsLicenceListed() throws Exception {
    String listed =
        Files.readString(TracedJob.HOME.resolve("share/doc/megatrace/docs/third-party.md"));
    try (Stream<Path> jars = Files.list(TracedJob.HOME.resolve("lib/java"))) {
      List<String> families =
          jars.map(jar -> jar.getFileName().toString())
              .filter(name -> name.endsWith(".jar") && !name.startsWith("megatrace"))
              .map(name -> name.substring(0, name.indexOf('-')))
              .toList();
      assertThat(families).isNotEmpty().allSatisfy(name -> assertThat(listed).contains("`" + name));
    }
  }
}

package io.megatrace.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Loads the library into a real process. */
final class LibraryCheck implements Check {
  private static final String NAME = "libmegatrace.so";

  @Override
  public String subject() {
    return "library";
  }

  @Override
  public List<Result> examine(Site site) throws IOException, InterruptedException {
    Path library = site.home().resolve("lib").resolve(NAME);
    if (!Files.isRegularFile(library)) {
      return fail(library + " is missing", "install again, or run: mvn -DskipTests package");
    }
    Map<String, String> preload =
        Map.of("LD_PRELOAD", NAME, "LD_LIBRARY_PATH", library.getParent().toString());
    Probe probe = Probe.run(site, preload, "cat", "/proc/self/maps");
    if (!probe.succeeded() || probe.lines().stream().noneMatch(line -> line.endsWith("/" + NAME))) {
      return fail(
          library + " does not load: " + probe.firstLine(),
          "install the release for this processor, which needs glibc 2.28, or build on this"
              + " system");
    }
    if (site.turnedOff("NCCL_MEGATRACE_ENABLE")) {
      return fail("NCCL_MEGATRACE_ENABLE turns recording off", "unset NCCL_MEGATRACE_ENABLE");
    }
    if (library.toString().contains(" ")) {
      return warn(
          library + " loads, but LD_PRELOAD cannot name a path with a space",
          "start jobs with megatrace run, or move the installation");
    }
    return ok(library + " loads");
  }
}

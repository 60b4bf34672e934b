package io.megatrace.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds each NCCL that a job could load, and says what its version keeps from view. */
record NcclCheck(Optional<Path> given) implements Check {
  private static final String NAME = "libnccl.so.2";
  private static final String UPGRADE =
      "use NCCL 2.28 or later, for example with: pip install --upgrade nvidia-nccl-cu12";

  /** It imports nothing, since the first entry of the path is the working directory. */
  private static final String PRINT_PYTHON_PATH = "import sys; print(*sys.path, sep='\\n')";

  @Override
  public String subject() {
    return "NCCL";
  }

  @Override
  public List<Result> examine(Site site) throws IOException, InterruptedException {
    if (given.isPresent() && !Files.isRegularFile(given.get())) {
      return fail(given.get() + " is not a file", "give --nccl the path of " + NAME);
    }
    List<Result> results = new ArrayList<>();
    for (Path library : given.isPresent() ? Set.of(given.get()) : search(site)) {
      results.addAll(judge(library));
    }
    if (results.isEmpty()) {
      return warn(
          "no " + NAME + " among Python's packages, on LD_LIBRARY_PATH or in the loader's cache",
          "activate the job's environment, or name the file with --nccl");
    }
    return results;
  }

  private List<Result> judge(Path library) throws IOException {
    Optional<NcclVersion> version = NcclVersion.of(library);
    if (version.isEmpty()) {
      return warn(library + " states no version", "run the job with NCCL_DEBUG=VERSION to see it");
    }
    String found = version.get() + " in " + library;
    if (version.get().before(2, 24)) {
      return warn(found + ": only the preload works, so nothing on the GPU is seen", UPGRADE);
    } else if (version.get().before(2, 27)) {
      return warn(found + ": it does not report the GPU's own times", UPGRADE);
    } else if (version.get().before(2, 28)) {
      return warn(found + ": a graph's capture cannot be told from a call", UPGRADE);
    }
    return ok(found);
  }

  private static Set<Path> search(Site site) throws IOException, InterruptedException {
    List<Path> candidates = new ArrayList<>();
    Probe python = Probe.run(site, Map.of(), "python3", "-c", PRINT_PYTHON_PATH);
    python.lines().stream()
        .filter(line -> line.startsWith("/"))
        .forEach(packages -> candidates.add(Path.of(packages, "nvidia/nccl/lib", NAME)));
    site.libraryPath().forEach(directory -> candidates.add(directory.resolve(NAME)));
    site.variable("CONDA_PREFIX").ifPresent(top -> candidates.add(Path.of(top, "lib", NAME)));
    String ldconfig = site.root().resolve("sbin/ldconfig").toString();
    Probe.run(site, Map.of(), ldconfig, "-p").lines().stream()
        .filter(line -> line.strip().startsWith(NAME + " ") && line.contains("=> "))
        .forEach(line -> candidates.add(Path.of(line.substring(line.indexOf("=> ") + 3))));
    Set<Path> found = new LinkedHashSet<>();
    for (Path candidate : candidates) {
      if (Files.isRegularFile(candidate)) {
        found.add(candidate.toRealPath());
      }
    }
    return found;
  }
}

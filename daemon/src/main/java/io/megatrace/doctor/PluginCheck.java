package io.megatrace.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** NCCL loads one profiler plugin, so another takes Megatrace's place or loses its own. */
final class PluginCheck implements Check {
  private static final String VARIABLE = "NCCL_PROFILER_PLUGIN";
  private static final Pattern OURS =
      Pattern.compile(
          "(?i:STATIC_PLUGIN).*|megatrace|minimal|(.*/)?(libmegatrace|libncclprof|libnccltrace"
              + "|nccl_intercept|libnccl-profiler-(megatrace|minimal))\\.so");

  @Override
  public String subject() {
    return "plugin";
  }

  @Override
  public List<Result> examine(Site site) throws IOException {
    Optional<String> named = site.variable(VARIABLE);
    if (named.isPresent()) {
      return judge(named.get(), "the environment", "unset " + VARIABLE);
    }
    for (Path file : configurationFiles(site)) {
      for (String line : Site.lines(file)) {
        if (line.startsWith(VARIABLE + "=")) {
          String fix = "export " + VARIABLE + "=" + site.home().resolve("lib/libmegatrace.so");
          return judge(line.substring(VARIABLE.length() + 1), file.toString(), fix);
        }
      }
    }
    for (Path directory : site.libraryPath()) {
      Path standard = directory.resolve("libnccl-profiler.so");
      if (Files.exists(standard)) {
        return warn(
            standard + ", which NCCL loads by default, will give way to Megatrace",
            "nothing, or keep it and see only calls with: export " + VARIABLE + "=" + standard);
      }
    }
    return ok("no other profiler plugin is named");
  }

  private List<Result> judge(String plugin, String where, String fix) {
    String finding = VARIABLE + " is " + plugin + " in " + where;
    if (!OURS.matcher(plugin).matches()) {
      return warn(finding + ": GPU time, graph replays, static NCCL and JAX will be unseen", fix);
    } else if (plugin.contains("/") && !Files.exists(Path.of(plugin))) {
      return warn(finding + ", and there is no such file", fix);
    }
    return ok(finding + ", which is Megatrace");
  }

  private static List<Path> configurationFiles(Site site) {
    List<Path> files = new ArrayList<>();
    site.variable("NCCL_CONF_FILE")
        .or(() -> site.variable("HOME").map(home -> home + "/.nccl.conf"))
        .ifPresent(file -> files.add(Path.of(file)));
    files.add(site.root().resolve("etc/nccl.conf"));
    return files;
  }
}

package io.megatrace.doctor;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** systemd can empty a user's part of /dev/shm when their last session ends, even mid-job. */
final class RemoveIpcCheck implements Check {
  private static final int FIRST_ORDINARY_USER = 1000;

  /** Most important first. */
  private static final List<String> PLACES =
      List.of("etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd");

  private static final Pattern SETTING = Pattern.compile("\\s*(#?)RemoveIPC\\s*=\\s*(\\w+)\\s*");

  @Override
  public String subject() {
    return "RemoveIPC";
  }

  @Override
  public List<Result> examine(Site site) throws IOException {
    Path root = site.root();
    if (!site.queues().startsWith("/dev/shm")) {
      return ok("the queues are not in /dev/shm");
    } else if (!Files.isDirectory(root.resolve("run/systemd/system"))) {
      return ok("systemd is not running here");
    } else if (site.user() < FIRST_ORDINARY_USER) {
      return ok("systemd spares system users");
    } else if (Files.exists(root.resolve("var/lib/systemd/linger").resolve(site.userName()))) {
      return ok("this user lingers, so is never logged out");
    } else if (!removes(root)) {
      return ok("it is off");
    }
    return warn(
        "systemd deletes the queues when your last login here ends, with any unwritten records",
        "run loginctl enable-linger, or set RemoveIPC=no in /etc/systemd/logind.conf,"
            + " or set MEGATRACE_QUEUE_DIR outside /dev/shm");
  }

  /** Distributions differ in the default, which they state in a comment. */
  private static boolean removes(Path root) throws IOException {
    String fallback = "yes";
    String set = null;
    for (Path file : files(root)) {
      for (String line : Site.lines(file)) {
        Matcher setting = SETTING.matcher(line);
        if (setting.matches() && setting.group(1).isEmpty()) {
          set = setting.group(2);
        } else if (setting.matches() && file.endsWith("logind.conf")) {
          fallback = setting.group(2);
        }
      }
    }
    return !(set == null ? fallback : set).matches("(?i)0|no?|f(alse)?|off");
  }

  /** The main file, then the drop-ins by name; a later line overrides an earlier one. */
  private static List<Path> files(Path root) throws IOException {
    List<Path> files = new ArrayList<>();
    Map<Path, Path> dropIns = new TreeMap<>();
    for (String place : PLACES) {
      Path main = root.resolve(place).resolve("logind.conf");
      if (files.isEmpty() && Files.exists(main)) {
        files.add(main);
      }
      for (Path file : AtomicFiles.list(main.resolveSibling("logind.conf.d"), "*.conf")) {
        dropIns.putIfAbsent(file.getFileName(), file);
      }
    }
    files.addAll(dropIns.values());
    return files;
  }
}

package io.megatrace.campaign;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.megatrace.store.file.AtomicFiles;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;

/** A stage's py-spy: a script that notes each start, and then does what the stage has chosen. */
final class WatchedSpy {
  /** A line of shell in which {@code $real} is the real py-spy. */
  static final String WORK = "exec \"$real\" \"$@\"";

  static final String HANG = "exec sleep 600";

  /** One run of it, and the process that it was to read. */
  record Start(long pid, long target) {}

  private final Path folder;

  WatchedSpy(Path folder) throws IOException {
    this.folder = Files.createDirectory(folder);
    Files.createFile(folder.resolve("starts"));
    behave(WORK);
    String script =
        """
        #!/bin/sh
        cd '%s' && read -r behaviour <behaviour
        export real='%s' WATCHED_SPY="$PWD"
        for target; do :; done
        echo $$ "$target" >>starts
        eval "$behaviour"
        """
            .formatted(folder, Programs.require("py-spy"));
    Files.setPosixFilePermissions(
        Files.writeString(folder.resolve("py-spy"), script),
        PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  Path folder() {
    return folder;
  }

  /** Those that start from now on run this line of shell, in {@link #folder}. */
  void behave(String line) throws IOException {
    AtomicFiles.replace(
        folder.resolve("behaviour"), (line + "\n").getBytes(StandardCharsets.UTF_8));
  }

  /** The oldest first. */
  List<Start> starts() throws IOException {
    return Files.readAllLines(folder.resolve("starts")).stream()
        .map(line -> line.split(" "))
        .map(pids -> new Start(Long.parseLong(pids[0]), Long.parseLong(pids[1])))
        .toList();
  }

  /** Those that still run, and whatever they have started. */
  List<ProcessHandle> running() {
    return ProcessHandle.allProcesses().filter(this::isOurs).toList();
  }

  private boolean isOurs(ProcessHandle process) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/environ"), ISO_8859_1)
          .contains("WATCHED_SPY=" + folder + "\0");
    } catch (IOException gone) {
      return false;
    }
  }
}

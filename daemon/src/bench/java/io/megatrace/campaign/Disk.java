package io.megatrace.campaign;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * A small file system in a mount namespace of its own. A shell holds it until its input closes, so
 * it is thawed and gone even if this JVM is killed.
 */
final class Disk implements AutoCloseable {
  private final Path path;
  private final Process holder;

  private Disk(Path path, String mount) throws IOException {
    this.path = Files.createDirectories(path);
    String script =
        "trap '' INT TERM HUP; " + mount + " || exit; echo; read -r _; fsfreeze -u \"$0\"";
    holder =
        new ProcessBuilder("unshare", "-m", "sh", "-c", script, path.toString())
            .redirectErrorStream(true)
            .start();
    String answer = holder.inputReader().readLine();
    if (!"".equals(answer)) {
      close();
      throw new IOException("cannot mount " + path + ": " + answer);
    }
  }

  static Disk inMemory(Path path, int mebibytes) throws IOException {
    return new Disk(path, "mount -t tmpfs -o size=" + mebibytes + "m none \"$0\"");
  }

  static Disk withoutPrograms(Path path) throws IOException {
    return new Disk(path, "mount -t tmpfs -o size=16m,noexec none \"$0\"");
  }

  /** An ext4 image, since tmpfs cannot be frozen. */
  static Disk freezable(Path path) throws IOException {
    return new Disk(
        path, "truncate -s 256m \"$0.img\" && mkfs.ext4 -qF \"$0.img\" && mount \"$0.img\" \"$0\"");
  }

  Path path() {
    return path;
  }

  /** What to put before a command that is to see the disk. */
  List<String> entry() {
    return List.of("nsenter", "-m", "-t", Long.toString(holder.pid()));
  }

  /** A path of the namespace, as this JVM reaches it. */
  Path reach(Path inside) {
    return Path.of("/proc/" + holder.pid() + "/root" + inside);
  }

  /** Takes up to so many bytes, and returns how many there was room for. */
  long fill(long bytes) throws IOException {
    byte[] page = new byte[4096];
    long taken = 0;
    try (OutputStream ballast =
        Files.newOutputStream(ballast(), StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
      for (; taken < bytes; taken += page.length) {
        try {
          ballast.write(page);
        } catch (IOException full) {
          break;
        }
      }
    }
    return taken;
  }

  /** Gives back all that {@link #fill} took. */
  void free() throws IOException {
    Files.deleteIfExists(ballast());
  }

  @Override
  public void close() throws IOException {
    holder.getOutputStream().close();
    holder.onExit().join();
  }

  private Path ballast() {
    return reach(path.resolve("ballast"));
  }
}

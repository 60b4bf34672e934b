package io.megatrace.queue;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;

/** A daemon serves one user, and follows no link that someone could have planted. */
final class Ownership {
  private static final int GROUP_WRITE = 0020;
  private static final int OTHERS_WRITE = 0002;
  private static final int USER = effectiveUser();

  private Ownership() {}

  static int user() {
    return USER;
  }

  /** Refuses a file or directory that is not this user's alone. */
  static void check(Path path) throws IOException {
    Map<String, Object> facts =
        Files.readAttributes(
            path,
            "unix:uid,gid,mode,nlink,isSymbolicLink,isRegularFile,isDirectory",
            LinkOption.NOFOLLOW_LINKS);
    int mode = (Integer) facts.get("mode");
    boolean file = (Boolean) facts.get("isRegularFile");
    boolean sharedGroup = (mode & GROUP_WRITE) != 0 && !facts.get("gid").equals(USER);
    if ((Boolean) facts.get("isSymbolicLink") || (file && (Integer) facts.get("nlink") > 1)) {
      throw new QueueException(path + " is a link");
    } else if (!facts.get("uid").equals(USER)) {
      throw new QueueException(path + " belongs to another user");
    } else if (!file && !(Boolean) facts.get("isDirectory")) {
      throw new QueueException(path + " is neither a file nor a directory");
    } else if (!file && (sharedGroup || (mode & OTHERS_WRITE) != 0)) {
      throw new QueueException("other users can write to " + path);
    }
  }

  /** Checks a directory and what is in it, to a depth. */
  static void checkTree(Path path, int depth) throws IOException {
    check(path);
    if (depth == 0 || !Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
      for (Path entry : entries) {
        try {
          checkTree(entry, depth - 1);
        } catch (NoSuchFileException renamed) {
          continue; // the writer's draft of a segment
        }
      }
    }
  }

  private static int effectiveUser() {
    try {
      return (Integer) Files.getAttribute(Path.of("/proc/self"), "unix:uid");
    } catch (IOException e) {
      throw new IllegalStateException("cannot tell which user this is: /proc is not mounted", e);
    }
  }
}

package io.megatrace.service;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/** Names a queue directory among all that share a log directory, without writing anything. */
public final class NodeId {
  private NodeId() {}

  /** Containers may share a host name and a path, so the boot and the directory's inode count. */
  public static String of(Path queueDirectory) {
    String inode;
    try {
      inode =
          String.valueOf(Files.readAttributes(queueDirectory, BasicFileAttributes.class).fileKey());
    } catch (IOException gone) {
      inode = queueDirectory.toString();
    }
    return kernel("hostname") + " " + kernel("random/boot_id") + " " + inode;
  }

  /** A short name for the state files that this node writes for one destination. */
  static String shortName(String node, String host, Destination to) {
    long hash = 0xcbf29ce484222325L;
    for (byte next : (node + " " + to.key()).getBytes(StandardCharsets.UTF_8)) {
      hash = (hash ^ (next & 0xFF)) * 0x100000001b3L;
    }
    return (host.isEmpty() ? "" : host + "-") + Long.toHexString(hash >>> 20);
  }

  private static String kernel(String name) {
    try {
      return Files.readString(Path.of("/proc/sys/kernel", name), StandardCharsets.ISO_8859_1)
          .strip();
    } catch (IOException hidden) {
      return "";
    }
  }
}

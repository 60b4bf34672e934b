package io.megatrace.store.file;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Tells whether names in a folder have come or gone. One look at the folder serves every rank of a
 * node, and spares each of them a look at its own files. It is for one thread.
 */
public final class FolderWatch {
  /** A folder's time advances in ticks, so a change this recent can hide another. */
  private static final long TICK_MILLIS = 20;

  private static final long FORGET_AFTER = TimeUnit.MINUTES.toNanos(10);

  private record Look(long at, Object stamp, Visibility visibility) {}

  private final LongSupplier steadyNanos;
  private final Map<Path, Look> looks = new HashMap<>();

  /** Watches no folder yet. */
  public FolderWatch(LongSupplier steadyNanos) {
    this.steadyNanos = steadyNanos;
  }

  /**
   * A value that equals an earlier one only if the folder is as it was then.
   *
   * @param maxAge how old a look will do, in nanoseconds
   */
  public Object stamp(Path folder, long maxAge) {
    long now = steadyNanos.getAsLong();
    Look last = looks.get(folder);
    if (last == null || now - last.at() >= maxAge) {
      Visibility visibility = last == null ? Visibility.of(folder) : last.visibility();
      last = new Look(now, read(folder, visibility), visibility);
      looks.values().removeIf(look -> now - look.at() > FORGET_AFTER);
      looks.put(folder, last);
    }
    return last.stamp();
  }

  private static Object read(Path folder, Visibility visibility) {
    try {
      visibility.refresh(folder);
      BasicFileAttributes seen = Files.readAttributes(folder, BasicFileAttributes.class);
      long age = System.currentTimeMillis() - seen.lastModifiedTime().toMillis();
      return Math.abs(age) < TICK_MILLIS
          ? new Object()
          : seen.fileKey() + " " + seen.lastModifiedTime();
    } catch (IOException gone) {
      return new Object();
    }
  }
}

package io.megatrace.queue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a daemon inherits from the job that starts it, such as hard limits. The library sums that up
 * in a number, which ends its queue's name, and its daemon serves the queues with that number.
 */
public final class Heritage {
  /** Of a process that starts no daemon. */
  public static final int NONE = 0;

  private static final Pattern SUFFIX = Pattern.compile("@([0-9]{1,10})$");
  private static final OptionalLong LARGEST_FILE = readFileLimit();

  private Heritage() {}

  /** A queue's, by its name. */
  public static int of(Path queue) {
    Matcher suffix = SUFFIX.matcher(queue.getFileName().toString());
    return suffix.find()
        ? (int) Math.min(Long.parseLong(suffix.group(1)), Integer.MAX_VALUE)
        : NONE;
  }

  /** This process's {@code ulimit -f} in bytes. A daemon that has one takes on no other's work. */
  public static OptionalLong largestFile() {
    return LARGEST_FILE;
  }

  private static OptionalLong readFileLimit() {
    try {
      Matcher limit =
          Pattern.compile("Max file size +([0-9]{1,18}) ")
              .matcher(Files.readString(Path.of("/proc/self/limits")));
      return limit.find() ? OptionalLong.of(Long.parseLong(limit.group(1))) : OptionalLong.empty();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}

package io.megatrace.dump;

import io.megatrace.text.Text;
import java.io.IOException;
import java.util.Locale;

/** What one file may cost. A full dump of the default size is about a hundredth of each limit. */
final class DumpLimits {
  static final int MAX_BYTES = 128 << 20;
  static final int MAX_VALUES = 20_000_000;
  static final int MAX_DEPTH = 32;
  static final int MAX_RANK = (1 << 20) - 1;

  /** A file is past a limit, so no verdict is given. */
  static final class Exceeded extends IOException {
    private static final long serialVersionUID = 1;

    Exceeded(String message) {
      super(message);
    }
  }

  private long values;

  static void checkSize(long bytes) throws Exceeded {
    if (bytes > MAX_BYTES) {
      throw new Exceeded("it is larger than the limit of " + Text.bytes(MAX_BYTES) + " for a dump");
    }
  }

  static void checkDepth(int depth) throws Exceeded {
    if (depth > MAX_DEPTH) {
      throw new Exceeded("it is nested deeper than the limit of " + MAX_DEPTH + " levels");
    }
  }

  /** Counts values as they are read. A pickle can use one list many times, and each use counts. */
  void spend(int count) throws Exceeded {
    values += count;
    if (values > MAX_VALUES) {
      throw new Exceeded(
          String.format(Locale.ROOT, "it holds more than the limit of %,d values", MAX_VALUES));
    }
  }
}
